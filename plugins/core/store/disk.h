/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The thread that does all of the spool's I/O, for every gate.
 *
 * A gate posts a job and later finds it in its own list, done or failed; it never waits. Reads
 * go before writes, as the engine may be waiting for one. The thread knows nothing of queues.
 */
#ifndef SW_DISK_H
#define SW_DISK_H

#include "core/base/log.h"
#include "core/base/mpsc_list.h"
#include "core/store/segment.h"

typedef struct SwDisk SwDisk;

typedef enum {
    SW_DISK_WRITE,
    SW_DISK_SAVE, /* a write at shutdown, free of the cap on the rate */
    SW_DISK_READ,
    SW_DISK_RELEASE,
} SwDiskAction;

/* Belongs to the disk thread from sw_disk_submit() until it comes back. */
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
    uint64_t used; /* by this run's files and the leftovers */
    uint64_t written;
    uint64_t errors;
    uint64_t leftover_files;
    uint64_t leftover_size;
    bool failing;
    bool stuck;
} SwDiskStats;

/* It logs once when trouble starts, and once when it has passed. */
SwDisk *sw_disk_open(const SwDiskConfig *config, SwLog *log, SwError *error);

/* Finishes the jobs in hand. False if the disk hangs: nothing that they use may then be freed. */
bool sw_disk_close(SwDisk *disk);

void sw_disk_submit(SwDisk *disk, SwDiskJob *job);

/* Lifts the cap on the write rate, for shutdown. */
void sw_disk_hurry(SwDisk *disk);

SwDiskStats sw_disk_stats(SwDisk *disk);

/* Whether the job in hand is taking long. The thread cannot say so itself, so this also logs it. */
bool sw_disk_is_stalled(SwDisk *disk);

#endif
