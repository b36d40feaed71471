/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Spillway's part in Suricata's flow workers. It wraps each inspection, to time it and to act on
 * the gate's advice at two points that Suricata offers under the flow's lock: once the flow is
 * found, and between detection and the loggers.
 */
#ifndef SW_WORKER_H
#define SW_WORKER_H

#include "suricata/parcel.h"

/* While the plugin loads, so that its logger runs before Suricata's own. */
void sw_worker_register(void);

/* After Suricata has registered its modules. */
void sw_worker_hook(void);

/* Acts on a notice. `tv` must be the flow's worker, between two packets. */
void sw_worker_notify(ThreadVars *tv, SwOutlet *outlet, const SwNotice *notice, SwEngineId id,
                      SwTime lag);

/* The advice for the packet that this thread is inspecting, if `packet` stems from it; or NULL. */
const SwAdvice *sw_worker_advice(const Packet *packet);

#endif
