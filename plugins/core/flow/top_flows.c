/* SPDX-License-Identifier: GPL-2.0-only */
#include "core/flow/top_flows.h"

#include "core/base/hash.h"

#include <string.h>

/* Gaps are random, since a fixed one could fall in step with a flow's pattern of data and ACKs. */
#define MEAN_GAP 32

SW_RARE void sw_top_flows_sample(SwTopFlows *top_flows, const SwHeaders *headers, uint64_t hash,
                                 uint32_t length)
{
    size_t chosen = 0;

    top_flows->random = sw_rehash(top_flows->random, 1);
    top_flows->skip = sw_hash_index(top_flows->random, 2 * MEAN_GAP - 1);
    if (top_flows->causes && (top_flows->random & 1))
        sw_causes_sample(
            top_flows->causes, &headers->tuple,
            (uint64_t[SW_MEASURES]){
                [SW_BY_PACKETS] = 2 * MEAN_GAP, [SW_BY_BYTES] = UINT64_C(2) * MEAN_GAP * length });
    for (size_t i = 0; i < SW_HEAVY_CANDIDATES && top_flows->candidates[chosen].hash != hash; i++) {
        if (top_flows->candidates[i].hash == hash ||
            top_flows->candidates[i].weight < top_flows->candidates[chosen].weight)
            chosen = i;
    }
    if (top_flows->candidates[chosen].hash != hash) {
        top_flows->candidates[chosen].hash = hash;
        top_flows->candidates[chosen].flow = (SwTopFlow){ headers->tuple, headers->sender, 0 };
    }
    top_flows->candidates[chosen].weight += length;
    top_flows->candidates[chosen].flow.rate += length;
}

void sw_top_flows_tick(SwTopFlows *top_flows, SwTime now)
{
    const SwTime span = now - top_flows->since;

    if (span < SW_SECOND)
        return;
    top_flows->since = now;
    top_flows->latest = (SwTopList){ 0 };
    for (size_t i = 0; i < SW_HEAVY_CANDIDATES; i++) {
        SwTopFlow *flow = &top_flows->candidates[i].flow;

        flow->rate = (uint64_t)((double)flow->rate * MEAN_GAP / sw_seconds(span));
        sw_top_list_offer(&top_flows->latest, flow);
    }
    memset(top_flows->candidates, 0, sizeof(top_flows->candidates));
}

void sw_top_list_offer(SwTopList *heaviest, const SwTopFlow *flow)
{
    size_t place = SW_TOP_FLOWS;

    for (; place > 0 && heaviest->list[place - 1].rate < flow->rate; place--) {
        if (place < SW_TOP_FLOWS)
            heaviest->list[place] = heaviest->list[place - 1];
    }
    if (place < SW_TOP_FLOWS)
        heaviest->list[place] = *flow;
}
