/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * While the engine keeps up and nothing needs a copy of its packets, a gate stands by: it follows
 * no flow, and looks at one packet in 32 for its statistics. The first packet that must wait ends
 * that.
 *
 * A flow that is open by then is recalled from the engine at its next packet. It is thus held,
 * ranked, cut and reported as if the gate had followed it all along.
 */
#ifndef SW_STANDBY_H
#define SW_STANDBY_H

#include "core/gate/state.h"

/* Call once in an interval. */
void sw_standby_tick(SwGate *gate);

/* Gives the frame to the engine, or else ends the standby and returns false. */
bool sw_standby_admit(SwGate *gate, const SwFrame *frame, bool hurry);

/* For a new entry. Returns whether the packet continues a flow that the engine has. */
bool sw_standby_recall(SwGate *gate, SwFlow *flow, SwArrival *arrival);

/* Whether the entry has missed packets, so that it describes its flow no longer. */
static inline bool sw_flow_is_stale(const SwGate *gate, const SwFlow *flow)
{
    return sw_gate_waited(gate, flow->seen_ms) > gate->now - gate->standby.ended + SW_MS;
}

#endif
