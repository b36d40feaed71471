/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Keeps a flow alive while packets of it wait.
 *
 * Suricata ends a flow some time after its `lastts`, by the wall clock. A hold moves `lastts` into
 * the future, which works in every state and in emergency mode, and keeps the true value for
 * whenever the engine looks. It lapses by itself a day after `max-delay`, should its release be
 * lost. All calls need the flow locked.
 */
#ifndef SW_ENGINE_HOLD_H
#define SW_ENGINE_HOLD_H

#include "suricata/engine/flow_state.h"

void sw_hold_register(void);

void sw_hold(Flow *flow);

/*
 * For a packet that spent `lag` on its way from the gate to a worker. The next of its flow, or the
 * notice to hold it, may be on that same way.
 */
void sw_hold_if_lagging(Flow *flow, SwTime lag);

/* Puts the true time back. Returns whether the gate had the flow held. */
bool sw_hold_release(Flow *flow);

/* Lets a flow that is not held time out now, and not minutes later for want of its close. */
void sw_hold_end_flow(Flow *flow);

/* The flow had a packet at this time, whether or not the engine gets it. */
void sw_hold_note_packet(Flow *flow, SCTime_t timestamp);

/* If the packet's flow would have ended before it came, lets that happen. It takes the lock. */
void sw_hold_honour_timeout(const Packet *packet);

#endif
