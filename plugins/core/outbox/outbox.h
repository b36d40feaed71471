/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The outbox: jobs on disk, which `spillway ship` takes to other machines.
 *
 * One thread writes the jobs of all gates, and watches for what becomes of them. It takes jobs only
 * while helpers keep up, so that any excess stays in the backlog, where it is ranked. It opens no
 * socket, and a gate never waits for it.
 */
#ifndef SW_OUTBOX_H
#define SW_OUTBOX_H

#include "core/base/log.h"
#include "core/base/mpsc_list.h"
#include "core/outbox/config.h"
#include "core/outbox/ledger.h"

typedef struct SwOutbox SwOutbox;

/* A buffer for one job. It is the thread's from when it is submitted until it comes back. */
typedef struct {
    SwListNode node;
    SwMpscList *reply_to;
    SwJobTally *tally;
    int error;
    SwDraft draft;
} SwOutboxBuffer;

typedef struct {
    uint64_t used;
    uint64_t errors;
    uint64_t written; /* these four count jobs */
    uint64_t open;
    uint64_t at_home;
    uint64_t lost;
    SwTime oldest; /* how long an open job has been in the folder */
    bool has_helpers;
    bool failing;
} SwOutboxStats;

/* It shares the spool's key, reserve and retention. A simulation has no need of `ship`. */
SwOutbox *sw_outbox_open(const SwOutboxConfig *config, const SwDiskConfig *spool, bool simulated,
                         SwLog *log, SwError *error);

/* Finishes the jobs in hand. False if the disk hangs: nothing that they use may then be freed. */
bool sw_outbox_close(SwOutbox *outbox);

/* Whether it would take a job now. */
bool sw_outbox_has_room(const SwOutbox *outbox);

/* NULL unless it has. The room on disk is booked until the buffer is put back. */
SwOutboxBuffer *sw_outbox_get(SwOutbox *outbox);
void sw_outbox_put(SwOutbox *outbox, SwOutboxBuffer *buffer);

void sw_outbox_submit(SwOutbox *outbox, SwOutboxBuffer *buffer);

/* No packet of an open job is stamped earlier. It is true of a buffer before that comes back. */
SwTime sw_outbox_earliest(const SwOutbox *outbox);

SwOutboxStats sw_outbox_stats(SwOutbox *outbox);

#endif
