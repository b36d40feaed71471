/* SPDX-License-Identifier: GPL-2.0-only */
#include "core/gate/dequeue.h"

static SwFlow *leave_lane(SwGate *gate, const SwRecord *record)
{
    SwFlow *flow = sw_flow_of_record(gate, record);

    if (flow)
        flow->waiting--;
    if (flow && !record->notice && !(record->flags & SW_RECORD_FOLLOWS))
        flow->lead_dropped = false;
    return flow;
}

static uint16_t release_if_last(const SwFlow *flow)
{
    return flow->waiting == 0 ? SW_NOTICE_RELEASE : SW_NOTICE_HOLD;
}

void sw_dequeue_to_engine(SwGate *gate, SwBlock *front)
{
    const SwRecord *record = sw_block_peek(front);
    SwFlow *flow = leave_lane(gate, record);
    const uint32_t waited_ms = (uint32_t)(sw_gate_waited(gate, record->queued_ms) / SW_MS);
    const SwFrame frame = sw_record_frame(record);
    const uint16_t flags =
        SW_ADVICE_WAITED | (front->queue->lane == SW_BAND_QUARANTINE ? SW_ADVICE_QUARANTINED : 0);

    if (!record->notice)
        sw_deliver(gate, flow, record, &frame,
                   (SwAdvice){ .flags = flags, .waited_ms = waited_ms });
    else if (flow)
        sw_notify(gate, flow,
                  (SwNotice){ .flags = (uint16_t)record->payload | release_if_last(flow),
                              .cut = record->cut,
                              .waited_ms = waited_ms });
    sw_spool_pop(&gate->spool, front);
}

bool sw_dequeue_to_lane(SwGate *gate, SwBlock *front, SwBand lane)
{
    const SwRecord *record = sw_block_peek(front);
    SwFlow *flow = sw_flow_of_record(gate, record);
    const SwFrame frame = sw_record_frame(record);

    if (!sw_spool_push(&gate->spool, lane, front->queue->memory_only, record,
                       record->notice ? NULL : &frame))
        return false;
    if (flow && lane < front->queue->lane)
        flow->promoted = true;
    sw_spool_pop(&gate->spool, front);
    return true;
}

static void discard(SwGate *gate, SwFlow *flow, const SwRecord *record, SwReason reason)
{
    const SwFrame frame = sw_record_frame(record);

    if (flow && (record->flags & SW_RECORD_FRAGMENT))
        flow->lead_dropped = true;
    sw_account_drop(gate, flow, record, &frame, reason);
    sw_release_tunnels(gate, record, &frame);
}

void sw_dequeue_and_discard(SwGate *gate, SwBlock *front, SwReason reason)
{
    const SwRecord *record = sw_block_peek(front);
    SwFlow *flow = leave_lane(gate, record);

    if (!record->notice) {
        discard(gate, flow, record, reason);
        if (reason != SW_REASON_COMMAND)
            sw_control_overflow(&gate->control, reason, gate->now);
        /* What is still to come would follow a hole, and is worth less for it. */
        if (sw_is_current(flow, record)) {
            gate->counts.flows_cut += !flow->cut;
            flow->cut |= record->payload > 0 || !flow->cut ? 1U << record->side : 0;
        }
    }
    if (flow && flow->waiting == 0)
        sw_notify(gate, flow, (SwNotice){ SW_NOTICE_CUT | SW_NOTICE_RELEASE, .cut = flow->cut });
    sw_spool_pop(&gate->spool, front);
}

void sw_dequeue_overdue(SwGate *gate, SwBlock *front)
{
    const bool ordered = sw_gate_waited(gate, front->first.queued_ms) >= sw_dropped_age(gate);

    sw_dequeue_and_discard(gate, front, ordered ? SW_REASON_COMMAND : SW_REASON_MAX_DELAY);
}

static void refuse_flow(SwGate *gate, SwFlow *flow, const SwRecord *record, SwReason reason)
{
    const SwFrame frame = sw_record_frame(record);
    SwHeaders headers;

    flow->cut = SW_BOTH_SIDES;
    flow->refused = true;
    gate->counts.flows_refused++;
    if (sw_parse(&frame, &gate->config->parse, &headers))
        sw_flow_events_refusal(&gate->events, flow, &frame, &headers, reason, gate->now);
}

void sw_dequeue_refused(SwGate *gate, SwBlock *front, SwReason reason)
{
    const SwRecord *record = sw_block_peek(front);
    SwFlow *flow = leave_lane(gate, record);

    if (!record->notice) {
        const SwFrame frame = sw_record_frame(record);

        if (flow && !flow->refused)
            refuse_flow(gate, flow, record, reason);
        if (flow)
            sw_flow_events_packet(&gate->events, flow, &frame);
        discard(gate, flow, record, reason);
        sw_control_relieved(&gate->control, gate->now);
    }
    sw_spool_pop(&gate->spool, front);
}

/* Expiry sees only the front of a lane, and a record that was moved is behind younger ones. */
static bool overdue(const SwGate *gate, const SwRecord *record)
{
    return !gate->setup.offline && sw_gate_waited(gate, record->queued_ms) >
                                       SW_MIN(gate->config->max_delay, sw_dropped_age(gate));
}

static bool belongs_in_quarantine(SwGate *gate, SwFlow *flow, const SwRecord *record)
{
    const SwFrame frame = sw_record_frame(record);

    if (record->notice)
        return flow && flow->quarantined;
    return sw_check_quarantine(gate, flow, record, &frame);
}

void sw_dequeue(SwGate *gate, SwBlock *front)
{
    const SwRecord *record = sw_block_peek(front);
    SwFlow *flow = sw_flow_of_record(gate, record);

    /* Diverting here, and never on arrival, keeps order with the flow's records in other lanes. */
    if (sw_is_current(flow, record) && flow->refused && !flow->known)
        sw_dequeue_refused(gate, front, gate->control.pressure_reason);
    else if (flow && (record->flags & SW_RECORD_FOLLOWS) && flow->lead_dropped)
        sw_dequeue_and_discard(gate, front, gate->control.pressure_reason);
    else if (overdue(gate, record) && !sw_ends_something(flow, record) &&
             !sw_completes_datagram(flow, record))
        sw_dequeue_overdue(gate, front);
    else if (front->queue->lane == SW_BAND_QUARANTINE || !belongs_in_quarantine(gate, flow, record))
        sw_dequeue_to_engine(gate, front);
    else if (!sw_dequeue_to_lane(gate, front, SW_BAND_QUARANTINE))
        sw_dequeue_and_discard(gate, front, SW_REASON_SPOOL_FULL);
}
