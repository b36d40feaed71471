/* SPDX-License-Identifier: GPL-2.0-only */
#include "core/gate/handover.h"

#include "core/gate/account.h"
#include "core/gate/context.h"
#include "core/gate/enqueue.h"

/* For the last ACK of a connection, or a mirror's copy of a datagram. */
#define LINGER        (200 * SW_MS)
#define DISK_PATIENCE SW_SECOND

/*
 * A RST is no end, since the host that it is for may ignore it. Over UDP, only a lone exchange such
 * as DNS's is taken to have ended before its timeout.
 */
static bool has_ended(const SwGate *gate, const SwFlow *flow)
{
    const bool finished = flow->tcp ? flow->finished == SW_BOTH_SIDES
                                    : flow->spoke == SW_BOTH_SIDES && flow->packets == 2;

    return (finished && sw_gate_waited(gate, flow->seen_ms) >= LINGER) ||
           sw_flow_table_is_idle(&gate->table, flow, gate->now);
}

bool sw_handover_suits(const SwGate *gate, const SwFlow *flow, bool at_risk)
{
    const bool pays = flow->next_serial == 0 && flow->depth <= SW_SHORT_FLOW;

    return has_ended(gate, flow) && (pays || at_risk) && flow->queue != 0 &&
           flow->shared_queue == 0 && !flow->ftp && !flow->cut && !flow->holed &&
           !flow->quarantined && !sw_stays_in_memory(gate, flow);
}

static SwStretch stretch_of(const SwRun *run)
{
    return (SwStretch){ run->size, sw_run_amount(run), run->earliest, run->latest };
}

/* False if any is not simply the flow's own packets, or is about to be served. */
static bool sum_runs(const SwBacklog *backlog, const SwFlow *flow, SwStretch *total)
{
    *total = (SwStretch){ .earliest = SW_NEVER };
    for (const SwRun *run = sw_queue_last(backlog, flow->queue); run;
         run = sw_run_before(backlog, run)) {
        const SwStretch part = stretch_of(run);

        if (!run->simple || run->generation != flow->generation ||
            run->records != part.amount.packets || sw_band_is_suspect(run->band) ||
            total->size > SW_MAX_SHIPPED_FLOW)
            return false;
        sw_stretch_add(total, &part);
    }
    return true;
}

/* Until both FINs are acknowledged, a segment that was lost before them may yet come. */
static bool may_go_on(const SwGate *gate, const SwFlow *flow)
{
    unsigned acknowledged = 0;

    for (const SwRun *run = sw_queue_last(&gate->backlog, flow->queue);
         run && acknowledged != SW_BOTH_SIDES; run = sw_run_before(&gate->backlog, run))
        acknowledged |= run->acks_fin;
    return flow->tcp && acknowledged != SW_BOTH_SIDES &&
           !sw_flow_table_is_idle(&gate->table, flow, gate->now);
}

static bool copy_context(SwContextView context, SwDraft *draft)
{
    SwRecord record;

    for (uint32_t left = context.packets, step = 0; left > 0; left--) {
        context.chain = sw_chain_after(context.cells, context.chain, step);
        sw_chain_read(context.cells, &context.chain, &record, sizeof(record));
        step = sw_record_size(&record);

        const SwTime time = record.origin.timestamp;
        uint8_t *room =
            sw_draft_extend(draft, &(SwStretch){ step, { 1, record.length }, time, time });
        if (!room)
            return false;
        sw_chain_read(context.cells, &context.chain, room, step);
    }
    return true;
}

bool sw_handover_begin(SwGate *gate, SwHandover *handover, SwFlow *flow, SwDraft *draft)
{
    const bool seen = flow->next_serial != 0;
    const SwContextView context = seen ? sw_context_of(gate, flow) : (SwContextView){ 0 };
    SwRun *first = sw_queue_first(&gate->backlog, flow->queue);
    SwStretch backlog;

    /* Without its SYN, a connection may be one that the engine has had under an earlier entry. */
    if ((flow->tcp && !seen && !first->has_syn) || !sum_runs(&gate->backlog, flow, &backlog) ||
        may_go_on(gate, flow) ||
        (uint16_t)(context.packets + backlog.amount.packets) != flow->serial ||
        (uint64_t)context.size + backlog.size > SW_MAX_SHIPPED_FLOW)
        return false;
    *handover = (SwHandover){ flow, *flow, backlog, first, gate->now + DISK_PATIENCE };
    sw_draft_begin_flow(draft, &first->hosts, context.packets, &backlog);
    if (!copy_context(context, draft))
        sw_handover_cancel(handover, draft);
    return handover->flow != NULL;
}

void sw_handover_cancel(SwHandover *handover, SwDraft *draft)
{
    if (handover->flow)
        sw_draft_cancel_flow(draft);
    handover->flow = NULL;
}

/* The engine ends its part of the flow now, as it would at the end of the context. */
static void remove_flow(SwGate *gate, SwFlow *flow)
{
    const bool seen = flow->next_serial != 0;

    for (SwRun *run; (run = sw_queue_first(&gate->backlog, flow->queue));) {
        const SwLoss loss = sw_loss_of_run(run, SW_REASON_SHIPPED);

        if (seen)
            sw_enter_loss(gate, flow, &loss, run->latest);
        sw_run_remove(&gate->backlog, run);
    }
    flow->waiting = 0;
    sw_notify(gate, flow, (SwNotice){ .flags = SW_NOTICE_RELEASE | (seen ? SW_NOTICE_END : 0) });
    sw_context_forget(gate, flow);
    gate->counts.shipped.flows++;
    gate->counts.shipped.flows_with_context += seen;
}

static bool is_unchanged(const SwHandover *handover)
{
    const SwFlow *now = handover->flow;
    const SwFlow *then = &handover->as_found;

    return now->generation == then->generation && now->serial == then->serial &&
           now->next_serial == then->next_serial && now->waiting == then->waiting && !now->cut &&
           now->shared_queue == 0;
}

static bool copy_run(SwBacklog *backlog, const SwRun *run, SwDraft *draft)
{
    const SwStretch records = stretch_of(run);
    uint8_t *room = sw_draft_extend(draft, &records);

    if (room && run->block)
        memcpy(room, run->block->data + run->offset, run->size);
    else if (room)
        sw_chain_read(&backlog->cells, &run->chain, room, run->size);
    return room != NULL;
}

SwHandoverState sw_handover_advance(SwGate *gate, SwHandover *handover, SwDraft *draft)
{
    SwBacklog *backlog = &gate->backlog;
    bool going = is_unchanged(handover) && gate->now < handover->give_up_at;

    for (SwRun *run; going && (run = handover->next); handover->next = sw_run_after(backlog, run)) {
        const SwRunState state = sw_run_fetch(backlog, run);

        if (state == SW_RUN_AWAY && !backlog->stalled)
            return SW_HANDOVER_WAITS;
        going = state == SW_RUN_READY && copy_run(backlog, run, draft);
    }
    if (!going) {
        sw_handover_cancel(handover, draft);
        return SW_HANDOVER_CANCELLED;
    }
    sw_draft_end_flow(draft, &handover->backlog);
    sw_amount_add(&gate->counts.shipped.amount, handover->backlog.amount.packets,
                  handover->backlog.amount.bytes);
    remove_flow(gate, handover->flow);
    handover->flow = NULL;
    return SW_HANDOVER_DONE;
}
