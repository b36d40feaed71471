/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The last step for every packet that is kept, whether it waited or not: to the engine, or into a
 * lane. `flow` is NULL for a packet that has no entry.
 */
#ifndef SW_DELIVER_H
#define SW_DELIVER_H

#include "core/gate/account.h"

/* `extra` brings the advice that only the caller knows. */
void sw_deliver(SwGate *gate, SwFlow *flow, const SwRecord *record, const SwFrame *frame,
                SwAdvice extra);

/* `frame` is NULL for a notice. Returns false if there is no room. */
bool sw_enqueue(SwGate *gate, SwFlow *flow, SwBand lane, const SwRecord *record,
                const SwFrame *frame);

/* For a record that has left its lane, and that the engine will not get. */
void sw_release_tunnels(SwGate *gate, const SwRecord *record, const SwFrame *frame);

/* True if the flow is in quarantine, or enters it with this packet. */
bool sw_check_quarantine(SwGate *gate, SwFlow *flow, const SwRecord *record, const SwFrame *frame);

#endif
