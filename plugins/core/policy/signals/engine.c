/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What the engine has learnt of a flow. The tails of one that has raised an alert go after all
 * other tails, but before any new flow: under a lasting overload they would come to fill the
 * memory. Only a rule can ask for more.
 */
#include "core/policy/rank.h"

#define DEEP_AND_PRECIOUS    885
#define SHALLOW_AND_PRECIOUS 899
#define KEPT                 980

void sw_signal_engine(const SwCase *packet, const SwLimits *limits, SwRank *rank)
{
    (void)limits;
    if (packet->opens || packet->group == SW_GROUP_JUNK)
        return;
    rank->kept = packet->marks & SW_MARK_KEPT;
    if (rank->kept)
        rank->value = SW_MAX(rank->value, KEPT);
    else if (packet->marks & SW_MARK_PRECIOUS)
        rank->value = SW_MAX(rank->prompt ? rank->value : 0,
                             sw_value_by_depth(packet, SHALLOW_AND_PRECIOUS, DEEP_AND_PRECIOUS));
    else if (packet->marks & SW_MARK_WORTHLESS)
        rank->value = SW_VALUE_IGNORED;
}
