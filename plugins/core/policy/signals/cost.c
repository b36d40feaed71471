/* SPDX-License-Identifier: GPL-2.0-only */
/* A flow in quarantine is served after all others, and its head is worth no more than a tail. */
#include "core/policy/rank.h"

void sw_signal_cost(const SwCase *packet, const SwLimits *limits, SwRank *rank)
{
    (void)limits;
    if (!packet->flow->quarantined)
        return;
    rank->band = SW_BAND_QUARANTINE;
    rank->value = SW_MIN(rank->value, SW_VALUE_SHALLOW_TAIL);
}
