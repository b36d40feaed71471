/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The jobs in the outbox's folder, from when they are written until `spillway ship` renames them
 * for what became of them. docs/spool-format.md has the names. Only the outbox's thread calls
 * these.
 */
#ifndef SW_LEDGER_H
#define SW_LEDGER_H

#include "core/outbox/draft.h"
#include "core/store/coder.h"
#include "core/store/folder.h"

#include <stdatomic.h>

#define SW_MAX_OPEN_JOBS 1024

typedef enum {
    SW_JOB_ELSEWHERE,
    SW_JOB_AT_HOME,
    SW_JOB_FAILED,   /* `ship` has reported its gaps */
    SW_JOB_VANISHED, /* somebody deleted it */
    SW_JOB_OUTCOMES,
} SwJobOutcome;

/* What became of one gate's jobs. The thread adds to it, and the gate reads it. */
typedef struct {
    struct {
        _Atomic uint64_t packets;
        _Atomic uint64_t bytes;
    } of[SW_JOB_OUTCOMES];
    _Atomic SwTime vanished_from; /* the packets of the latest such job */
} SwJobTally;

typedef struct {
    char name[SW_FILE_NAME_SIZE]; /* without a suffix */
    uint64_t size;
    SwAmount amount;
    SwTime earliest;
    SwTime written;    /* on the steady clock */
    SwJobTally *tally; /* NULL for a job of an earlier run */
} SwOpenJob;

typedef struct {
    SwFolder folder;
    uint64_t written; /* jobs */
    uint64_t closed[SW_JOB_OUTCOMES];
    unsigned count;
    SwOpenJob open[SW_MAX_OPEN_JOBS];
} SwLedger;

/* Takes over the jobs of earlier runs, and removes what they left unfinished. 0 or an errno. */
int sw_ledger_adopt(SwLedger *ledger);

/* The job appears whole or not at all. Returns 0 or an errno. */
int sw_ledger_write(SwLedger *ledger, SwCoder *coder, const SwDraft *draft, SwJobTally *tally);

/* Closes the jobs that have been dealt with. */
void sw_ledger_settle(SwLedger *ledger);

/* Deletes closed jobs, but books the room of failed ones until their retention has passed. */
void sw_ledger_expire(SwLedger *ledger);

/* Whether `ship` has said of late that helpers are at work. */
bool sw_ledger_has_helpers(const SwLedger *ledger);

#endif
