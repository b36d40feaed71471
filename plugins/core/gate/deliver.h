/* SPDX-License-Identifier: GPL-2.0-only */
/* Hands a packet to the engine, with the advice that keeps the engine right. */
#ifndef SW_DELIVER_H
#define SW_DELIVER_H

#include "core/gate/account.h"

/* `flow` may be NULL. The record must have left its queue's count by now. */
void sw_deliver(SwGate *gate, SwFlow *flow, const SwRecord *record, const SwFrame *frame,
                SwAdvice extra);

/* The flows of the tunnels around a packet, by level. False if one found no entry. */
bool sw_find_tunnels(SwGate *gate, const SwRecord *record, const SwFrame *frame,
                     SwFlow *flows[SW_MAX_TUNNELS]);

/* For a stored packet that the engine will not get. */
void sw_release_tunnels(SwGate *gate, const SwRecord *record, const SwFrame *frame);

#endif
