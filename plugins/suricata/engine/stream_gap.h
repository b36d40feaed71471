/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Keeps a hole in a TCP connection from misleading the engine.
 *
 * While the hole is open the application layer is suspended, so that the end of the flow does not
 * look like a truncated message. If the connection then closes, reassembly is severed and the
 * closing packets are made to fit. If it resumes, the windows are stretched over the hole and each
 * parser recovers from the gap as well as it can. One direction may resume while the other
 * stays cut. All calls need the flow locked.
 */
#ifndef SW_ENGINE_STREAM_GAP_H
#define SW_ENGINE_STREAM_GAP_H

#include "suricata/engine/flow_state.h"

/* A hole begins. If it is `final`, the buffers of the gate's cut `sides` are freed at once. */
void sw_gap_cut(Flow *flow, unsigned sides, bool final);

/* Call before the stream engine sees the packet. `advice` holds SW_ADVICE_* flags. */
void sw_gap_packet(Flow *flow, Packet *packet, unsigned advice, unsigned cut_sides);

#endif
