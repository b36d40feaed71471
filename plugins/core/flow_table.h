/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A set-associative table of flows in a fixed amount of memory.
 *
 * A newcomer always gets an entry unless every flow in its bucket has packets waiting. It takes
 * the one whose loss matters least, so a scan or a SYN flood only displaces its own kind.
 */
#ifndef SW_FLOW_TABLE_H
#define SW_FLOW_TABLE_H

#include "core/flow.h"

#include <stdatomic.h>

#define SW_NO_SLOT UINT32_MAX

/* What the engine has learnt about a flow. Any thread may set a mark. */
enum {
    SW_MARK_PRECIOUS = 1,  /* it raised an alert, or its file is being stored */
    SW_MARK_WORTHLESS = 2, /* the engine has stopped looking at its payload */
    SW_MARK_COSTLY = 4,
};

/* After this much silence, a packet on the same ports starts a new flow. */
typedef struct {
    SwTime tcp;
    SwTime other;
} SwIdleTimeouts;

typedef struct {
    SwFlow *flows;
    uint16_t *tags; /* a piece of each hash, so that a look-up reads one line; 0 is vacant */
    atomic_uchar *marks;
    uint32_t buckets;
    SwIdleTimeouts timeouts;
} SwFlowTable;

bool sw_flow_table_init(SwFlowTable *table, uint64_t memory, SwIdleTimeouts timeouts);
void sw_flow_table_free(SwFlowTable *table);
uint32_t sw_flow_table_capacity(const SwFlowTable *table);

SwFlow *sw_flow_table_find(SwFlowTable *table, uint64_t hash);

/* The entry that a new flow should take, still holding its old flow; NULL if none can go. */
SwFlow *sw_flow_table_victim(SwFlowTable *table, uint64_t hash, SwTime now);
void sw_flow_table_assign(SwFlowTable *table, SwFlow *flow, uint64_t hash);

bool sw_flow_table_is_idle(const SwFlowTable *table, const SwFlow *flow, SwTime now);

static inline uint32_t sw_flow_slot(const SwFlowTable *table, const SwFlow *flow)
{
    return flow ? (uint32_t)(flow - table->flows) : SW_NO_SLOT;
}

static inline unsigned sw_flow_marks(const SwFlowTable *table, const SwFlow *flow)
{
    return atomic_load_explicit(&table->marks[flow - table->flows], memory_order_relaxed);
}

static inline uint32_t sw_flow_time(SwTime now)
{
    return (uint32_t)(now / SW_MS);
}

#endif
