/* SPDX-License-Identifier: GPL-2.0-only */
/* Tails go first, the deepest before the others. Then junk goes, and then new flows, whole. */
#include "core/policy/rank.h"

#include "core/base/hash.h"

#define DEEP_TAIL 780
#define JUNK      900
/* A growing share of new flows goes, so that each is either whole or absent. */
#define UNLUCKY_FLOW 900
#define LUCKY_FLOW   970

void sw_signal_depth(const SwCase *packet, const SwLimits *limits, SwRank *rank)
{
    (void)limits;
    if (packet->group == SW_GROUP_JUNK)
        rank->value = JUNK;
    else if (packet->opens)
        rank->value = UNLUCKY_FLOW + sw_hash_index(packet->luck, LUCKY_FLOW - UNLUCKY_FLOW);
    else
        rank->value = sw_value_by_depth(packet, SW_VALUE_SHALLOW_TAIL, DEEP_TAIL);
}
