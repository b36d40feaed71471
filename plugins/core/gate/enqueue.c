/* SPDX-License-Identifier: GPL-2.0-only */
#include "core/gate/enqueue.h"

#include "core/gate/context.h"
#include "core/gate/quarantine.h"

/* A flow that is still one-sided after this many packets is classed by that side alone. */
#define UNANSWERED_PACKETS 16

#define AHEAD_OF_ARRIVALS                                                                          \
    (1U << SW_BAND_URGENT | 1U << SW_BAND_SUSPECT | 1U << SW_BAND_LATE_SUSPECT)

static uint8_t queue_by_hash(uint64_t hash)
{
    return (uint8_t)(SW_ARRIVAL_QUEUES + sw_hash_index(hash, SW_SHARED_QUEUES - SW_ARRIVAL_QUEUES));
}

/* While one waits for a stalled disk, flows that have nothing in it go on in the next. */
static uint8_t arrival_queue(SwGate *gate)
{
    if (gate->arrival_queue == 0 ||
        sw_queue_is_stalled(gate, gate->shared_queues[gate->arrival_queue]))
        gate->arrival_queue = gate->arrival_queue % (SW_ARRIVAL_QUEUES - 1) + 1;
    return gate->arrival_queue;
}

static SwPlacement place_alone(SwGate *gate, const SwLabel *label, SwBand band)
{
    if (!gate->by_flow)
        return (SwPlacement){ &gate->shared_queues[arrival_queue(gate)], .band = SW_BAND_URGENT };
    if (label->parsed)
        return (SwPlacement){ &gate->shared_queues[queue_by_hash(label->hash)], .band = band };
    if (label->datagram || label->related != 0)
        return (SwPlacement){ &gate->loose_queue, .band = SW_BAND_URGENT };
    return (SwPlacement){ &gate->junk_queue, .band = band };
}

/* 0 if the flow can have its own. */
static uint8_t queue_to_share(SwGate *gate, const SwArrival *arrival, SwBand band)
{
    const SwFlow *flow = arrival->flow;

    if (flow->quarantined)
        return 0;
    if (!gate->by_flow)
        return band == SW_BAND_SURPLUS && gate->load.engine_short ? 0 : arrival_queue(gate);
    if (arrival->control != 0)
        return queue_by_hash(arrival->control);

    /* Its earlier packets may have found no entry. */
    const uint8_t untracked = queue_by_hash(arrival->label->hash);
    if (!flow->known && flow->waiting == 0 && gate->untracked_waiting[untracked] > 0)
        return untracked;
    return band != SW_BAND_SURPLUS && !flow->promoted && sw_backlog_needs_long_runs(&gate->backlog)
               ? arrival_queue(gate)
               : 0;
}

/* In a shared queue, one flow's band would be that of all that follow it. */
static SwPlacement place_in_flow(SwGate *gate, SwFlow *flow, SwBand band)
{
    if (flow->quarantined)
        band = SW_BAND_QUARANTINE;
    if (flow->shared_queue != 0 && (flow->shared_queue < SW_ARRIVAL_QUEUES || flow->quarantined))
        band = SW_BAND_URGENT;
    return (SwPlacement){ sw_queue_of(gate, flow), .band = band };
}

static SwPlacement place(SwGate *gate, const SwArrival *arrival, SwBand band)
{
    SwFlow *flow = arrival->flow;

    if (!flow)
        return place_alone(gate, arrival->label, band);
    if (flow->waiting == 0 || flow->shared_queue == 0) {
        flow->shared_queue = queue_to_share(gate, arrival, band);
        if (flow->shared_queue != 0)
            sw_queue_splice(&gate->backlog, &flow->queue, sw_queue_of(gate, flow));
    }
    return place_in_flow(gate, flow, band);
}

bool sw_stays_in_memory(const SwGate *gate, const SwFlow *flow)
{
    if (flow && (flow->memory_only || flow->classed == SW_BOTH_SIDES ||
                 (flow->classed == flow->spoke && flow->packets > UNANSWERED_PACKETS)))
        return flow->memory_only;
    return sw_classes_any_memory_only(&gate->config->classes);
}

/* The lesser port stands for the server's. Above the well-known ones, few have rules of their own.
 */
static uint8_t service_of(const SwTuple *tuple)
{
    const unsigned port = SW_MIN(tuple->port[0], tuple->port[1]);

    return (uint8_t)(tuple->protocol * 41U + (port < IPPORT_RESERVED ? port : 0));
}

static bool overtakes_nothing(const SwGate *gate, const SwFlow *flow, SwPlacement to)
{
    return !(flow && flow->waiting > 0) && (*to.queue == 0 || !gate->by_flow);
}

static bool may_go_now(const SwGate *gate, const SwFlow *flow, SwPlacement to, bool hurry)
{
    const SwHost *host = &gate->setup.host;

    if (!gate->control.passing && (hurry || (gate->backlog.occupied & AHEAD_OF_ARRIVALS) ||
                                   gate->config->forced_defer == SW_DEFER_ALL))
        return false;
    return to.band == SW_BAND_URGENT && overtakes_nothing(gate, flow, to) &&
           host->has_room(host->context);
}

/* The engine holds every flow that it has a part of, and for which something waits. */
static void count_waiting(SwGate *gate, SwFlow *flow)
{
    if (!flow || flow->waiting++ > 0)
        return;
    sw_notify(gate, flow, (SwNotice){ .flags = SW_NOTICE_HOLD });
    if (gate->context && flow->known)
        sw_context_note_wait(gate, flow);
}

static bool push(SwGate *gate, SwFlow *flow, SwPlacement to, SwRecord record, const SwFrame *frame)
{
    SwFlow *tunnels[SW_MAX_TUNNELS];

    if (sw_find_tunnels(gate, &record, frame, tunnels) && (tunnels[0] || tunnels[1]))
        record.flags |= SW_RECORD_HOLDS_TUNNELS;
    to.memory_only = sw_stays_in_memory(gate, flow);
    if (!sw_backlog_push(&gate->backlog, to, &record, frame, sw_flow_time(gate->now)))
        return false;
    count_waiting(gate, flow);
    for (size_t level = 0; (record.flags & SW_RECORD_HOLDS_TUNNELS) && level < SW_MAX_TUNNELS;
         level++)
        count_waiting(gate, tunnels[level]);
    return true;
}

bool sw_enqueue(SwGate *gate, const SwArrival *arrival, SwBand band)
{
    const SwLabel *label = arrival->label;
    SwFlow *flow = arrival->flow;
    SwRecord record = arrival->record;
    SwPlacement to = place(gate, arrival, band);

    if (may_go_now(gate, flow, to, arrival->hurry) &&
        !sw_check_quarantine(gate, flow, &record, arrival->frame)) {
        sw_amount_add(&gate->interval.admitted, 1, record.length);
        sw_deliver(gate, flow, &record, arrival->frame,
                   (SwAdvice){ .flags = gate->control.untimed ? SW_ADVICE_CALM : 0 });
        return true;
    }
    if ((flow && !flow->known) || (record.flags & SW_RECORD_STRAY))
        record.flags |= SW_RECORD_EXPENDABLE;
    to.tuple = &label->headers.tuple;
    to.client = flow && flow->client;
    to.service = service_of(&label->headers.tuple);
    if (!flow)
        record.home = label->parsed ? queue_by_hash(label->hash) : 0;
    if (push(gate, flow, to, record, arrival->frame)) {
        if (!flow)
            gate->untracked_waiting[record.home]++;
        sw_amount_add(&gate->counts.deferred, 1, record.length);
        if (sw_queue_last(&gate->backlog, *to.queue)->band == SW_BAND_URGENT)
            sw_amount_add(&gate->interval.admitted, 1, record.length);
        return true;
    }
    if (sw_record_size(&record) <= SW_MAX_RECORD_SIZE || (flow && flow->waiting > 0))
        return false;
    /* Too large to store, and it overtakes nothing of its own flow. */
    sw_deliver(gate, flow, &record, arrival->frame, (SwAdvice){ 0 });
    return true;
}

void sw_enqueue_cut(SwGate *gate, SwFlow *flow, SwTime timestamp, bool at_once)
{
    const SwRecord notice = {
        .origin.timestamp = timestamp,
        .depth = flow->depth,
        .cut = flow->cut,
        .queued_ms = sw_flow_time(gate->now),
        .slot = sw_flow_slot(&gate->table, flow),
        .payload = SW_NOTICE_CUT,
        .generation = flow->generation,
        .notice = true,
    };

    /* The other connection of an FTP session may have packets waiting. */
    if (flow->waiting == 0 && !flow->ftp)
        flow->shared_queue = 0;

    SwPlacement to = place_in_flow(gate, flow, SW_BAND_URGENT);
    at_once = at_once && may_go_now(gate, flow, to, false);
    if (*to.queue == 0)
        to.band = SW_BAND_OVERDUE;
    else if (sw_band_is_suspect(sw_queue_last(&gate->backlog, *to.queue)->band))
        to.band = SW_BAND_SUSPECT; /* the flush may be what inspects the hit */
    if ((at_once || !push(gate, flow, to, notice, NULL)) && flow->waiting == 0)
        sw_notify(gate, flow, (SwNotice){ SW_NOTICE_CUT | SW_NOTICE_RELEASE, .cut = flow->cut });
}
