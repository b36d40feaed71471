/* SPDX-License-Identifier: GPL-2.0-only */
#include "core/flow/gaps.h"

#define WAYS 8

static const struct {
    unsigned named; /* a bit for each host */
    uint32_t first;
    uint32_t count;
} parts[] = {
    { 3, 0, SW_GAP_PAIRS },
    { 2, SW_GAP_PAIRS, SW_GAP_SINGLES },
    { 1, SW_GAP_PAIRS + SW_GAP_SINGLES, SW_GAP_SINGLES },
};

static void add_at(SwGaps *gaps, uint32_t place, uint32_t tag, const SwGap *gap)
{
    SwGap *entry = &gaps->entries[place];

    if (gaps->tags[place] == 0) {
        gaps->tags[place] = tag;
        gaps->used++;
        *entry = *gap;
        return;
    }
    sw_amount_add(&entry->amount, gap->amount.packets, gap->amount.bytes);
    entry->refused += gap->refused;
    entry->start = SW_MIN(entry->start, gap->start);
    entry->end = SW_MAX(entry->end, gap->end);
}

static bool add_in(SwGaps *gaps, const SwTupleKey *key, const SwGap *gap, uint32_t first,
                   uint32_t count)
{
    SwTuple named = { .protocol = gap->reason, .port[0] = gap->hosts.ip_version };

    memcpy(named.address, gap->hosts.address, sizeof(named.address));

    const uint64_t hash = sw_tuple_hash(key, &named);
    const uint32_t tag = (uint32_t)hash | 1;
    const uint32_t set = first + sw_hash_index(hash, count / WAYS) * WAYS;
    for (uint32_t place = set; place < set + WAYS; place++) {
        if (gaps->tags[place] == tag || gaps->tags[place] == 0) {
            add_at(gaps, place, tag, gap);
            return true;
        }
    }
    return false;
}

void sw_gaps_add(SwGaps *gaps, const SwTupleKey *key, const SwGap *gap)
{
    SwGap vaguer = *gap;

    for (size_t part = 0; part < SW_COUNT(parts) && gap->hosts.ip_version != 0; part++) {
        vaguer.hosts = gap->hosts;
        for (unsigned host = 0; host < 2; host++) {
            if (!(parts[part].named >> host & 1))
                memset(vaguer.hosts.address[host], 0, sizeof(vaguer.hosts.address[host]));
        }
        if (add_in(gaps, key, &vaguer, parts[part].first, parts[part].count))
            return;
    }
    vaguer.hosts = (SwHosts){ 0 };
    add_at(gaps, SW_GAP_ENTRIES - SW_REASONS + gap->reason, 1, &vaguer);
}

bool sw_gaps_take(SwGaps *gaps, SwGapBatch *batch)
{
    for (batch->count = 0;
         batch->count < SW_GAPS_A_BATCH && gaps->used > 0 && gaps->next < SW_GAP_ENTRIES;
         gaps->next++) {
        if (gaps->tags[gaps->next] == 0)
            continue;
        batch->list[batch->count++] = gaps->entries[gaps->next];
        gaps->tags[gaps->next] = 0;
        gaps->used--;
    }
    if (gaps->used > 0 && gaps->next < SW_GAP_ENTRIES)
        return false;
    gaps->next = 0;
    return true;
}
