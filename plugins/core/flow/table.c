/* SPDX-License-Identifier: GPL-2.0-only */
#include "core/flow/table.h"

#include "core/base/hash.h"
#include "core/base/pool.h"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

bool sw_flow_table_init(SwFlowTable *table, uint64_t memory, SwIdleTimeouts timeouts, bool prefault)
{
    const size_t with_host = sizeof(SwBucket) + (size_t)SW_WAYS * SW_HOST_BYTES_A_SLOT;
    const uint64_t size = SW_CLAMP(memory / with_host, 1, INT32_MAX / SW_WAYS);

    *table = (SwFlowTable){ sw_map(size * sizeof(SwBucket), prefault), (uint32_t)size, timeouts };
    return table->buckets != NULL;
}

void sw_flow_table_free(SwFlowTable *table)
{
    sw_unmap(table->buckets, table->size * sizeof(SwBucket));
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

static SwBucket *bucket_of(const SwFlowTable *table, uint64_t hash)
{
    return &table->buckets[sw_hash_index(hash, table->size)];
}

void sw_flow_table_prefetch(const SwFlowTable *table, uint64_t hash)
{
    __builtin_prefetch(bucket_of(table, hash));
}

uint32_t sw_flow_table_guess(const SwFlowTable *table, uint64_t hash)
{
    const SwBucket *bucket = bucket_of(table, hash);
    const uint32_t ways = ways_with(bucket, tag_of(hash));

    if (ways == 0)
        return SW_NO_SLOT;
    const uint32_t way = (uint32_t)__builtin_ctz(ways);
    __builtin_prefetch(&bucket->flows[way], 1);
    __builtin_prefetch((const uint8_t *)&bucket->flows[way + 1] - 1, 1);
    return sw_hash_index(hash, table->size) * SW_WAYS + way;
}

bool sw_flow_is(const SwFlow *flow, uint64_t hash)
{
    return flow->name == name_of(hash);
}

SwFlow *sw_flow_table_find(SwFlowTable *table, uint64_t hash)
{
    SwBucket *bucket = bucket_of(table, hash);

    for (uint32_t ways = ways_with(bucket, tag_of(hash)); ways != 0; ways &= ways - 1) {
        SwFlow *flow = &bucket->flows[__builtin_ctz(ways)];
        if (sw_flow_is(flow, hash))
            return flow;
    }
    return NULL;
}

static uint32_t silence_ms(const SwFlow *flow, SwTime now)
{
    return sw_flow_time(now) - flow->seen_ms;
}

/* A flood may complete its handshakes, so it also counts that the engine has had none of a flow. */
static bool has_barely_started(const SwFlow *flow)
{
    return flow->packets <= 2 || flow->refused || (flow->waiting > 0 && !flow->known);
}

typedef enum { RANK_CUT, RANK_ESTABLISHED, RANK_YOUNG, RANK_CLOSED, RANK_IDLE } Rank;

/* An evicted flow gets a second head, so the deeper it is, the more its eviction costs. */
static uint64_t expendability(const SwFlowTable *table, const SwFlow *flow, SwTime now)
{
    uint64_t rank;

    if (sw_flow_table_is_idle(table, flow, now))
        rank = RANK_IDLE;
    else if (sw_flow_closed(flow) && silence_ms(flow, now) > 1000)
        rank = RANK_CLOSED;
    else if (has_barely_started(flow))
        rank = RANK_YOUNG;
    else
        rank = flow->cut ? RANK_CUT : RANK_ESTABLISHED;
    return rank << 32 | silence_ms(flow, now);
}

SwFlow *sw_flow_table_victim(SwFlowTable *table, uint64_t hash, SwTime now)
{
    SwBucket *bucket = bucket_of(table, hash);
    const uint32_t vacant = ways_with(bucket, 0);
    SwFlow *victim = NULL;
    uint64_t best = 0;
    unsigned young = 0;

    if (vacant != 0)
        return &bucket->flows[__builtin_ctz(vacant)];
    for (SwFlow *flow = bucket->flows; flow < bucket->flows + SW_WAYS; flow++) {
        uint64_t score = expendability(table, flow, now);
        young += has_barely_started(flow);
        if (flow->waiting == 0 && score >= best) {
            best = score;
            victim = flow;
        }
    }
    /* The entries of a flood cannot go while it waits, and that must not cost others theirs. */
    return best >> 32 <= RANK_ESTABLISHED && young > 0 ? NULL : victim;
}

void sw_flow_table_assign(SwFlowTable *table, SwFlow *flow, uint64_t hash)
{
    const uint32_t slot = sw_flow_slot(table, flow);

    sw_flow_restart(flow, name_of(hash));
    table->buckets[slot / SW_WAYS].tags[slot % SW_WAYS] = tag_of(hash);
    atomic_store_explicit(sw_slot_marks(table, slot), 0, memory_order_relaxed);
}

void sw_flow_table_vacate(SwFlowTable *table, SwFlow *flow)
{
    const uint32_t slot = sw_flow_slot(table, flow);

    /* Copies that wait for the archive still ask for these two. */
    *flow = (SwFlow){ .generation = flow->generation, .memory_only = flow->memory_only };
    table->buckets[slot / SW_WAYS].tags[slot % SW_WAYS] = 0;
}
