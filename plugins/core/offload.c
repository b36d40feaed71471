/* SPDX-License-Identifier: GPL-2.0-only */
#include "core/offload.h"

#include "core/handover.h"
#include "core/policy.h"

/* A side's first packet may yet put the flow in another class. */
static uint8_t known_sides(const SwFlow *flow)
{
    return flow->tcp ? flow->anchored : flow->spoke;
}

void sw_offer_offload(SwGate *gate, SwFlow *flow, SwReason reason)
{
    const SwHost *host = &gate->setup.host;

    if (!host->offload || gate->config->dry_run || flow->offloaded || sw_flow_closed(flow) ||
        sw_witness_is_watching(&gate->witness, flow))
        return;

    const SwOffload offload = {
        .flow = { flow->name, sw_flow_slot(&gate->table, flow), flow->generation, reason,
                  known_sides(flow) },
        .next_seq = { flow->next_seq[0], flow->next_seq[1] },
    };
    flow->offloaded = host->offload(host->context, &offload);
}

static SwFlow *flow_of(SwGate *gate, const SwFlowHandle *handle)
{
    if (handle->slot == SW_NO_SLOT)
        return NULL;

    SwFlow *flow = sw_flow_at(&gate->table, handle->slot);
    return flow->name == handle->name && flow->generation == handle->generation ? flow : NULL;
}

bool sw_offload_report(SwGate *gate, const SwFlowHandle *handle, const SwOffloaded *dropped)
{
    const SwAmount amount = dropped->amount;
    SwFlow *flow = flow_of(gate, handle);

    sw_amount_add(&gate->counts.seen, amount.packets, amount.bytes);
    sw_amount_add(&gate->counts.offloaded, amount.packets, amount.bytes);
    sw_enter_loss(gate, flow, flow ? flow->depth : 0, amount, dropped->payload, handle->reason);
    if (!flow || amount.packets == 0)
        return flow != NULL;

    sw_flow_skip(flow, handle->sides, (uint32_t)amount.packets, dropped->payload,
                 dropped->next_seq);
    flow->seen_ms = sw_flow_time(gate->now);
    if (!flow->refused)
        sw_keep_alive(gate, flow, dropped->timestamp);
    /* With a new side, the flow's next packet offloads it anew. */
    if (known_sides(flow) != handle->sides || gate->passing)
        return false;

    /* The controllers must still see this traffic, or they would think that nothing lay beyond. */
    const SwPosition position = { flow->depth, flow->packets, .advances = true };
    return sw_policy_decide(&gate->control, flow, sw_flow_marks(&gate->table, handle->slot),
                            &position, amount)
        .discard;
}

void sw_offload_end(SwGate *gate, const SwFlowHandle *handle)
{
    SwFlow *flow = flow_of(gate, handle);

    if (flow)
        flow->offloaded = false;
}
