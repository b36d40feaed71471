/* SPDX-License-Identifier: GPL-2.0-only */
/* The operator's priorities. */
#include "core/policy/rank.h"

#define LOW_CLASS 830

void sw_signal_class(const SwCase *packet, const SwLimits *limits, SwRank *rank)
{
    (void)limits;
    if (sw_is_high(packet)) {
        rank->value = SW_VALUE_FULL;
        rank->band = packet->flow->quarantined ? SW_BAND_QUARANTINE : SW_BAND_URGENT;
    } else if (packet->traffic_class->priority == SW_PRIORITY_LOW &&
               !(packet->marks & (SW_MARK_PRECIOUS | SW_MARK_KEPT))) {
        rank->value = SW_MIN(rank->value, LOW_CLASS);
    }
}
