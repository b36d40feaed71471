/* SPDX-License-Identifier: GPL-2.0-only */
/* Tails go first, the deepest before the others. Then junk goes, and then new flows, whole. */
#include "core/policy/rank.h"

#include "core/base/hash.h"

#define DEEP_TAIL 780
#define JUNK      900
/* A growing share of new flows goes, so that each is either whole or absent. */
#define LUCKY_FLOW     970
#define UNSCANNED_FLOW 930

/* Triage needs a flow's first packets, so those that it has seen through make way for the new. */
static unsigned value_of_new_flow(const SwCase *packet, const SwLimits *limits)
{
    const unsigned least = limits->triage ? UNSCANNED_FLOW : SW_VALUE_NEW_FLOW;

    if (limits->triage && packet->silent_ms >= SW_GRACE_MS)
        return SW_VALUE_NEW_FLOW;
    return least + sw_hash_index(packet->luck, LUCKY_FLOW - least);
}

void sw_signal_depth(const SwCase *packet, const SwLimits *limits, SwRank *rank)
{
    if (packet->group == SW_GROUP_JUNK)
        rank->value = JUNK;
    else if (packet->opens)
        rank->value = value_of_new_flow(packet, limits);
    else
        rank->value = sw_value_by_depth(packet, SW_VALUE_SHALLOW_TAIL, DEEP_TAIL);
}
