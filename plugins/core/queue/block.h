/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Blocks of runs on their way to and from the disk thread, and the few buffers that they share.
 *
 * A block keeps its place on disk until its last run has left, so a crash loses nothing that was
 * stored, and any buffer that was read can be taken back. One that cannot be written keeps its
 * buffer, and is served from there.
 */
#ifndef SW_BLOCK_H
#define SW_BLOCK_H

#include "core/base/pool.h"
#include "core/queue/run.h"
#include "core/store/disk.h"
#include "core/store/journal.h"

typedef struct SwBlock {
    SwDiskJob job;
    TAILQ_ENTRY(SwBlock) in_buffered;
    struct SwRuns runs; /* by offset */
    uint8_t *data;      /* NULL while it is only on disk */
    uint64_t stamp;
    bool readable;
    bool stored;
    bool dirty;     /* `data` has yet to be written */
    bool with_disk; /* its job is out */
    bool wanted;    /* it keeps its buffer after the write */
    bool stale;     /* the disk has records of it that have left */
    bool damaged;
} SwBlock;

typedef struct {
    SwDisk *disk; /* or NULL */
    uint32_t block_size;
    uint32_t buffers;
    const char *interface;
    bool prefault;
    bool synchronous;  /* for tests: wait for each job */
    bool through_disk; /* for tests: give a record back only after its round trip */
} SwBlocksConfig;

typedef struct {
    SwBlocksConfig config;
    SwPool buffers;
    SwPool blocks;
    TAILQ_HEAD(, SwBlock) buffered; /* the one that got its buffer first, first */
    SwSegment *appenders[SW_BANDS]; /* the disk thread's */
    SwMpscList replies;
    SwJournal journal; /* for the context, and for notes of what has left a block */
    uint32_t jobs_out;
    uint32_t dirty;
    SwTime retry_at; /* after a write failed; or 0 */
    bool failing;    /* the latest write did */
    bool full;       /* and for want of room */
    bool saving;     /* for shutdown: no cap on the rate, and no further try */
} SwBlocks;

bool sw_blocks_init(SwBlocks *blocks, const SwBlocksConfig *config, uint32_t most);
void sw_blocks_free(SwBlocks *blocks);

/* Takes in finished jobs, and tries failed writes again. Returns whether any job had finished. */
bool sw_blocks_poll(SwBlocks *blocks, SwTime now);
void sw_blocks_retry(SwBlocks *blocks);

/* False while enough blocks wait to be written. */
bool sw_blocks_can_write(const SwBlocks *blocks);

/* An empty block with a buffer, or NULL. */
SwBlock *sw_block_create(SwBlocks *blocks);

/* Closes the gaps between its runs, adds a header and an index, and sends it to the disk. */
void sw_block_write(SwBlocks *blocks, SwBlock *block);

/* Starts to read it. With `now`, it may take another block's buffer. False if it found none. */
bool sw_block_fetch(SwBlocks *blocks, SwBlock *block, bool now);

/* Notes that the run's next bytes leave its block, so that a replay after a crash skips them. */
void sw_block_note_gone(SwBlocks *blocks, const SwRun *run, uint32_t size);

/* The block goes with its last run. */
void sw_block_remove(SwBlocks *blocks, SwBlock *block, SwRun *run);

#endif
