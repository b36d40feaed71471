/* SPDX-License-Identifier: GPL-2.0-only */
/* A flow that a rule may match is served first and dropped last. The gate bounds their share. */
#include "core/policy/rank.h"

#define SUSPECT 990

void sw_signal_suspect(const SwCase *packet, const SwLimits *limits, SwRank *rank)
{
    (void)limits;
    if (!packet->suspect || packet->stalled || packet->flow->quarantined ||
        packet->group == SW_GROUP_JUNK)
        return;
    rank->band = SW_BAND_SUSPECT;
    rank->value = SW_MAX(rank->value, SUSPECT);
    rank->prompt = true;
}
