/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A gate's end of a file that is only appended to. It fills a few buffers in turn and hands each to
 * an I/O thread. When that has them all, a record is refused.
 */
#ifndef SW_JOURNAL_H
#define SW_JOURNAL_H

#include "core/base/pool.h"
#include "core/store/job.h"

#define SW_MAX_JOURNAL_BUFFERS 16

typedef enum {
    SW_WAIT_NEVER,
    SW_WAIT_FOR_BUFFER, /* for a file, which is read at any pace */
    SW_WAIT_FOR_WRITE,  /* for a simulation, which must repeat exactly */
} SwPatience;

typedef struct {
    void (*submit)(void *thread, SwDiskJob *job);
    void *thread;
    const char *interface;
    uint32_t block_size;
    uint32_t buffers;
    SwPatience patience;
} SwJournalConfig;

typedef struct {
    SwJournalConfig config;
    SwPool buffers;
    SwDiskJob jobs[SW_MAX_JOURNAL_BUFFERS];
    SwMpscList replies;
    SwBlockHeader *open; /* or NULL */
    SwRecord *last;      /* in it, which the owner may still change; or NULL */
    SwTime due;          /* when it is handed over at the latest; 0 until a tick has seen it */
    uint64_t unwritten;  /* packets in blocks that failed, until the owner takes the count */
} SwJournal;

/* The journal must not move afterwards. */
bool sw_journal_init(SwJournal *journal, const SwJournalConfig *config);
void sw_journal_free(SwJournal *journal);

/* As sw_block_add(), or NULL. */
SwRecord *sw_journal_add(SwJournal *journal, const SwRecord *record);

/* Hands over a block that has been open for `longest`. Returns true once all is written. */
bool sw_journal_tick(SwJournal *journal, SwTime now, SwTime longest);

#endif
