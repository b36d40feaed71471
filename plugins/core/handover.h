/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The last step for every packet, whether it waited or not: to the engine, into a lane, or onto
 * the ledger. It keeps the engine's picture of each flow true. `flow` is NULL for a packet that
 * has no entry.
 */
#ifndef SW_HANDOVER_H
#define SW_HANDOVER_H

#include "core/gate_private.h"

/* `extra` brings the advice that only the caller knows. */
void sw_hand_over(SwGate *gate, SwFlow *flow, const SwRecord *record, const SwFrame *frame,
                  SwAdvice extra);

/* `frame` is NULL for a notice. Returns false if there is no room. */
bool sw_enqueue(SwGate *gate, SwFlow *flow, SwLane lane, const SwRecord *record,
                const SwFrame *frame);

/* Counts packets as discarded: one that has a record, or several from `depth` onward. */
void sw_write_off(SwGate *gate, SwFlow *flow, const SwRecord *record, SwReason reason);
void sw_enter_loss(SwGate *gate, SwFlow *flow, uint64_t depth, SwAmount amount, uint64_t payload,
                   SwReason reason);

/* Tells the engine, now and then, that a flow which it no longer sees still sends. */
void sw_keep_alive(SwGate *gate, SwFlow *flow, SwTime timestamp);

/* Sends a notice at once, along with the flow's ledger if the engine lacks that. */
void sw_notify(SwGate *gate, SwFlow *flow, SwNotice notice);

/* True if the flow is in quarantine, or enters it with this packet. */
bool sw_check_quarantine(SwGate *gate, SwFlow *flow, const SwRecord *record, const SwFrame *frame);

/* False for a record of an earlier connection on the same ports. */
static inline bool sw_is_current(const SwFlow *flow, const SwRecord *record)
{
    return flow && flow->generation == record->generation;
}

#endif
