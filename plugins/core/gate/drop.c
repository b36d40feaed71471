/* SPDX-License-Identifier: GPL-2.0-only */
#include "core/gate/drop.h"

#include "core/gate/executor.h"
#include "core/gate/kernel_drop.h"

#include <string.h>

/* `headers` is NULL if the frame does not show its flow. */
static void refuse(SwGate *gate, SwFlow *flow, const SwFrame *frame, const SwHeaders *headers,
                   SwReason reason)
{
    const SwTime timestamp = frame->origin.timestamp;

    sw_enter_gap(gate, &(SwGap){ headers ? sw_hosts_of(&headers->tuple, flow->client)
                                         : (SwHosts){ .ip_version = 0 },
                                 (uint8_t)reason, .refused = 1, .start = timestamp, timestamp });
    if (headers)
        sw_flow_events_refusal(&gate->events, flow, frame, headers, reason, gate->now);
    gate->counts.flows_cut -= flow->cut != 0;
    gate->counts.flows_refused++;
    flow->cut = SW_BOTH_SIDES;
    flow->refused = true;
    flow->refusal = reason & 7;
}

/* What is still to come would follow a hole, and is worth less for it. */
static void cut(SwGate *gate, SwFlow *flow, unsigned sides)
{
    gate->counts.flows_cut += !flow->cut;
    flow->cut |= sides & SW_BOTH_SIDES;
}

static void announce_cut(SwGate *gate, SwFlow *flow, SwTime timestamp, bool at_once)
{
    flow->flushed = true;
    flow->unacked = flow->unread = 0;
    gate->executor->announce_cut(gate, flow, timestamp, at_once);
}

void sw_announce_new_cut(SwGate *gate, SwFlow *flow, unsigned before, SwTime timestamp,
                         bool at_once)
{
    if (flow->tcp && flow->cut && (!flow->flushed || flow->cut != before))
        announce_cut(gate, flow, timestamp, at_once);
}

void sw_drop_arrival(SwGate *gate, const SwArrival *arrival, const SwVerdict *verdict)
{
    SwFlow *flow = sw_is_current(arrival->flow, &arrival->record) ? arrival->flow : NULL;
    const SwHeaders *headers = &arrival->label->headers;
    const unsigned before = flow ? flow->cut : 0;
    SwRecord record = arrival->record;

    if (flow && !flow->cut && sw_flow_is_new(flow))
        refuse(gate, flow, arrival->frame, headers, verdict->reason);
    if (arrival->bystander) {
        record.generation = arrival->bystander->generation;
        record.depth = arrival->bystander->depth;
    }
    sw_account_drop(gate, arrival->flow ? arrival->flow : arrival->bystander, &record,
                    arrival->frame, headers, verdict->reason);
    if (!flow)
        return;
    cut(gate, flow, verdict->sides);
    if (flow->refused)
        sw_flow_events_packet(&gate->events, flow, arrival->frame);
    else
        sw_announce_new_cut(gate, flow, before, record.origin.timestamp, !arrival->hurry);
    sw_offer_offload(gate, flow, arrival->frame, headers, flow->cut != before, verdict->reason);
}

SwFlow *sw_leave_flow(SwGate *gate, const SwRecord *record)
{
    SwFlow *flow = sw_flow_of_record(gate, record);

    if (!flow) {
        gate->untracked_waiting[record->home]--;
        return NULL;
    }
    flow->waiting--;
    if (!record->notice && !(record->flags & SW_RECORD_FOLLOWS))
        flow->lead_dropped = false;
    return flow;
}

static void end_wait(SwGate *gate, SwFlow *flow, SwTime timestamp, bool in_notice)
{
    if (!flow || flow->waiting > 0)
        return;
    if (flow->tcp && flow->known && !in_notice)
        announce_cut(gate, flow, timestamp, false);
    else
        sw_notify(gate, flow, (SwNotice){ .flags = SW_NOTICE_RELEASE });
}

void sw_drop_stored(SwGate *gate, const SwRecord *record, SwReason reason, bool whole)
{
    SwFlow *flow = sw_leave_flow(gate, record);
    const SwFrame frame = sw_record_frame(record);
    SwHeaders headers;

    if (!record->notice && sw_is_current(flow, record)) {
        if (whole && !flow->known && !flow->refused)
            refuse(gate, flow, &frame,
                   sw_parse(&frame, &gate->config->parse, &headers) ? &headers : NULL, reason);
        if (flow->refused)
            sw_flow_events_packet(&gate->events, flow, &frame);
        cut(gate, flow, record->payload > 0 || !flow->cut ? 1U << record->side : 0);
        flow->lead_dropped |= (record->flags & SW_RECORD_FRAGMENT) != 0;
    }
    if (!record->notice) {
        sw_account_drop(gate, flow, record, &frame, NULL, reason);
        sw_release_tunnels(gate, record, &frame);
        sw_control_note_drop(&gate->control, reason, gate->now);
    }
    end_wait(gate, flow, record->origin.timestamp, record->notice);
}

void sw_drop_unread(SwGate *gate, SwRun *run, SwReason reason)
{
    const SwRun gone = *run;
    const SwAmount amount = sw_run_amount(run);

    sw_run_remove(&gate->backlog, run);
    if (reason == SW_REASON_DISK_FAULT) {
        sw_amount_add(&gate->counts.lost, amount.packets, amount.bytes);
    } else {
        sw_count_discards(gate, amount, reason);
        sw_control_note_drop(&gate->control, reason, gate->now);
    }
    sw_report_run(gate, &gone, reason);
    if (!gone.simple) {
        gate->unread_losses++;
        return;
    }

    SwFlow *flow = sw_flow_at(&gate->table, gone.slot);
    flow->waiting -= gone.records;
    if (amount.packets > 0 && reason != SW_REASON_DISK_FAULT && flow->generation == gone.generation)
        cut(gate, flow, gone.bytes[1] > gone.bytes[0] ? 2 : 1);
    end_wait(gate, flow, gone.latest, amount.packets == 0);
}

/* The sweep reads the whole table, a few milliseconds, and runs only after a fault of the disk's.
 */
void sw_settle_losses(SwGate *gate)
{
    const uint32_t capacity = sw_flow_table_capacity(&gate->table);

    if (gate->losses_settled == gate->unread_losses || gate->backlog.occupied != 0)
        return;
    gate->losses_settled = gate->unread_losses;
    memset(gate->untracked_waiting, 0, sizeof(gate->untracked_waiting));
    for (uint32_t slot = 0; slot < capacity; slot++) {
        SwFlow *flow = sw_flow_at(&gate->table, slot);

        if (flow->waiting == 0)
            continue;
        flow->waiting = 0;
        sw_notify(gate, flow, (SwNotice){ .flags = SW_NOTICE_RELEASE });
    }
}
