/* SPDX-License-Identifier: GPL-2.0-only */
/* Tells the engine what becomes of its flows' packets, so that its records add up. */
#ifndef SW_ACCOUNT_H
#define SW_ACCOUNT_H

#include "core/gate/state.h"

/* Sends a notice at once, along with the losses that the engine has yet to hear of. */
void sw_notify(SwGate *gate, SwFlow *flow, SwNotice notice);

/* Counts packets as discarded. */
void sw_count_discards(SwGate *gate, SwAmount amount, SwReason reason);

/* Enters a loss for a flow. The latest packet in it had that timestamp. */
void sw_enter_loss(SwGate *gate, SwFlow *flow, const SwLoss *loss, SwTime timestamp);

/* Both, for one packet: for its flow, which may be NULL, and for the tunnels around it. */
void sw_account_drop(SwGate *gate, SwFlow *flow, const SwRecord *record, const SwFrame *frame,
                     SwReason reason);

/* Reports the losses that are due. The second is for shutdown. */
void sw_report_losses(SwGate *gate);
void sw_report_all_losses(SwGate *gate);

/* The entry for a tunnel's own flow, or NULL. It never takes `inner`, that of the packet in hand.
 */
SwFlow *sw_flow_of_tunnel(SwGate *gate, const SwTunnel *tunnel, const SwFlow *inner);

/* Gives the flow an entry, once the engine has heard of the losses of the one that had it. */
void sw_start_flow(SwGate *gate, SwFlow *entry, uint64_t hash);

/* NULL for a record that has no entry. */
static inline SwFlow *sw_flow_of_record(SwGate *gate, const SwRecord *record)
{
    return record->slot == SW_NO_SLOT ? NULL : sw_flow_at(&gate->table, record->slot);
}

/* False for a record of an earlier connection on the same ports, or of none. */
static inline bool sw_is_current(const SwFlow *flow, const SwRecord *record)
{
    return flow && flow->generation == record->generation && !(record->flags & SW_RECORD_RELATED);
}

#endif
