/* SPDX-License-Identifier: GPL-2.0-only */
/* What a gate asks of a thread that does I/O, and that thread's queue. The gate never waits. */
#ifndef SW_JOB_H
#define SW_JOB_H

#include "core/base/mpsc_list.h"
#include "core/store/segment.h"

typedef enum {
    SW_DISK_WRITE,
    SW_DISK_SAVE, /* a write at shutdown, free of the cap on the rate */
    SW_DISK_READ,
    SW_DISK_RELEASE,
    SW_DISK_APPEND, /* a journal's block, which the gate will not ask for again */
} SwDiskAction;

/* Belongs to that thread from when it is submitted until it comes back. */
typedef struct {
    SwListNode node;
    SwMpscList *reply_to;
    SwDiskAction action;
    uint8_t *data;
    SwPlace place;        /* a write that succeeds releases the block's earlier place */
    SwSegment **appender; /* blocks that drain together share a file, so that it can go */
    int error;
} SwDiskJob;

typedef struct {
    SwListNode *first;
    SwListNode *last;
} SwJobs;

static inline void sw_jobs_append(SwJobs *jobs, SwListNode *node)
{
    node->next = NULL;
    *(jobs->first ? &jobs->last->next : &jobs->first) = node;
    jobs->last = node;
}

static inline SwDiskJob *sw_jobs_take(SwJobs *jobs)
{
    SwListNode *node = jobs->first;

    if (node)
        jobs->first = node->next;
    return (SwDiskJob *)node;
}

#endif
