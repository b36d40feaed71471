/* SPDX-License-Identifier: GPL-2.0-only */
#include "core/gate/standby.h"

#include "core/flow/tcp.h"
#include "core/gate/account.h"

/* So that a load which comes and goes does not have every flow recalled each time. */
#define CALM_BEFORE (2 * SW_SECOND)

/* A class may match only the direction that stays silent after the standby. */
static bool needs_flows(const SwGate *gate)
{
    return gate->config->classes.count > 0 || !gate->idle || gate->backlog.occupied ||
           gate->load.engine_short || gate->tap || gate->shipping ||
           (gate->context && gate->config->disk.context > 0);
}

static void end(SwGate *gate)
{
    SwStandby *standby = &gate->standby;

    if (standby->on && standby->was_used)
        standby->ended = gate->now;
    standby->on = standby->was_used = false;
    standby->not_before = SW_MAX(standby->not_before, gate->now + CALM_BEFORE);
}

void sw_standby_tick(SwGate *gate)
{
    SwStandby *standby = &gate->standby;
    const SwIdleTimeouts *idle = &gate->config->longest_idle;
    const uint64_t losses = gate->counts.discarded.packets + gate->counts.lost.packets;

    /* A cut flow needs the gate's advice at its next packet, for as long as the engine has it. */
    if (losses != standby->losses)
        standby->not_before = gate->now + SW_MAX(idle->tcp, idle->other);
    if (losses != standby->losses || gate->counts.deferred.packets != standby->deferred ||
        needs_flows(gate))
        end(gate);
    else
        standby->on = gate->setup.host.recall && gate->now >= standby->not_before;
    standby->losses = losses;
    standby->deferred = gate->counts.deferred.packets;
}

uint32_t sw_gate_may_skip(const SwGate *gate)
{
    return gate->standby.on && !gate->must_follow ? gate->top_flows.skip : 0;
}

void sw_gate_note_skipped(SwGate *gate, const SwSkipped *skipped)
{
    const SwAmount amount = skipped->amount;

    gate->counts.unparsed += skipped->unparsed;
    if (amount.packets == 0)
        return;
    sw_amount_add(&gate->counts.seen, amount.packets, amount.bytes);
    sw_amount_add(&gate->counts.inspected, amount.packets, amount.bytes);
    sw_amount_add(&gate->interval.admitted, amount.packets, amount.bytes);
    gate->top_flows.skip -= (uint32_t)SW_MIN(amount.packets, gate->top_flows.skip);
    gate->latest_timestamp = skipped->latest_timestamp;
    gate->standby.was_used = true;
}

void sw_gate_count_flow(SwGate *gate)
{
    atomic_fetch_add_explicit(&gate->flows_on_standby, 1, memory_order_relaxed);
}

void sw_gate_end_standby(SwGate *gate)
{
    gate->must_follow = true;
}

static void sample(SwGate *gate, const SwFrame *frame)
{
    SwHeaders headers;

    if (sw_parse(frame, &gate->config->parse, &headers))
        sw_top_flows_sample(&gate->top_flows, &headers,
                            sw_tuple_hash(&gate->labeller.key, &headers.tuple),
                            sw_frame_length(frame));
}

bool sw_standby_admit(SwGate *gate, const SwFrame *frame, bool hurry)
{
    const SwHost *host = &gate->setup.host;
    const SwSkipped one = { { 1, sw_frame_length(frame) },
                            .latest_timestamp = frame->origin.timestamp };
    const bool is_sample = gate->top_flows.skip == 0;

    if (hurry || gate->must_follow || !host->has_room(host->context)) {
        gate->must_follow = false;
        end(gate);
        return false;
    }
    sw_gate_note_skipped(gate, &one);
    if (is_sample)
        sample(gate, frame);
    if (!host->deliver(host->context, frame, &sw_standby_advice)) {
        sw_amount_take(&gate->counts.inspected, 1, one.amount.bytes);
        sw_amount_add(&gate->counts.lost, 1, one.amount.bytes);
        sw_enter_gap_of(gate, NULL, frame, NULL, SW_REASON_ENGINE_FAULT);
    }
    return true;
}

/* Whether a gate that had followed the flow would start another with this packet. */
static bool is_over(const SwGate *gate, const SwRecalled *known, const SwArrival *arrival)
{
    const SwHeaders *headers = &arrival->label->headers;
    const SwIdleTimeouts *idle = &gate->config->idle;
    const bool tcp = headers->tuple.protocol == IPPROTO_TCP;

    return arrival->frame->origin.timestamp >
               known->latest_timestamp + (tcp ? idle->tcp : idle->other) ||
           ((headers->tcp_flags & (SW_TCP_SYN | SW_TCP_ACK)) == SW_TCP_SYN &&
            !known->connection.anchored);
}

static void adopt(SwGate *gate, SwFlow *flow, const SwRecalled *known, SwArrival *arrival)
{
    const SwLabel *label = arrival->label;

    flow->serial = flow->next_serial = 1;
    flow->packets = SW_MAX(known->packets, 1);
    flow->client = known->client & 1;
    flow->spoke = known->spoke & SW_BOTH_SIDES;
    for (unsigned side = 0; side < 2; side++)
        sw_flow_deepen(flow, side, known->sent[side]);
    if (label->headers.tuple.protocol == IPPROTO_TCP)
        sw_tcp_adopt(flow, &known->connection);
    if (known->controls_ftp)
        arrival->control =
            sw_ftp_adopt(gate->labeller.ftp, &gate->labeller.key, &label->headers.tuple,
                         label->hash, arrival->frame->origin.timestamp);
    sw_gate_mark(gate, sw_flow_slot(&gate->table, flow), known->marks);
}

bool sw_standby_recall(SwGate *gate, SwFlow *flow, SwArrival *arrival)
{
    const SwHost *host = &gate->setup.host;
    const SwHeaders *headers = &arrival->label->headers;
    const SwIdleTimeouts *idle = &gate->config->longest_idle;
    const uint32_t slot = sw_flow_slot(&gate->table, flow);
    SwRecalled known;

    if (gate->now - gate->standby.ended >
            (headers->tuple.protocol == IPPROTO_TCP ? idle->tcp : idle->other) ||
        flow->waiting > 0 || !host->recall(host->context, arrival->frame, headers, slot, &known))
        return false;
    flow->known = true;
    if (is_over(gate, &known, arrival))
        return false;
    adopt(gate, flow, &known, arrival);
    return true;
}
