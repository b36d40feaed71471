/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A run is a stretch of one queue's records that wait, travel and are served together. It is what
 * the scheduler picks, so the engine gets a flow's packets one after another while their state is
 * in its cache. It also stays in memory while its records are on disk, so a flow can be found
 * there.
 */
#ifndef SW_RUN_H
#define SW_RUN_H

#include "core/base/band.h"
#include "core/packet/parse.h"
#include "core/queue/arena.h"
#include "core/store/format.h"

#include <sys/queue.h>

/* Records that leave in the order they came: mostly those of one flow. It names its last run. */
typedef uint32_t SwQueue;

typedef struct SwRun {
    TAILQ_ENTRY(SwRun) in_band;
    TAILQ_ENTRY(SwRun) in_store; /* its block's list, or one of its band's lists for memory */
    SwQueue *queue;
    uint32_t earlier; /* a ring of its queue's runs */
    uint32_t later;
    uint32_t number; /* counts the runs as they join a band */
    uint32_t queued_ms;

    struct SwBlock *block; /* or NULL while its records are in `chain` */
    SwChain chain;
    uint32_t offset;
    uint32_t size;
    uint32_t grown; /* the size that it would have, had nothing left it */

    /* Enough to report its loss without reading it, if it is `simple`. */
    SwTime earliest;
    SwTime latest;
    uint64_t depth; /* of its first record */
    uint32_t records;
    uint32_t packets[2]; /* by side */
    uint32_t bytes[2];
    uint32_t payload;
    uint32_t key; /* 0 if its records differ in that */
    uint32_t slot;
    uint8_t generation;
    SwHosts hosts;

    uint8_t band;
    uint8_t service;     /* see SwPlacement */
    bool simple : 1;     /* all are whole, plain packets of the one flow in `slot` */
    bool closes : 1;     /* there is a notice, or a packet that closes a connection */
    bool expendable : 1; /* these three: there is a record with that flag */
    bool head : 1;
    bool has_syn : 1;
    unsigned acks_fin : 2; /* the same, by side */
    bool memory_only : 1;
    bool pinned : 1;   /* it is not to be paged out */
    bool closed : 1;   /* to new records */
    bool due : 1;      /* it will be served soon */
    bool filtered : 1; /* these are the records that sw_run_filter() kept */
    unsigned
        late : 2; /* 1 or 2 if it joined its band after its records had waited; see SwBandList */
} SwRun;

TAILQ_HEAD(SwRuns, SwRun);

/* The most memory that it has taken. It does not change once the run is closed. */
static inline uint32_t sw_run_footprint(const SwRun *run)
{
    return SW_MAX(run->grown, SW_CELL_SIZE);
}

static inline SwAmount sw_run_amount(const SwRun *run)
{
    return (SwAmount){ run->packets[0] + run->packets[1], run->bytes[0] + run->bytes[1] };
}

#endif
