/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Spillway's part in Suricata's flow workers. It wraps each inspection, to time it and to act on
 * the gate's advice at the points that Suricata offers under the flow's lock: once the flow is
 * found, and before and after the loggers of packets.
 */
#ifndef SW_ENGINE_WORKER_H
#define SW_ENGINE_WORKER_H

#include "suricata/engine/packet_meta.h"

/* While the plugin loads, so that its logger runs before Suricata's own. */
void sw_worker_register(void);

/* After Suricata has registered its modules. */
void sw_worker_hook(void);

/* Runs a frame's packet through the thread's slots. It left its gate at `sent_ms`. */
bool sw_worker_deliver(ThreadVars *tv, TmSlot *decode, Packet *packet, SwOutlet *outlet,
                       const SwAdvice *advice, uint32_t sent_ms);

/* Acts on a notice. `tv` must be the flow's worker, between two packets. */
void sw_worker_notify(ThreadVars *tv, SwOutlet *outlet, const SwNotice *notice, SwEngineId id,
                      SwTime lag);

/* The advice for the packet that this thread is inspecting, if `packet` stems from it; or NULL. */
const SwPacketAdvice *sw_worker_advice(const Packet *packet);

/* On a thread that both captures and inspects, before a packet skips its gate. */
void sw_worker_expect_skips(SwOutlet *outlet);

#endif
