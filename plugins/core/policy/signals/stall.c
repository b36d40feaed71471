/* SPDX-License-Identifier: GPL-2.0-only */
/* What waits behind a disk that does not answer must not crowd out what can be inspected. */
#include "core/policy/rank.h"

void sw_signal_stall(const SwCase *packet, const SwLimits *limits, SwRank *rank)
{
    (void)limits;
    if (packet->stalled)
        rank->value = SW_VALUE_SURPLUS;
}
