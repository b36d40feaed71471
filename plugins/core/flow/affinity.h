/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Which worker has each flow. All the capture threads that feed the same workers share it.
 *
 * The hash picks one entry, and the flows that meet in an entry share its worker. Every packet
 * extends the entry's life, and it takes another worker only once the engine has timed out all of
 * those flows. So nothing is ever evicted, and a flow that finds its entry free is surely new. With
 * too many flows, fewer of them find it free.
 *
 * An entry is one word, which a flow writes once in 8 s.
 */
#ifndef SW_AFFINITY_H
#define SW_AFFINITY_H

#include "core/flow/table.h"

#define SW_MAX_WORKERS 1024

typedef struct {
    _Atomic uint64_t *entries;
    uint32_t size;
    unsigned workers;
    unsigned threads;
    SwIdleTimeouts timeouts;    /* the longest for which the engine keeps a silent flow */
    _Atomic SwTime *watermarks; /* by worker, then by thread, which owns it */
} SwAffinity;

/* A packet, as the table sees it. */
typedef struct {
    uint64_t hash;
    SwTime timestamp;
    unsigned thread;
    bool tcp;
    bool pins; /* its flow must not move, even if no engine has had any of it */
} SwAffinityKey;

bool sw_affinity_init(SwAffinity *affinity, uint64_t memory, unsigned workers, unsigned threads,
                      SwIdleTimeouts timeouts);
void sw_affinity_free(SwAffinity *affinity);

void sw_affinity_prefetch(const SwAffinity *affinity, uint64_t hash);

/* The short way, for most packets. Returns false if it takes sw_affinity_assign(). */
bool sw_affinity_find(const SwAffinity *affinity, const SwAffinityKey *key, unsigned *worker);

/* Returns true if the flow is new, and now has `*worker`. Otherwise it sets that. */
bool sw_affinity_assign(SwAffinity *affinity, const SwAffinityKey *key, unsigned *worker);

/*
 * Gives a flow that sw_affinity_assign() found new another worker. It fails if its entry has since
 * had a packet that pins it, or one of another flow or thread.
 */
bool sw_affinity_move(SwAffinity *affinity, uint64_t hash, unsigned thread, unsigned worker);

/*
 * A flow outlives its timeout while packets of it wait, so entries age by their worker's watermark.
 * It must be lowered before a flow moves to that worker.
 */
void sw_affinity_note_watermark(SwAffinity *affinity, unsigned worker, unsigned thread,
                                SwTime watermark);

#endif
