/* SPDX-License-Identifier: GPL-2.0-only */
#include "core/gate/deliver.h"

#include "core/gate/context.h"

bool sw_find_tunnels(SwGate *gate, const SwRecord *record, const SwFrame *frame,
                     SwFlow *flows[SW_MAX_TUNNELS])
{
    bool found = true;

    memset(flows, 0, SW_MAX_TUNNELS * sizeof(SwFlow *));
    if (!(record->flags & SW_RECORD_TUNNELLED))
        return true;

    const SwTunnels tunnels = sw_parse_tunnels(frame, &gate->config->parse);
    for (size_t level = 0; level < SW_MAX_TUNNELS; level++) {
        flows[level] =
            sw_flow_of_tunnel(gate, &tunnels.list[level], sw_flow_of_record(gate, record));
        found &= flows[level] || tunnels.list[level].length == 0;
    }
    return found;
}

static void advise_tunnels(SwFlow *const tunnels[SW_MAX_TUNNELS], SwGate *gate,
                           const SwRecord *record, SwAdvice *advice)
{
    for (size_t level = 0; level < SW_MAX_TUNNELS; level++) {
        SwFlow *flow = tunnels[level];

        if (!flow)
            continue;
        flow->waiting -= (record->flags & SW_RECORD_HOLDS_TUNNELS) && flow->waiting > 0;
        flow->seen_ms = sw_flow_time(gate->now);
        flow->packets++;
        advice->tunnels[level].slot = sw_flow_slot(&gate->table, flow);
        advice->tunnels[level].flags = SW_ADVICE_TUNNEL | (flow->waiting > 0 ? SW_ADVICE_HOLD : 0) |
                                       (flow->known ? 0 : SW_ADVICE_NEW_SLOT);
    }
}

/* A fragment may not reach the tunnel's flow, so its advice cannot be relied on. */
static void settle_tunnel(SwGate *gate, SwFlow *flow, const SwRecord *record, bool delivered)
{
    const bool heard = delivered && !(record->flags & SW_RECORD_FRAGMENT);

    if (heard && !flow->known) {
        flow->known = true;
        sw_notify(gate, flow, (SwNotice){ 0 });
    } else if (!heard && (record->flags & SW_RECORD_HOLDS_TUNNELS) && flow->waiting == 0) {
        sw_notify(gate, flow, (SwNotice){ .flags = SW_NOTICE_RELEASE });
    }
}

void sw_release_tunnels(SwGate *gate, const SwRecord *record, const SwFrame *frame)
{
    SwFlow *tunnels[SW_MAX_TUNNELS];

    if (!(record->flags & SW_RECORD_HOLDS_TUNNELS))
        return;
    sw_find_tunnels(gate, record, frame, tunnels);
    for (size_t level = 0; level < SW_MAX_TUNNELS; level++) {
        if (tunnels[level] && tunnels[level]->waiting > 0 && --tunnels[level]->waiting == 0)
            sw_notify(gate, tunnels[level], (SwNotice){ .flags = SW_NOTICE_RELEASE });
    }
}

static unsigned advise(SwGate *gate, SwFlow *flow, const SwRecord *record)
{
    unsigned flags = (record->flags & SW_RECORD_AFTER_PAUSE ? SW_ADVICE_AFTER_PAUSE : 0) |
                     (record->flags & SW_RECORD_SPARED ? SW_ADVICE_SPARED : 0) |
                     (record->flags & SW_RECORD_STRAY ? SW_ADVICE_STRAY : 0) |
                     (record->flags & SW_RECORD_LAST ? SW_ADVICE_LAST : 0);

    if (flow && !flow->known)
        flags |= SW_ADVICE_NEW_SLOT;
    if (!sw_is_current(flow, record))
        return flags;
    if (flow->promoted)
        flags |= SW_ADVICE_PROMOTED;
    /* The connection that had these ports before may have marked the entry since. */
    if (sw_record_opens(record))
        atomic_store_explicit(sw_slot_marks(&gate->table, record->slot), 0, memory_order_relaxed);
    if (record->serial != flow->next_serial) {
        flags |= SW_ADVICE_AFTER_HOLE;
        /* It was stored before the packets ahead of it were discarded. */
        if ((record->flags & SW_RECORD_CLOSER) && record->payload == 0)
            flags |= SW_ADVICE_SPARED;
        if (!flow->holed && gate->unread_losses > 0)
            sw_enter_loss(
                gate, flow,
                &(SwLoss){ .offset = record->depth, .reason = SW_REASON_DISK_FAULT, .any = true },
                0);
        sw_notify(gate, flow, (SwNotice){ 0 });
        /* Which fragment completes a datagram is not known, so the next packet is told again. */
        if (record->flags & SW_RECORD_FRAGMENT)
            return flags;
    }
    flow->next_serial = (uint16_t)(record->serial + 1);
    return flags;
}

void sw_deliver(SwGate *gate, SwFlow *flow, const SwRecord *record, const SwFrame *frame,
                SwAdvice extra)
{
    const SwHost *host = &gate->setup.host;
    const uint16_t expected = flow ? flow->next_serial : 0;
    SwFlow *tunnels[SW_MAX_TUNNELS];
    SwAdvice advice = extra;

    advice.slot = record->slot;
    advice.cut = record->cut;
    advice.flags |= (uint16_t)advise(gate, flow, record);

    /*
     * A notice ends the hold instead if there are losses to report first, or if the packet may not
     * reach its flow.
     */
    const bool last = flow && (extra.flags & SW_ADVICE_WAITED) && flow->waiting == 0;
    const bool by_notice =
        last && (flow->account != 0 || (record->flags & (SW_RECORD_FRAGMENT | SW_RECORD_RELATED)));
    if (by_notice || (flow && flow->waiting > 0))
        advice.flags |= SW_ADVICE_HOLD;
    sw_find_tunnels(gate, record, frame, tunnels);
    advise_tunnels(tunnels, gate, record, &advice);

    const bool delivered = host->deliver(host->context, frame, &advice);
    sw_amount_add(delivered ? &gate->counts.inspected : &gate->counts.lost, 1, record->length);
    gate->interval.done += sw_work_of_packet(record->length, advice.flags & SW_ADVICE_NEW_SLOT);
    /* The controllers are to know only the speed that suspects leave to the others. */
    if (delivered && !gate->suspects.serving)
        sw_amount_add(&gate->interval.served, 1, record->length);
    for (size_t level = 0; level < SW_MAX_TUNNELS; level++) {
        if (tunnels[level])
            settle_tunnel(gate, tunnels[level], record, delivered);
    }
    if (!delivered)
        sw_enter_gap_of(gate, flow, frame, NULL, SW_REASON_ENGINE_FAULT);
    if (!flow)
        return;
    if (delivered && sw_context_wants(gate, flow, record->depth))
        sw_context_add(gate, flow, record, frame);
    flow->known |= delivered;
    if (!delivered)
        flow->next_serial = expected;
    if (by_notice || (last && !delivered))
        sw_notify(gate, flow, (SwNotice){ .flags = SW_NOTICE_RELEASE });
}
