/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * One gate's waiting packets: a FIFO for each lane, in memory first and then on disk.
 *
 * Only the gate's thread calls these, and none of them blocks or allocates. A lane gives its
 * records back in the order they came, byte for byte, or counts them as lost.
 */
#ifndef SW_SPOOL_H
#define SW_SPOOL_H

#include "core/base/pool.h"
#include "core/flow/flow.h"
#include "core/store/disk.h"
#include "core/store/format.h"

/* A block must hold the largest frame, and a spool needs a dozen. */
#define SW_MIN_BLOCK_SIZE   (68 * SW_KB)
#define SW_MIN_SPOOL_MEMORY (12 * SW_MIN_BLOCK_SIZE)

typedef struct SwBlock {
    SwDiskJob job;
    TAILQ_ENTRY(SwBlock) in_queue;
    TAILQ_ENTRY(SwBlock) in_spillable;
    struct SwQueue *queue; /* NULL once it has left its queue */
    uint8_t *data;         /* NULL while it is only on disk */
    uint32_t start;        /* of the first record not yet taken */
    uint32_t end;
    SwAmount amount;
    uint32_t empty; /* packets */
    SwRecord first; /* a copy of the record at `start`, for when the data is away */
    uint32_t last_queued_ms;
    SwTime earliest;
    SwTime latest;
    bool sealed;
    bool spillable;
    bool stored;
    bool with_disk; /* its job is out */
    bool readable;
} SwBlock;

TAILQ_HEAD(SwBlocks, SwBlock);

typedef struct SwQueue {
    struct SwBlocks blocks;
    SwBand lane;
    bool memory_only;
} SwQueue;

/* Records that may not reach a disk have a queue of their own; the two merge on the way out. */
typedef struct {
    SwQueue queue[2];
    struct SwBlocks spillable; /* sealed, and in memory alone */
    SwSegment *appender;       /* the disk thread's */
    SwAmount amount;
    uint64_t empty; /* packets */
    uint32_t newest_ms;
    bool unsorted; /* it has taken in an older record from another lane */
} SwSpoolLane;

typedef struct {
    uint64_t memory;
    SwDisk *disk; /* or NULL */
    uint64_t disk_size;
    const char *interface;
    bool prefault;
    bool synchronous;  /* for tests: wait for each job of the disk's */
    bool through_disk; /* for tests: give a record back only after its round trip */
} SwSpoolConfig;

typedef struct {
    SwSpoolConfig config;
    SwPool buffers;
    SwPool blocks;
    SwSpoolLane lanes[SW_BANDS];
    unsigned occupied; /* a bit for each lane that holds anything */
    uint32_t next_order;
    uint32_t read_ahead; /* blocks */
    SwAmount lost;
    uint64_t losses; /* blocks, even those that held only notices */

    /* Paging, in pager.c. */
    SwMpscList replies;
    uint32_t jobs_out;
    uint32_t writes_out;
    SwTime retry_at; /* after a write failed */
    bool disk_full;
    bool stirred; /* a block was opened or finished since the pager last looked */
    bool saving;
} SwSpool;

/* The spool points into itself, so it must not move afterwards. */
bool sw_spool_init(SwSpool *spool, const SwSpoolConfig *config);
void sw_spool_free(SwSpool *spool);

/* `frame` is NULL for a notice. Returns false if there is no room. */
bool sw_spool_push(SwSpool *spool, SwBand lane, bool memory_only, const SwRecord *record,
                   const SwFrame *frame);

/* The block that holds the lane's oldest record; NULL if the lane is empty. */
SwBlock *sw_spool_front(const SwSpool *spool, SwBand lane);

/* NULL while the block is on its way from disk. Valid until the next pop or pump. */
static inline const SwRecord *sw_block_peek(const SwBlock *block)
{
    return block->readable ? (const SwRecord *)(block->data + block->start) : NULL;
}

void sw_spool_pop(SwSpool *spool, SwBlock *front);

/* Gives up on a block, and counts its packets as lost. */
void sw_spool_abandon(SwSpool *spool, SwBlock *block);

/* Closes the blocks being filled, so that they can be paged out. */
void sw_spool_seal(SwSpool *spool);

/* No packet in the lane is stamped earlier; SW_NEVER if it is empty. */
SwTime sw_spool_earliest(const SwSpool *spool, SwBand lane);

SwAmount sw_spool_backlog(const SwSpool *spool);

/* The lane holds many packets, and hardly one of them has any payload. */
bool sw_spool_is_flooded(const SwSpool *spool, SwBand lane);

/* The part of memory in use, 0 to 1. It passes a half only when no disk takes the excess. */
double sw_spool_fill(const SwSpool *spool);

#endif
