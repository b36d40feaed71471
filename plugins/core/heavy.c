/* SPDX-License-Identifier: GPL-2.0-only */
#include "core/heavy.h"

#include "core/hash.h"

#include <string.h>

/* Gaps are random, since a fixed one could fall in step with a flow's pattern of data and ACKs. */
#define MEAN_GAP 32

SW_RARE void sw_heavy_sample(SwHeavy *heavy, const SwHeaders *headers, uint64_t hash,
                             uint32_t length)
{
    size_t chosen = 0;

    heavy->random = sw_rehash(heavy->random, 1);
    heavy->skip = sw_hash_index(heavy->random, 2 * MEAN_GAP - 1);
    for (size_t i = 0; i < SW_HEAVY_CANDIDATES && heavy->candidates[chosen].hash != hash; i++) {
        if (heavy->candidates[i].hash == hash ||
            heavy->candidates[i].weight < heavy->candidates[chosen].weight)
            chosen = i;
    }
    if (heavy->candidates[chosen].hash != hash) {
        heavy->candidates[chosen].hash = hash;
        heavy->candidates[chosen].flow = (SwHeavyFlow){ headers->tuple, headers->sender, 0 };
    }
    heavy->candidates[chosen].weight += length;
    heavy->candidates[chosen].flow.rate += length;
}

void sw_heavy_tick(SwHeavy *heavy, SwTime now)
{
    const SwTime span = now - heavy->since;

    if (span < SW_SECOND)
        return;
    heavy->since = now;
    heavy->latest = (SwHeaviest){ 0 };
    for (size_t i = 0; i < SW_HEAVY_CANDIDATES; i++) {
        SwHeavyFlow *flow = &heavy->candidates[i].flow;

        flow->rate = (uint64_t)((double)flow->rate * MEAN_GAP / sw_seconds(span));
        sw_heaviest_offer(&heavy->latest, flow);
    }
    memset(heavy->candidates, 0, sizeof(heavy->candidates));
}

void sw_heaviest_offer(SwHeaviest *heaviest, const SwHeavyFlow *flow)
{
    size_t place = SW_HEAVY_FLOWS;

    for (; place > 0 && heaviest->list[place - 1].rate < flow->rate; place--) {
        if (place < SW_HEAVY_FLOWS)
            heaviest->list[place] = heaviest->list[place - 1];
    }
    if (place < SW_HEAVY_FLOWS)
        heaviest->list[place] = *flow;
}
