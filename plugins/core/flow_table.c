/* SPDX-License-Identifier: GPL-2.0-only */
#include "core/flow_table.h"

#include "core/hash.h"

#include <stdlib.h>

#define WAYS       16
#define ENTRY_SIZE (sizeof(SwFlow) + sizeof(uint16_t) + sizeof(atomic_uchar))

bool sw_flow_table_init(SwFlowTable *table, uint64_t memory, SwIdleTimeouts timeouts)
{
    uint64_t buckets = SW_CLAMP(memory / (WAYS * ENTRY_SIZE), 1, INT32_MAX / WAYS);

    *table = (SwFlowTable){
        .flows = calloc(buckets * WAYS, sizeof(SwFlow)),
        .tags = calloc(buckets * WAYS, sizeof(uint16_t)),
        .marks = calloc(buckets * WAYS, sizeof(atomic_uchar)),
        .buckets = (uint32_t)buckets,
        .timeouts = timeouts,
    };
    return table->flows && table->tags && table->marks;
}

void sw_flow_table_free(SwFlowTable *table)
{
    free(table->flows);
    free(table->tags);
    free(table->marks);
}

uint32_t sw_flow_table_capacity(const SwFlowTable *table)
{
    return table->buckets * WAYS;
}

static uint16_t tag_of(uint64_t hash)
{
    return (uint16_t)hash | 1;
}

static uint32_t first_slot(const SwFlowTable *table, uint64_t hash)
{
    return sw_hash_index(hash, table->buckets) * WAYS;
}

SwFlow *sw_flow_table_find(SwFlowTable *table, uint64_t hash)
{
    const uint32_t first = first_slot(table, hash);

    for (uint32_t slot = first; slot < first + WAYS; slot++) {
        if (table->tags[slot] == tag_of(hash) && table->flows[slot].hash == hash)
            return &table->flows[slot];
    }
    return NULL;
}

static uint32_t silence_ms(const SwFlow *flow, SwTime now)
{
    return sw_flow_time(now) - flow->seen_ms;
}

bool sw_flow_table_is_idle(const SwFlowTable *table, const SwFlow *flow, SwTime now)
{
    return silence_ms(flow, now) * SW_MS >
           (flow->tcp ? table->timeouts.tcp : table->timeouts.other);
}

/* An evicted flow gets a second head, so the deeper it is, the more its eviction costs. */
static uint64_t expendability(const SwFlowTable *table, const SwFlow *flow, SwTime now)
{
    uint64_t rank;

    if (sw_flow_table_is_idle(table, flow, now))
        rank = 4;
    else if (sw_flow_closed(flow) && silence_ms(flow, now) > 1000)
        rank = 3;
    else if (flow->packets <= 2)
        rank = 2;
    else
        rank = flow->cut ? 0 : 1;
    return rank << 32 | silence_ms(flow, now);
}

SwFlow *sw_flow_table_victim(SwFlowTable *table, uint64_t hash, SwTime now)
{
    const uint32_t first = first_slot(table, hash);
    SwFlow *victim = NULL;
    uint64_t best = 0;

    for (uint32_t slot = first; slot < first + WAYS; slot++) {
        if (table->tags[slot] == 0)
            return &table->flows[slot];
    }
    for (uint32_t slot = first; slot < first + WAYS; slot++) {
        SwFlow *flow = &table->flows[slot];
        uint64_t score = expendability(table, flow, now);

        if (flow->waiting == 0 && score >= best) {
            best = score;
            victim = flow;
        }
    }
    return victim;
}

void sw_flow_table_assign(SwFlowTable *table, SwFlow *flow, uint64_t hash)
{
    uint32_t slot = sw_flow_slot(table, flow);

    sw_flow_restart(flow, hash);
    table->tags[slot] = tag_of(hash);
    atomic_store_explicit(&table->marks[slot], 0, memory_order_relaxed);
}
