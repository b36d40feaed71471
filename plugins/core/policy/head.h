/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Ends a TCP connection's head where the engine has inspected it in its own time.
 *
 * The engine parses a segment when the peer acknowledges it, and inspects it at the sender's next
 * packet. Were those two deferred, so would the head's alerts be.
 */
#ifndef SW_HEAD_H
#define SW_HEAD_H

#include "core/flow/flow.h"
#include "core/policy/verdict.h"

/* Call for each packet that is kept. True if it is past the limit, but goes with the head. */
bool sw_head_runs_over(SwFlow *flow, const SwPosition *position, const SwVerdict *verdict);

#endif
