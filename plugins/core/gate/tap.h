/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Copies every arriving packet to the archive, whatever the policy then makes of it. It gives way
 * to the spool, never waits on a live link, and counts what it skips.
 */
#ifndef SW_TAP_H
#define SW_TAP_H

#include "core/gate/state.h"

/* Without an archive, it leaves `gate->tap` NULL, and the others must not be called. */
bool sw_tap_init(SwGate *gate);
void sw_tap_free(SwGate *gate);

void sw_tap_packet(SwGate *gate, const SwArrival *arrival);

/* With `finally`, it hands over all that it has, and returns true once that is written. */
bool sw_tap_tick(SwGate *gate, bool finally);

#endif
