/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Drops packets, as they arrive or from the backlog. Each is counted and reported for its flow, and
 * the flow is cut, or refused if the engine has had none of it.
 */
#ifndef SW_DROP_H
#define SW_DROP_H

#include "core/gate/enqueue.h"

void sw_drop_arrival(SwGate *gate, const SwArrival *arrival, const SwVerdict *verdict);

/* Tells the engine, unless it has heard of the cut of the sides `before`, and there is no more. */
void sw_announce_new_cut(SwGate *gate, SwFlow *flow, unsigned before, SwTime timestamp,
                         bool at_once);

/* For a record that is leaving its run. With `whole`, a flow that is new to the engine is refused.
 */
void sw_drop_stored(SwGate *gate, const SwRecord *record, SwReason reason, bool whole);

/* Removes a run without reading it. For a fault of the disk's, its packets count as lost. */
void sw_drop_unread(SwGate *gate, SwRun *run, SwReason reason);

/* Lets go of the flows that still wait for lost records, if there are any and nothing else waits.
 */
void sw_settle_losses(SwGate *gate);

/* Takes a record out of its flow's count, and returns the flow or NULL. */
SwFlow *sw_leave_flow(SwGate *gate, const SwRecord *record);

static inline bool sw_is_refused(const SwFlow *flow, const SwRecord *record)
{
    return sw_is_current(flow, record) && flow->refused && !flow->known;
}

/*
 * The engine needs a flow's end, or it would keep the flow until its timeout. It also needs the
 * rest of a datagram whose first piece it has had.
 */
static inline bool sw_is_needed(const SwFlow *flow, const SwRecord *record)
{
    if (!flow || sw_is_refused(flow, record))
        return false;
    return record->flags & SW_RECORD_FOLLOWS ? !flow->lead_dropped
                                             : record->notice || (record->flags & SW_RECORD_CLOSER);
}

/* Why what was queued at that time must go; SW_REASONS if it need not. */
static inline SwReason sw_expiry_of(const SwGate *gate, uint32_t queued_ms, SwTime limit)
{
    const SwTime waited = sw_gate_waited(gate, queued_ms);

    if (gate->drop_until != 0 && waited >= gate->now - gate->drop_until)
        return SW_REASON_COMMAND;
    return waited > limit && !gate->setup.offline ? SW_REASON_MAX_DELAY : SW_REASONS;
}

#endif
