/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What the engine has learnt of a flow. One that has raised an alert gives way only once half of
 * all new flows are refused: sparing it to the very end would let one noisy flow blind the sensor.
 */
#include "core/policy/rank.h"

#define DEEP_AND_PRECIOUS    935
#define SHALLOW_AND_PRECIOUS 970

void sw_signal_engine(const SwCase *packet, const SwLimits *limits, SwRank *rank)
{
    (void)limits;
    if (packet->opens || packet->group == SW_GROUP_JUNK)
        return;
    if (packet->marks & SW_MARK_PRECIOUS)
        rank->value = sw_value_by_depth(packet, SHALLOW_AND_PRECIOUS, DEEP_AND_PRECIOUS);
    else if (packet->marks & SW_MARK_WORTHLESS)
        rank->value = SW_VALUE_IGNORED;
}
