/* SPDX-License-Identifier: GPL-2.0-only */
#include "core/handover.h"

/* A flow that is still one-sided after this many packets is classed by that side alone. */
#define UNANSWERED_PACKETS 16
/* Well within the engine's shortest timeout, which is a second. */
#define REMINDER_MS 250

void sw_notify(SwGate *gate, SwFlow *flow, SwNotice notice)
{
    if (!flow->known)
        return;
    if (flow->ledger != 0 && !flow->ledger_sent && flow->next_serial != 0) {
        notice.ledger = sw_ledger_share(&gate->ledgers.entries[flow->ledger]);
        flow->ledger_sent = true;
    }
    notice.slot = sw_flow_slot(&gate->table, flow);
    if (notice.flags != 0 || notice.ledger)
        gate->setup.host.notify(gate->setup.host.context, &notice);
}

static unsigned advise(SwGate *gate, SwFlow *flow, const SwRecord *record)
{
    unsigned flags = (record->flags & SW_RECORD_AFTER_PAUSE ? SW_ADVICE_AFTER_PAUSE : 0) |
                     (record->flags & SW_RECORD_SPARED ? SW_ADVICE_SPARED : 0) |
                     (record->flags & SW_RECORD_STRAY ? SW_ADVICE_STRAY : 0) |
                     (record->flags & SW_RECORD_LAST ? SW_ADVICE_LAST : 0);

    if (flow && flow->waiting > 0)
        flags |= SW_ADVICE_HOLD;
    if (flow && !flow->known)
        flags |= SW_ADVICE_NEW_SLOT;
    if (!sw_is_current(flow, record))
        return flags;
    if (record->serial != flow->next_serial) {
        flags |= SW_ADVICE_AFTER_HOLE;
        /* Every other hole opened a ledger as it was made. */
        if (flow->ledger == 0 && gate->spool.losses > 0)
            flow->ledger = sw_ledger_open(&gate->ledgers, record->depth, SW_REASON_DISK_FAULT);
        /* Which fragment completes a datagram is not known, so the next packet is told again. */
        if (record->flags & SW_RECORD_FRAGMENT)
            return flags;
    }
    flow->next_serial = (uint16_t)(record->serial + 1);
    return flags;
}

void sw_hand_over(SwGate *gate, SwFlow *flow, const SwRecord *record, const SwFrame *frame,
                  SwAdvice extra)
{
    const SwHost *host = &gate->setup.host;
    SwAdvice advice = extra;
    const uint16_t expected = flow ? flow->next_serial : 0;

    advice.slot = record->slot;
    advice.flags |= (uint16_t)advise(gate, flow, record);
    if (!host->deliver(host->context, frame, &advice)) {
        sw_amount_add(&gate->counts.lost, 1, record->length);
        if (!flow)
            return;
        /* The engine has a hole here, and has missed the advice that would have ended a hold. */
        flow->next_serial = expected;
        if ((advice.flags & SW_ADVICE_WAITED) && flow->waiting == 0)
            sw_notify(gate, flow, (SwNotice){ .flags = SW_NOTICE_RELEASE });
        return;
    }
    sw_amount_add(&gate->counts.inspected, 1, record->length);
    sw_amount_add(&gate->interval.served, 1, record->length);
    if (!flow)
        return;
    flow->known = true;
    if ((record->flags & SW_RECORD_FRAGMENT) && (advice.flags & SW_ADVICE_WAITED) && !flow->waiting)
        sw_notify(gate, flow, (SwNotice){ .flags = SW_NOTICE_RELEASE });
    else if (flow->ledger != 0 && !flow->ledger_sent)
        sw_notify(gate, flow, (SwNotice){ 0 });
}

/* While it is not known whether a packet is of a class that is kept off disks, it is kept off. */
static bool stays_in_memory(const SwGate *gate, const SwFlow *flow)
{
    if (flow && (flow->memory_only || flow->spoke == 3 || flow->packets > UNANSWERED_PACKETS))
        return flow->memory_only;
    return sw_classes_any_memory_only(&gate->config->classes);
}

bool sw_enqueue(SwGate *gate, SwFlow *flow, SwLane lane, const SwRecord *record,
                const SwFrame *frame)
{
    if (!sw_spool_push(&gate->spool, lane, stays_in_memory(gate, flow), record, frame))
        return false;
    if (flow)
        flow->waiting++;
    return true;
}

void sw_enter_loss(SwGate *gate, SwFlow *flow, uint64_t depth, SwAmount amount, uint64_t payload,
                   SwReason reason)
{
    sw_amount_add(gate->config->dry_run ? &gate->counts.would_discard : &gate->counts.discarded,
                  amount.packets, amount.bytes);
    gate->counts.discarded_for[reason] += amount.packets;
    if (!flow)
        return;
    if (flow->ledger == 0)
        flow->ledger = sw_ledger_open(&gate->ledgers, depth, reason);
    if (flow->ledger != 0)
        sw_ledger_enter(&gate->ledgers.entries[flow->ledger], amount, payload);
}

void sw_write_off(SwGate *gate, SwFlow *flow, const SwRecord *record, SwReason reason)
{
    sw_enter_loss(gate, sw_is_current(flow, record) ? flow : NULL, record->depth,
                  (SwAmount){ 1, record->length }, record->payload, reason);
}

void sw_keep_alive(SwGate *gate, SwFlow *flow, SwTime timestamp)
{
    SwLedger *ledger = &gate->ledgers.entries[flow->ledger];

    if (flow->ledger != 0 && flow->seen_ms - ledger->reminded_ms < REMINDER_MS)
        return;
    ledger->reminded_ms = flow->seen_ms;
    sw_notify(gate, flow, (SwNotice){ .flags = SW_NOTICE_ALIVE, .timestamp = timestamp });
}

bool sw_check_quarantine(SwGate *gate, SwFlow *flow, const SwRecord *record, const SwFrame *frame)
{
    SwHeaders headers;

    if (!flow || (gate->passing && !flow->quarantined))
        return false;
    if (flow->quarantined)
        return true;

    const bool costly = sw_flow_marks(&gate->table, record->slot) & SW_MARK_COSTLY;
    /* Up to its first payload, a flow may yet turn out to come from a suspect. */
    const bool fresh = record->depth == 0 && sw_suspects_any(gate->setup.suspects, gate->now);
    if (!(costly || fresh) || !sw_parse(frame, &gate->config->parse, &headers))
        return false;
    if (!costly && (gate->config->classes.list[flow->traffic_class].priority == SW_PRIORITY_HIGH ||
                    !sw_suspects_include(gate->setup.suspects, headers.tuple.address[flow->client],
                                         gate->now)))
        return false;

    SwFlowEvent event = {
        .kind = costly ? SW_EVENT_COSTLY_FLOW : SW_EVENT_COSTLY_SOURCE,
        .tuple = headers.tuple,
        .client = flow->client,
        .start = frame->origin.timestamp,
    };
    flow->quarantined = true;
    gate->counts.flows_quarantined++;
    sw_witness_quarantined(&gate->witness, &event, gate->now);
    return true;
}
