/* SPDX-License-Identifier: GPL-2.0-only */
#include "core/policy/head.h"

/* A first flight of ten segments, and the packets that answer it. */
#define MAX_OVERTIME 15

bool sw_head_runs_over(SwFlow *flow, const SwPosition *position, const SwVerdict *verdict)
{
    const unsigned own = 1U << position->side;
    const unsigned peer = own ^ SW_BOTH_SIDES;
    const bool needed = (flow->unacked | flow->unread) != 0 && flow->spoke == SW_BOTH_SIDES &&
                        flow->overtime < MAX_OVERTIME;

    flow->unread &= peer;
    if (verdict->acknowledges_head) {
        flow->unread |= flow->unacked & peer;
        flow->unacked &= own;
    }
    if (!verdict->tail) {
        flow->unacked |= position->advances ? own : 0;
        return false;
    }
    flow->overtime += needed;
    return needed;
}
