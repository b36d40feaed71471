/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A set-associative table of flows in a fixed amount of memory.
 *
 * A newcomer takes the entry whose loss matters least, and never one that has packets waiting. A
 * scan or a SYN flood only displaces its own kind.
 *
 * A flow is known by its bucket and 47 more bits of its keyed hash, not by its tuple. A new flow
 * is taken for another about once in 10^13.
 */
#ifndef SW_TABLE_H
#define SW_TABLE_H

#include "core/flow/flow.h"

#include <stdatomic.h>

/* What the engine has learnt about a flow. Any thread may set a mark. */
enum {
    SW_MARK_PRECIOUS = 1,  /* it raised an alert, or its file is being stored */
    SW_MARK_WORTHLESS = 2, /* the engine has stopped looking at its payload */
    SW_MARK_COSTLY = 4,
    SW_MARK_KEPT = 8,       /* a rule has asked for that */
    SW_MARK_CONFIRMED = 16, /* it raised an alert after it was promoted */
    SW_MARK_MOVABLE = 128,  /* by the host: the entry began with the first packet of its flow */
};

/* After this much silence, a packet on the same ports starts a new flow. */
typedef struct {
    SwTime tcp;
    SwTime other;
} SwIdleTimeouts;

#define SW_WAYS 21

/*
 * A look-up reads the first line, and then only the entry that it is after. The two mostly share a
 * page, which saves a walk of the page tables.
 */
typedef struct {
    _Alignas(64) uint16_t tags[SW_WAYS]; /* a piece of each hash; 0 is vacant */
    atomic_uchar marks[SW_WAYS];
    SwFlow flows[SW_WAYS];
} SwBucket;

_Static_assert(offsetof(SwBucket, flows) == 64, "tags and marks fill a cache line");

/* A host may keep this much for each slot, within the table's memory. */
#define SW_HOST_BYTES_A_SLOT 6

typedef struct {
    SwBucket *buckets;
    uint32_t size; /* in buckets */
    SwIdleTimeouts timeouts;
} SwFlowTable;

bool sw_flow_table_init(SwFlowTable *table, uint64_t memory, SwIdleTimeouts timeouts,
                        bool prefault);
void sw_flow_table_free(SwFlowTable *table);
uint32_t sw_flow_table_capacity(const SwFlowTable *table);

/*
 * A look-up misses the cache twice. Called in turn, well before it, these two hide both. The
 * second returns the slot that the flow is likely to have, or SW_NO_SLOT.
 */
void sw_flow_table_prefetch(const SwFlowTable *table, uint64_t hash);
uint32_t sw_flow_table_guess(const SwFlowTable *table, uint64_t hash);

/* Whether the guess was right, and still is. */
bool sw_flow_is(const SwFlow *flow, uint64_t hash);

SwFlow *sw_flow_table_find(SwFlowTable *table, uint64_t hash);

/* The entry that a new flow should take, still holding its old flow; NULL if none can go. */
SwFlow *sw_flow_table_victim(SwFlowTable *table, uint64_t hash, SwTime now);
void sw_flow_table_assign(SwFlowTable *table, SwFlow *flow, uint64_t hash);

/* For an entry that has nothing waiting. */
void sw_flow_table_vacate(SwFlowTable *table, SwFlow *flow);

static inline SwFlow *sw_flow_at(const SwFlowTable *table, uint32_t slot)
{
    return &table->buckets[slot / SW_WAYS].flows[slot % SW_WAYS];
}

static inline uint32_t sw_flow_slot(const SwFlowTable *table, const SwFlow *flow)
{
    const size_t bucket = ((uintptr_t)flow - (uintptr_t)table->buckets) / sizeof(SwBucket);

    return (uint32_t)(bucket * SW_WAYS + (size_t)(flow - table->buckets[bucket].flows));
}

static inline atomic_uchar *sw_slot_marks(const SwFlowTable *table, uint32_t slot)
{
    return &table->buckets[slot / SW_WAYS].marks[slot % SW_WAYS];
}

static inline unsigned sw_flow_marks(const SwFlowTable *table, uint32_t slot)
{
    return atomic_load_explicit(sw_slot_marks(table, slot), memory_order_relaxed);
}

static inline uint32_t sw_flow_time(SwTime now)
{
    return (uint32_t)((uint64_t)now / SW_MS);
}

static inline bool sw_flow_table_is_idle(const SwFlowTable *table, const SwFlow *flow, SwTime now)
{
    return (sw_flow_time(now) - flow->seen_ms) * SW_MS >
           (flow->tcp ? table->timeouts.tcp : table->timeouts.other);
}

#endif
