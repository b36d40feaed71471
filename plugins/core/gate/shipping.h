/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Chooses the flows that go to the outbox, and counts their packets as backlog until a result is
 * in.
 *
 * Short flows that the engine has not seen go once they have waited for `outbox.delay`. Long flows
 * save the sensor little, and begun ones cost a helper their head twice more, so those go only when
 * the backlog is at risk of being discarded.
 */
#ifndef SW_SHIPPING_H
#define SW_SHIPPING_H

#include "core/gate/state.h"

/* Without an outbox, it leaves `gate->shipping` NULL, and the others must not be called. */
bool sw_shipping_init(SwGate *gate);
void sw_shipping_free(SwGate *gate);

/* Call it often; `due` once in an interval. */
void sw_shipping_tick(SwGate *gate, bool due);

/* For shutdown: call until it returns true. The job in hand is then on disk, or reported as lost.
 */
bool sw_shipping_finish(SwGate *gate);

void sw_shipping_amend(const SwGate *gate, SwStats *stats);

#endif
