/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * One gate's waiting packets, in memory and on disk.
 *
 * Each record is in a queue, which gives it back in order and byte for byte. A queue is a list of
 * runs, and each run also has a place in a band. When that place comes to the front, the queue's
 * first run is served, so order holds whatever band a run is moved to.
 *
 * Only the gate's thread calls these, and none of them blocks or allocates.
 */
#ifndef SW_BACKLOG_H
#define SW_BACKLOG_H

#include "core/queue/block.h"

/* A gate needs the memory of a dozen blocks. */
#define SW_MIN_SPOOL_MEMORY (12 * SW_MIN_BLOCK_SIZE)

typedef struct {
    struct SwRuns runs;
    struct SwRuns in_memory[2]; /* by whether they are pinned */
    SwAmount amount;
    SwRun *skipped;  /* the last of those at the front that wait for a stalled disk, or NULL */
    SwRun *ahead;    /* the one that is served ahead of its turn, or NULL */
    SwRun *resident; /* where sw_run_next_resident() goes on, or NULL */
    SwRun *to_move;  /* for moving flows to another gate: the next to look at, or NULL */
    SwRun *not_due;  /* the first that is not, or NULL */
    SwRun *sweep;    /* for evicting from the disk: the next to look at, from the back; or NULL */
    SwRun *stale;    /* for evicting the oldest: the next to look at, from the front; or NULL */
    SwRun *outbound; /* the same for shipping */
    uint64_t due_size;
    /* Runs that are older than their place says. One count fills while the other empties. */
    struct {
        uint32_t runs;
        SwTime earliest;
    } late[2];
    unsigned filling;
} SwBandList;

typedef struct {
    SwArena *arena;
    SwBlocksConfig blocks;
    uint64_t disk_size;
    uint32_t run_ms; /* how long a run takes new records */
    unsigned gates;
} SwBacklogConfig;

typedef struct {
    SwCells cells;
    SwBlocks blocks;
    SwPool runs;
    uint32_t run_ms;
    SwBandList bands[SW_BANDS];
    unsigned occupied; /* a bit for each band that holds anything */
    uint32_t next_run;
    uint32_t first_open; /* the runs before this number are sealed */
    SwRun *sweep;        /* the next that sw_backlog_sweep() gives, in the list `sweep_list` */
    unsigned sweep_list;

    /* For writeback.c. */
    uint64_t turnover;         /* bytes that came or went since it last looked */
    uint32_t blocks_when_full; /* 0 unless the disk is kept for heads */
    bool eager;                /* page out all that can be */
    bool stalled;              /* the disk is */

    _Alignas(SwRecord) uint8_t scratch[SW_MAX_RECORD_SIZE];
} SwBacklog;

typedef struct {
    SwQueue *queue;
    SwBand band;
    bool memory_only;
    uint8_t service;      /* alike for flows that the same parser and rules will inspect */
    uint8_t client;       /* index into the tuple */
    const SwTuple *tuple; /* or NULL */
} SwPlacement;

/* The backlog points into itself, so it must not move afterwards. */
/* The address space that one gate sets aside for it. */
uint64_t sw_backlog_index_size(uint64_t memory, uint64_t disk_size);

bool sw_backlog_init(SwBacklog *backlog, const SwBacklogConfig *config);
void sw_backlog_free(SwBacklog *backlog);

/*
 * `frame` is NULL for a notice. Returns false if there is no room. The record goes into no earlier
 * band than the one before it in its queue, except that it brings surplus runs along to its own.
 */
bool sw_backlog_push(SwBacklog *backlog, SwPlacement to, const SwRecord *record,
                     const SwFrame *frame, uint32_t now_ms);

/* Writes a record to any chain, whose cells must have been reserved. */
void sw_backlog_copy(SwBacklog *backlog, SwCells *cells, SwChain *chain, const SwRecord *record,
                     const SwFrame *frame);

/* No run that exists takes another record. */
void sw_backlog_seal(SwBacklog *backlog);

/* The runs in memory, one at a time, round and round; NULL if there are none. */
SwRun *sw_backlog_sweep(SwBacklog *backlog);

SwAmount sw_backlog_amount(const SwBacklog *backlog);
uint64_t sw_backlog_memory(const SwBacklog *backlog);

/* The index of runs would fill before the disk does, unless flows share queues from here on. */
bool sw_backlog_needs_long_runs(const SwBacklog *backlog);

/* Of memory or the index, 0 to 1. It goes far past a half only when no disk takes the excess. */
double sw_backlog_fill(const SwBacklog *backlog);

/* No packet is stamped earlier; SW_NEVER if none waits. */
SwTime sw_backlog_earliest(const SwBacklog *backlog);

/* These four return NULL if there is no such run. */
SwRun *sw_queue_first(const SwBacklog *backlog, SwQueue queue);
SwRun *sw_queue_last(const SwBacklog *backlog, SwQueue queue);
SwRun *sw_run_before(const SwBacklog *backlog, const SwRun *run);
SwRun *sw_run_after(const SwBacklog *backlog, const SwRun *run);

/*
 * These two find a run of its band that may be served after `run`, ahead of its turn; or NULL. The
 * first is of the same service and a little further back. The second is in line to be paged out.
 */
SwRun *sw_run_next_alike(const SwBacklog *backlog, const SwRun *run);
SwRun *sw_run_next_resident(SwBacklog *backlog, const SwRun *run);

/* Promotes or demotes a whole queue, wherever its records are, to the back of a band. */
void sw_queue_move(SwBacklog *backlog, SwQueue queue, SwBand band, uint32_t now_ms);

/* The same for a run and those after it in its queue, and for one run alone. */
void sw_runs_move(SwBacklog *backlog, SwRun *run, SwBand band, uint32_t now_ms);
void sw_run_move(SwBacklog *backlog, SwRun *run, SwBand band, uint32_t now_ms);

/* Empties one queue onto the end of another. */
void sw_queue_splice(SwBacklog *backlog, SwQueue *from, SwQueue *to);

/* The first record of a run that is in memory, or whose block is. Valid until the next call. */
const SwRecord *sw_run_peek(SwBacklog *backlog, const SwRun *run);

/* Takes out the record that was peeked at. The run goes with its last one. */
void sw_run_pop(SwBacklog *backlog, SwRun *run, const SwRecord *record);

/* Takes out all its records, unread. */
void sw_run_remove(SwBacklog *backlog, SwRun *run);

/* Says whether a record stays, which it cannot if `may_stay` is false. It may push notices. */
typedef bool SwRecordFilter(void *context, const SwRecord *record, bool may_stay);

/* For a run that could be peeked at. Those that stay end up in memory. False if none does. */
bool sw_run_filter(SwBacklog *backlog, SwRun *run, SwRecordFilter *filter, void *context);

/* For writeback.c. */
void sw_run_pin(SwBacklog *backlog, SwRun *run, bool pinned);
void sw_run_store(SwBacklog *backlog, SwRun *run, SwBlock *block, uint32_t offset);

static inline SwRun *sw_band_front(const SwBacklog *backlog, SwBand band)
{
    return TAILQ_FIRST(&backlog->bands[band].runs);
}

/* The front, but for the runs that were skipped. */
static inline SwRun *sw_band_turn(const SwBacklog *backlog, SwBand band)
{
    const SwRun *skipped = backlog->bands[band].skipped;

    return skipped ? TAILQ_NEXT(skipped, in_band) : sw_band_front(backlog, band);
}

static inline bool sw_run_is_sealed(const SwBacklog *backlog, const SwRun *run)
{
    return (int32_t)(run->number - backlog->first_open) < 0;
}

#endif
