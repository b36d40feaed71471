/* SPDX-License-Identifier: GPL-2.0-only */
#include "core/gate/offload.h"

#include "core/gate/kernel_drop.h"
#include "core/policy/policy.h"

static SwFlowHandle handle_of(const SwGate *gate, const SwFlow *flow)
{
    return flow ? (SwFlowHandle){ flow->name, sw_flow_slot(&gate->table, flow), flow->generation }
                : (SwFlowHandle){ .slot = SW_NO_SLOT };
}

static SwFlow *flow_of(SwGate *gate, const SwFlowHandle *handle)
{
    if (handle->slot == SW_NO_SLOT)
        return NULL;

    SwFlow *flow = sw_flow_at(&gate->table, handle->slot);
    return flow->name == handle->name && flow->generation == handle->generation ? flow : NULL;
}

/* A side's first packet may yet put the flow in another class. */
static unsigned known_sides(const SwFlow *flow)
{
    return flow->tcp ? flow->anchored : flow->spoke;
}

static SwOffloadPath path_of(SwGate *gate, const SwFlow *flow, const SwFrame *frame)
{
    const SwTunnels tunnels = sw_parse_tunnels(frame, &gate->config->parse);

    return (SwOffloadPath){
        .tunnel = handle_of(gate, sw_flow_of_tunnel(gate, &tunnels.list[0], flow)),
        .tunnel_side = tunnels.list[0].sender,
        .overhead = (uint16_t)(sw_frame_length(frame) - tunnels.inner_length),
    };
}

/* What the host discards, triage cannot scan and the archive cannot keep. */
static bool is_of_interest(const SwGate *gate, const SwFlow *flow)
{
    return (gate->tap && !flow->memory_only) || flow->promoted ||
           (gate->control.now.triage && sw_triage_wants(&gate->triage, flow));
}

void sw_offer_offload(SwGate *gate, SwFlow *flow, const SwFrame *frame, const SwHeaders *headers,
                      bool newly_cut, SwReason reason)
{
    const SwHost *host = &gate->setup.host;
    /* In a tunnel, each side may come its own way. */
    const unsigned sides = headers->tunnelled ? 1U << headers->sender : known_sides(flow);

    if (!host->offload || !(sides & ~flow->offloaded || newly_cut) || sw_flow_closed(flow) ||
        is_of_interest(gate, flow) || sw_flow_events_is_watching(&gate->events, flow))
        return;

    SwOffload offload = {
        .flow = handle_of(gate, flow),
        .reason = (uint8_t)reason,
        .sides = (uint8_t)sides,
        .cut = (uint8_t)(sides & flow->cut),
        .paths = { { .tunnel.slot = SW_NO_SLOT }, { .tunnel.slot = SW_NO_SLOT } },
        .next_seq = { flow->next_seq[0], flow->next_seq[1] },
    };
    if (headers->tunnelled)
        offload.paths[headers->sender] = path_of(gate, flow, frame);
    if (host->offload(host->context, &offload))
        flow->offloaded |= sides & SW_BOTH_SIDES;
}

static void enter_losses(SwGate *gate, SwFlow *flow, const SwOffload *offload, unsigned side,
                         const SwOffloaded *dropped)
{
    const SwOffloadedSide *part = &dropped->sides[side];
    const SwOffloadPath *path = &offload->paths[side];
    SwFlow *tunnel = flow_of(gate, &path->tunnel);
    SwLoss outer = { .reason = offload->reason, .any = true };
    SwLoss inner = outer;

    outer.sent[path->tunnel_side] = inner.sent[side] = part->amount;
    if (tunnel) {
        tunnel->seen_ms = sw_flow_time(gate->now);
        sw_enter_loss(gate, tunnel, &outer, dropped->timestamp);
    }
    if (!flow)
        return;
    inner.sent[side].bytes -= SW_MIN(part->amount.packets * path->overhead, part->amount.bytes);
    inner.payload = part->payload;
    inner.offset = flow->depth;
    if (flow->known || !flow->refused)
        sw_enter_loss(gate, flow, &inner, dropped->timestamp);
    sw_flow_skip(flow, side, (uint32_t)part->amount.packets, part->payload, part->next_seq);
    flow->seen_ms = sw_flow_time(gate->now);
}

/* The controllers must still see this traffic, or they would think that nothing lay beyond. */
static bool stays_cut(SwGate *gate, SwFlow *flow, unsigned side, const SwOffloadedSide *part)
{
    const SwPosition position = sw_flow_position(flow, side, flow->cut >> side & 1);
    const SwCase packet = sw_gate_case(gate, flow, &position);
    SwFlow released = *flow;
    SwCase next = packet;

    sw_control_observe(&gate->control, &packet, part->amount, true);
    released.offloaded = 0;
    next.flow = &released;
    return sw_policy_decide(&gate->control, &next).discard;
}

bool sw_offload_report(SwGate *gate, const SwOffload *offload, const SwOffloaded *dropped)
{
    SwFlow *flow = flow_of(gate, &offload->flow);
    bool wanted = flow && !gate->control.passing && (flow->cut & offload->sides) == offload->cut;

    for (unsigned side = 0; side < 2; side++) {
        const SwAmount amount = dropped->sides[side].amount;

        if (amount.packets == 0)
            continue;
        sw_amount_add(&gate->counts.seen, amount.packets, amount.bytes);
        sw_amount_add(&gate->counts.offloaded, amount.packets, amount.bytes);
        sw_count_discards(gate, amount, offload->reason);
        sw_enter_gap(gate,
                     &(SwGap){ sw_hosts_of(&dropped->tuple, flow && flow->client), offload->reason,
                               .amount = amount, dropped->timestamp, dropped->timestamp });
        gate->counts.archive.withheld += gate->tap ? amount.packets : 0;
        enter_losses(gate, flow, offload, side, dropped);
        wanted = wanted && stays_cut(gate, flow, side, &dropped->sides[side]);
    }
    /* The side that is not cut has sent data, and its ACK may be among these. */
    if (flow && flow->tcp && !flow->refused && !flow->flushed && flow->waiting == 0) {
        flow->flushed = true;
        sw_notify(gate, flow, (SwNotice){ SW_NOTICE_CUT, .cut = flow->cut });
    }
    return wanted;
}

void sw_offload_end(SwGate *gate, const SwFlowHandle *handle)
{
    SwFlow *flow = flow_of(gate, handle);

    if (flow)
        flow->offloaded = 0;
}
