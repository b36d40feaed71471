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

/* Enters what was not inspected for its hosts. */
void sw_enter_gap(SwGate *gate, const SwGap *gap);

/* The same for one frame. `flow` may be NULL, and so may `headers` if it has not been parsed. */
void sw_enter_gap_of(SwGate *gate, const SwFlow *flow, const SwFrame *frame,
                     const SwHeaders *headers, SwReason reason);

/* Enters a packet that the engine will not get: for its hosts, its flow and the tunnels around it.
 */
void sw_report_record(SwGate *gate, SwFlow *flow, const SwRecord *record, const SwFrame *frame,
                      const SwHeaders *headers, SwReason reason);

/* The same for a run that is not read. Its hosts and flow are known only if it is simple. */
void sw_report_run(SwGate *gate, const SwRun *run, SwReason reason);

/* Counts a packet as discarded, and reports it. */
void sw_account_drop(SwGate *gate, SwFlow *flow, const SwRecord *record, const SwFrame *frame,
                     const SwHeaders *headers, SwReason reason);

/* Reports the losses that are due. The second is for shutdown. */
void sw_report_losses(SwGate *gate);
void sw_settle_account(SwGate *gate, SwFlow *flow);

/* Hands the host up to about so many gaps. Returns true if that ends a round of their table. */
bool sw_report_gaps(SwGate *gate, uint32_t most);

/* The entry for a tunnel's own flow, or NULL. It never takes `inner`, that of the packet in hand.
 */
SwFlow *sw_flow_of_tunnel(SwGate *gate, const SwTunnel *tunnel, const SwFlow *inner);

/* Gives the flow an entry, once the engine has heard of the losses of the one that had it. */
void sw_start_flow(SwGate *gate, SwFlow *entry, uint64_t hash);

static inline SwLoss sw_loss_of_run(const SwRun *run, SwReason reason)
{
    return (SwLoss){
        { { run->packets[0], run->bytes[0] }, { run->packets[1], run->bytes[1] } },
        run->payload,
        run->depth,
        reason,
        .any = true,
    };
}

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
