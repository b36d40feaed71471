/* SPDX-License-Identifier: GPL-2.0-only */
#include "core/flow_table.h"

#include "core/hash.h"
#include "core/pool.h"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#define BUCKET_BYTES (sizeof(SwBucket) + SW_WAYS * sizeof(SwFlow))

bool sw_flow_table_init(SwFlowTable *table, uint64_t memory, SwIdleTimeouts timeouts, bool prefault)
{
    const uint64_t size = SW_CLAMP(memory / (BUCKET_BYTES + (size_t)SW_WAYS * SW_HOST_BYTES_A_SLOT),
                                   1, INT32_MAX / SW_WAYS);
    SwBucket *buckets = sw_map(size * BUCKET_BYTES, prefault);

    *table = (SwFlowTable){ buckets, buckets ? (SwFlow *)(buckets + size) : NULL, (uint32_t)size,
                            timeouts };
    return buckets != NULL;
}

void sw_flow_table_free(SwFlowTable *table)
{
    sw_unmap(table->buckets, table->size * BUCKET_BYTES);
}

uint32_t sw_flow_table_capacity(const SwFlowTable *table)
{
    return table->size * SW_WAYS;
}

/* The bucket comes from the hash's highest bits. */
static uint16_t tag_of(uint64_t hash)
{
    return (uint16_t)hash | 1;
}

static uint32_t name_of(uint64_t hash)
{
    return (uint32_t)(hash >> 16);
}

/* A bit for each way that has the tag. */
static uint32_t ways_with(const SwBucket *bucket, uint16_t tag)
{
#ifdef __SSE2__
    /* The last load overlaps the second, as the marks that follow belong to other threads too. */
    const __m128i wanted = _mm_set1_epi16((short)tag);
    const __m128i low = _mm_cmpeq_epi16(_mm_load_si128((const void *)bucket->tags), wanted);
    const __m128i middle = _mm_cmpeq_epi16(_mm_load_si128((const void *)&bucket->tags[8]), wanted);
    const __m128i high =
        _mm_cmpeq_epi16(_mm_loadu_si128((const void *)&bucket->tags[SW_WAYS - 8]), wanted);

    return (uint32_t)_mm_movemask_epi8(_mm_packs_epi16(low, middle)) |
           (uint32_t)_mm_movemask_epi8(_mm_packs_epi16(high, _mm_setzero_si128())) << (SW_WAYS - 8);
#else
    uint32_t ways = 0;

    for (unsigned way = 0; way < SW_WAYS; way++)
        ways |= (uint32_t)(bucket->tags[way] == tag) << way;
    return ways;
#endif
}

static SwFlow *first_of(const SwFlowTable *table, uint32_t bucket, uint32_t ways)
{
    return &table->flows[bucket * SW_WAYS + (uint32_t)__builtin_ctz(ways)];
}

void sw_flow_table_prefetch_bucket(const SwFlowTable *table, uint64_t hash)
{
    __builtin_prefetch(&table->buckets[sw_hash_index(hash, table->size)]);
}

void sw_flow_table_prefetch_flow(const SwFlowTable *table, uint64_t hash)
{
    const uint32_t bucket = sw_hash_index(hash, table->size);
    uint32_t ways = ways_with(&table->buckets[bucket], tag_of(hash));

    if (ways == 0 && (ways = ways_with(&table->buckets[bucket], 0)) == 0)
        return;
    const SwFlow *flow = first_of(table, bucket, ways);
    __builtin_prefetch(flow, 1);
    __builtin_prefetch((const uint8_t *)(flow + 1) - 1, 1);
}

SwFlow *sw_flow_table_find(SwFlowTable *table, uint64_t hash)
{
    const uint32_t bucket = sw_hash_index(hash, table->size);

    for (uint32_t ways = ways_with(&table->buckets[bucket], tag_of(hash)); ways; ways &= ways - 1) {
        SwFlow *flow = first_of(table, bucket, ways);
        if (flow->name == name_of(hash))
            return flow;
    }
    return NULL;
}

static uint32_t silence_ms(const SwFlow *flow, SwTime now)
{
    return sw_flow_time(now) - flow->seen_ms;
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
    const uint32_t bucket = sw_hash_index(hash, table->size);
    const uint32_t vacant = ways_with(&table->buckets[bucket], 0);
    SwFlow *const first = first_of(table, bucket, 1);
    SwFlow *victim = NULL;
    uint64_t best = 0;

    if (vacant != 0)
        return first_of(table, bucket, vacant);
    for (SwFlow *flow = first; flow < first + SW_WAYS; flow++) {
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
    const uint32_t slot = sw_flow_slot(table, flow);

    sw_flow_restart(flow, name_of(hash));
    table->buckets[slot / SW_WAYS].tags[slot % SW_WAYS] = tag_of(hash);
    atomic_store_explicit(sw_slot_marks(table, slot), 0, memory_order_relaxed);
}
