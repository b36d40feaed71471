/* SPDX-License-Identifier: GPL-2.0-only */
/* The gate's first half: find the packet's flow, ask the policy, and act on the verdict. */
#include "core/flow/tcp.h"
#include "core/gate/deliver.h"
#include "core/policy/head.h"
#include "core/policy/policy.h"

#include <netinet/in.h>

/* The engine's timeouts are whole seconds; this leaves it some margin. */
#define PAUSE_MS 500
/* In a dry run, an alert that would have waited longer than this counts as late. */
#define LATE_SECONDS 1.0

/* What a later fragment does not inherit from the piece that led its datagram. */
#define OWN_FLAGS (SW_RECORD_TUNNELLED | SW_RECORD_RELATED)

#define SYN_ACK (SW_TCP_SYN | SW_TCP_ACK)

typedef struct {
    const SwFrame *frame;
    const SwHeaders *headers;
    SwFtpOrder *ftp; /* or NULL */
    SwRecord record;
    SwFlow *flow;
    SwFlow *bystander; /* a flow that the engine counts the packet to, but that it does not cut */
    bool extends;      /* see SwPosition */
    bool hurry;
} Arrival;

static SwFlow *find_flow(SwGate *gate, Arrival *arrival, uint64_t hash)
{
    SwFlowTable *table = &gate->table;
    SwFlow *flow = sw_flow_table_find(table, hash);

    if (flow) {
        if (sw_flow_time(gate->now) - flow->seen_ms >= PAUSE_MS)
            arrival->record.flags |= SW_RECORD_AFTER_PAUSE;
        if (!sw_flow_table_is_idle(table, flow, gate->now) &&
            !(flow->tcp && sw_tcp_is_succeeded_by(flow, arrival->headers)))
            return flow;
    } else {
        flow = sw_flow_table_victim(table, hash, gate->now);
        if (!flow)
            return NULL;
        gate->counts.flows_evicted += flow->packets > 0 && !flow->tunnel && !sw_flow_closed(flow) &&
                                      !sw_flow_table_is_idle(table, flow, gate->now);
    }
    sw_start_flow(gate, flow, hash);
    /* A connection on reused ports is first believed at the server's answer. */
    flow->client = arrival->headers->sender ^ ((arrival->headers->tcp_flags & SYN_ACK) == SYN_ACK);
    gate->counts.flows++;
    return flow;
}

/* An expression may fit only one direction, so each side's first packet is tried. */
static void classify(const SwGate *gate, const Arrival *arrival)
{
    const SwClasses *classes = &gate->config->classes;
    SwFlow *flow = arrival->flow;

    if (classes->count == 0 || (flow->spoke >> arrival->headers->sender & 1))
        return;
    unsigned match = sw_classes_match(classes, arrival->frame, arrival->headers);
    if (match != 0 && (flow->traffic_class == 0 || match < flow->traffic_class))
        flow->traffic_class = match & SW_MAX_CLASSES;
    flow->memory_only |= classes->list[match].memory_only;
}

static SwVerdict weigh(SwGate *gate, Arrival *arrival, const SwPosition *position)
{
    SwFlow *flow = arrival->flow;
    SwRecord *record = &arrival->record;

    flow->seen_ms = record->queued_ms;
    record->slot = sw_flow_slot(&gate->table, flow);
    record->generation = flow->generation;
    record->serial = (uint16_t)(flow->serial - 1);
    record->depth = position->depth & SW_MAX_DEPTH;
    return sw_policy_decide(&gate->control, flow, sw_flow_marks(&gate->table, record->slot),
                            position, (SwAmount){ 1, record->length });
}

static SwVerdict judge_flow(SwGate *gate, Arrival *arrival)
{
    SwFlow *flow = arrival->flow;

    classify(gate, arrival);
    const SwPosition position = sw_flow_advance(flow, arrival->headers);
    arrival->extends = position.extends;
    flow->lead_dropped &= flow->waiting > 0;
    if (position.stray)
        arrival->record.flags |= SW_RECORD_STRAY;
    if (position.control && !(arrival->headers->tcp_flags & SW_TCP_SYN))
        arrival->record.flags |= SW_RECORD_CLOSER;

    /* Junk goes as if it had never come, so that it cuts nothing of the real connection. */
    if (position.stray && !position.control && !flow->cut && !gate->passing &&
        sw_policy_decide_junk(&gate->control).discard) {
        flow->serial--;
        arrival->bystander = flow;
        arrival->flow = NULL;
        return sw_policy_decide_junk(&gate->control);
    }

    SwVerdict verdict = weigh(gate, arrival, &position);
    if (flow->offloaded && !verdict.discard && verdict.sides != 0)
        return (SwVerdict){ .discard = true, .reason = SW_REASON_OVERLOAD };
    if (gate->passing && !flow->offloaded && !verdict.spared)
        return (SwVerdict){ .sides = flow->cut };
    /* `debug.defer` ends a head just where it is told to. */
    if (!verdict.discard && flow->tcp && sw_head_runs_over(flow, &position, &verdict) &&
        gate->config->forced_defer == SW_DEFER_NONE)
        return (SwVerdict){ .sides = verdict.sides };
    return verdict;
}

/* To the engine it is part of a flow, whose waiting packets it must therefore not overtake. */
static void join_related(SwGate *gate, Arrival *arrival, uint64_t hash)
{
    SwFlow *flow = hash != 0 ? sw_flow_table_find(&gate->table, hash) : NULL;

    if (!flow || flow->waiting == 0)
        return;
    arrival->flow = flow;
    arrival->record.slot = sw_flow_slot(&gate->table, flow);
    arrival->record.generation = flow->generation;
    arrival->record.flags |= SW_RECORD_RELATED;
}

static SwVerdict judge_by_bloom(SwGate *gate, Arrival *arrival, uint64_t hash)
{
    const SwClasses *classes = &gate->config->classes;
    const SwCutoff *cutoff =
        &classes->list[sw_classes_match(classes, arrival->frame, arrival->headers)].cutoff;
    /* A counter holds one unit. The SYN and its answer pass before the counting starts. */
    const bool by_packets = cutoff->packets != SW_NO_LIMIT;
    const uint64_t head = by_packets ? SW_MAX(cutoff->packets, 3) - 2 : cutoff->bytes;

    if (head == SW_NO_LIMIT || gate->passing)
        return (SwVerdict){ 0 };
    switch (sw_bloom_track(&gate->bloom, hash, arrival->headers, head,
                           by_packets ? 1 : arrival->headers->payload, gate->now)) {
    case SW_BLOOM_TAIL:
        return (SwVerdict){ .discard = true, .reason = SW_REASON_CUTOFF };
    case SW_BLOOM_CONTROL:
        return (SwVerdict){ .spared = true };
    case SW_BLOOM_LAST:
        arrival->record.flags |= SW_RECORD_LAST;
        gate->counts.flows_cut++;
        return (SwVerdict){ 0 };
    default:
        return (SwVerdict){ 0 };
    }
}

/* With no entry, each packet is judged as the first of its flow, and by the same luck. */
static SwVerdict judge_untracked(SwGate *gate, Arrival *arrival, uint64_t hash)
{
    const SwFlow stand_in = {
        .name = (uint32_t)hash,
        .traffic_class =
            sw_classes_match(&gate->config->classes, arrival->frame, arrival->headers) &
            SW_MAX_CLASSES,
    };
    const SwVerdict verdict = sw_policy_decide(&gate->control, &stand_in, 0, &(SwPosition){ 0 },
                                               (SwAmount){ 1, arrival->record.length });

    gate->counts.untracked++;
    if (gate->config->classes.list[stand_in.traffic_class].priority != SW_PRIORITY_HIGH)
        arrival->record.flags |= SW_RECORD_EXPENDABLE;
    if (gate->passing)
        return (SwVerdict){ 0 };
    gate->load.untracked_postponed |= verdict.lane == SW_BAND_POSTPONED;
    return verdict;
}

static SwVerdict judge(SwGate *gate, Arrival *arrival, const SwLabel *label)
{
    if (!label->parsed) {
        gate->counts.unparsed++;
        arrival->record.flags |= SW_RECORD_STRAY | SW_RECORD_EXPENDABLE;
        if (label->headers.quote)
            arrival->bystander = sw_flow_table_find(&gate->table, label->related);
        return gate->passing ? (SwVerdict){ 0 } : sw_policy_decide_junk(&gate->control);
    }
    sw_top_flows_note(&gate->top_flows, arrival->headers, label->hash, arrival->record.length);
    if (gate->bloom.cells && arrival->headers->tuple.protocol == IPPROTO_TCP)
        return judge_by_bloom(gate, arrival, label->hash);
    arrival->flow = find_flow(gate, arrival, label->hash);
    return arrival->flow ? judge_flow(gate, arrival) : judge_untracked(gate, arrival, label->hash);
}

static bool may_go_now(const SwGate *gate, const Arrival *arrival, SwBand lane)
{
    const SwHost *host = &gate->setup.host;

    if (gate->config->dry_run)
        return true;
    if (!gate->passing && (arrival->hurry || (gate->spool.occupied & 1U << SW_BAND_URGENT) ||
                           gate->config->forced_defer == SW_DEFER_ALL))
        return false;
    return lane == SW_BAND_URGENT && !(arrival->flow && arrival->flow->waiting > 0) &&
           host->has_room(host->context);
}

static SwBand lane_in_order(const SwGate *gate, const Arrival *arrival, SwBand lane)
{
    const SwFlow *flow = arrival->flow;
    const SwFtpOrder *ftp = arrival->ftp;
    const SwBlock *front = ftp ? sw_spool_front(&gate->spool, ftp->lane) : NULL;

    if (front && (int32_t)(front->first.order - ftp->order) < 0)
        lane = SW_MAX(lane, ftp->lane);
    return flow && flow->waiting > 0 ? SW_MAX(lane, (SwBand)flow->lane) : lane;
}

/* Queues a record behind the others of its flow, and has the engine hold the flow for it. */
static bool defer(SwGate *gate, const Arrival *arrival, SwBand lane, const SwRecord *record,
                  const SwFrame *frame)
{
    SwFlow *flow = arrival->flow;

    if (!sw_enqueue(gate, flow, lane, record, frame))
        return false;
    if (arrival->ftp)
        *arrival->ftp = (SwFtpOrder){ gate->spool.next_order, lane };
    if (!flow)
        return true;
    flow->lane = lane & 3;
    if (flow->waiting == 1) {
        flow->promoted = false;
        sw_notify(gate, flow, (SwNotice){ .flags = SW_NOTICE_HOLD });
    }
    return true;
}

/* Tells the engine of a cut once it has had the flow's earlier packets. */
static void announce_cut(SwGate *gate, const Arrival *arrival)
{
    const SwBand lane = lane_in_order(gate, arrival, SW_BAND_URGENT);
    SwFlow *flow = arrival->flow;
    SwRecord notice = arrival->record;

    flow->flushed = true;
    flow->unacked = flow->unread = 0;
    notice.length = notice.flags = 0;
    notice.notice = true;
    notice.payload = SW_NOTICE_CUT;
    notice.cut = flow->cut;
    if (may_go_now(gate, arrival, lane))
        sw_notify(gate, flow, (SwNotice){ SW_NOTICE_CUT, .cut = flow->cut });
    else
        defer(gate, arrival, lane, &notice, NULL);
}

static void shed(SwGate *gate, const Arrival *arrival, unsigned sides, SwReason reason)
{
    SwFlow *flow = sw_is_current(arrival->flow, &arrival->record) ? arrival->flow : NULL;

    if (flow && !flow->cut) {
        flow->refused = sw_flow_is_new(flow);
        ++*(flow->refused ? &gate->counts.flows_refused : &gate->counts.flows_cut);
        if (flow->refused && !gate->config->dry_run)
            sw_flow_events_refusal(&gate->events, flow, arrival->frame, arrival->headers, reason,
                                   gate->now);
    }
    SwRecord record = arrival->record;
    if (arrival->bystander) {
        record.generation = arrival->bystander->generation;
        record.depth = arrival->bystander->depth;
    }
    sw_account_drop(gate, arrival->flow ? arrival->flow : arrival->bystander, &record,
                    arrival->frame, reason);
    if (!flow)
        return;

    const unsigned before = flow->cut;
    flow->cut = flow->refused ? SW_BOTH_SIDES : (before | sides) & SW_BOTH_SIDES;
    if (flow->refused)
        sw_flow_events_packet(&gate->events, flow, arrival->frame);
    else if (flow->tcp && (!flow->flushed || flow->cut != before))
        announce_cut(gate, arrival);
    sw_offer_offload(gate, flow, arrival->frame, arrival->headers, flow->cut != before, reason);
}

static void prepare_to_keep(SwGate *gate, Arrival *arrival, const SwVerdict *verdict)
{
    SwFlow *flow = arrival->flow;

    if (verdict->spared)
        arrival->record.flags |= SW_RECORD_SPARED;
    if (!flow)
        return;
    if (verdict->sides != 0) {
        flow->cut &= ~verdict->sides & SW_BOTH_SIDES;
        flow->refused = false;
        gate->counts.flows_resumed += !flow->cut;
    }
    flow->flushed &= verdict->spared;
    flow->has_tail =
        verdict->tail || (flow->has_tail && (flow->waiting > 0 || gate->config->dry_run));
    arrival->record.cut = flow->cut;
}

/* Returns false if the packet had to be discarded after all. */
static bool keep(SwGate *gate, Arrival *arrival, SwBand wanted)
{
    const SwRecord *record = &arrival->record;
    const SwBand lane = lane_in_order(gate, arrival, wanted);

    if (lane == SW_BAND_URGENT)
        sw_amount_add(&gate->interval.admitted, 1, record->length);
    if (may_go_now(gate, arrival, lane) &&
        !sw_check_quarantine(gate, arrival->flow, record, arrival->frame)) {
        sw_deliver(gate, arrival->flow, record, arrival->frame,
                   (SwAdvice){ .flags = gate->control.untimed ? SW_ADVICE_CALM : 0 });
        return true;
    }
    if (defer(gate, arrival, lane, record, arrival->frame)) {
        sw_amount_add(&gate->counts.deferred, 1, record->length);
        gate->interval.empty += sw_record_is_empty(record);
    } else if (record->length > UINT16_MAX && !(arrival->flow && arrival->flow->waiting > 0)) {
        /* Too large for a block, and it overtakes nothing of its own flow. */
        sw_deliver(gate, arrival->flow, record, arrival->frame, (SwAdvice){ 0 });
    } else {
        sw_control_overflow(&gate->control, SW_REASON_SPOOL_FULL, gate->now);
        shed(gate, arrival, 1U << record->side, SW_REASON_SPOOL_FULL);
        return false;
    }
    return true;
}

static void rehearse(SwGate *gate, const Arrival *arrival, const SwVerdict *verdict)
{
    const SwRecord *record = &arrival->record;
    const bool behind_tail = arrival->flow && arrival->flow->has_tail && gate->load.backlog;
    SwAdvice advice = { .fate = SW_FATE_URGENT };

    if (verdict->discard)
        advice.fate = SW_FATE_DISCARDED;
    else if (verdict->lane != SW_BAND_URGENT || behind_tail ||
             sw_check_quarantine(gate, arrival->flow, record, arrival->frame))
        advice.fate = SW_FATE_DEFERRED;

    /* Any alert on a spared packet would come from the data that was cut before it. */
    if (verdict->discard || verdict->spared)
        advice.flags = SW_ADVICE_WOULD_MISS;
    else if (advice.fate == SW_FATE_DEFERRED || gate->load.delay > LATE_SECONDS)
        advice.flags = SW_ADVICE_WOULD_BE_LATE;
    if (advice.flags == SW_ADVICE_WOULD_BE_LATE)
        sw_amount_add(&gate->counts.would_defer, 1, record->length);
    gate->rehearsed[advice.fate].bytes += record->length;
    sw_deliver(gate, arrival->flow, record, arrival->frame, advice);
}

/* Acts on the packet's verdict, and returns it. */
static SwVerdict decide(SwGate *gate, Arrival *arrival, const SwLabel *label)
{
    const SwVerdict verdict = judge(gate, arrival, label);

    if (verdict.discard)
        shed(gate, arrival, verdict.sides, verdict.reason);
    else
        prepare_to_keep(gate, arrival, &verdict);
    return verdict;
}

/* A later fragment adds to its flow and to the load, but neither cuts nor resumes anything. */
static SwVerdict follow_datagram(SwGate *gate, Arrival *arrival, const SwLabel *label)
{
    const SwDatagram *datagram = label->datagram;

    gate->counts.unparsed += !label->parsed;
    arrival->record.flags = (datagram->record_flags & ~OWN_FLAGS) |
                            (arrival->record.flags & OWN_FLAGS) | SW_RECORD_FOLLOWS;
    arrival->flow = label->parsed ? sw_flow_table_find(&gate->table, label->hash) : NULL;
    if (arrival->flow) {
        const SwPosition position = sw_flow_extend(arrival->flow, label->headers.sender,
                                                   datagram->extends ? label->headers.payload : 0);
        weigh(gate, arrival, &position);
        arrival->record.cut = arrival->flow->cut;
    }
    if (datagram->verdict.discard)
        sw_account_drop(gate, arrival->flow, &arrival->record, arrival->frame,
                        datagram->verdict.reason);
    return datagram->verdict;
}

SW_RARE SW_FLATTEN static void admit(SwGate *gate, const SwFrame *frame, const SwLabel *label,
                                     bool hurry)
{
    SwDatagram *datagram = label->datagram;
    Arrival arrival = {
        .frame = frame,
        .headers = &label->headers,
        .ftp = label->control != 0 ? &gate->ftp[sw_hash_index(label->control, SW_FTP_ORDERS)] : NULL,
        .hurry = hurry,
        .record = {
            .length = sw_frame_length(frame),
            .origin = frame->origin,
            .queued_ms = sw_flow_time(gate->now),
            .slot = SW_NO_SLOT,
            .payload = label->headers.payload,
            .side = label->headers.sender & 1,
            .flags = (datagram ? SW_RECORD_FRAGMENT : 0) | (label->headers.tunnelled ? SW_RECORD_TUNNELLED : 0),
        },
    };

    sw_amount_add(&gate->counts.seen, 1, arrival.record.length);

    SwVerdict verdict = datagram && label->follows ? follow_datagram(gate, &arrival, label)
                                                   : decide(gate, &arrival, label);
    if (!label->parsed && !verdict.discard)
        join_related(gate, &arrival, label->related);
    if (arrival.flow && arrival.ftp)
        arrival.flow->ftp = true;
    gate->interval.junk += (arrival.record.flags & SW_RECORD_STRAY) != 0;
    if (gate->config->dry_run)
        rehearse(gate, &arrival, &verdict);
    else if (!verdict.discard && !keep(gate, &arrival, verdict.lane))
        verdict = (SwVerdict){ .discard = true, .reason = SW_REASON_SPOOL_FULL };

    if (datagram) {
        datagram->verdict = verdict;
        datagram->record_flags = arrival.record.flags;
        datagram->extends = label->follows ? datagram->extends : arrival.extends;
    }
}

/* Nothing about the flow calls for a decision, a notice or advice. */
static bool is_ordinary(const SwFlow *flow, const SwHeaders *headers)
{
    return flow->known && !flow->cut && !flow->has_tail && !flow->quarantined && !flow->offloaded &&
           !flow->challenged && flow->serial == flow->next_serial && flow->account == 0 &&
           (flow->spoke >> headers->sender & 1) && !(headers->tcp_flags & SW_TCP_SYN);
}

/*
 * A short cut for the sensor's usual state: no limit, no backlog, and a flow that is under way. It
 * does what admit() would, but for the histogram. Returns false, having changed nothing, if that is
 * needed after all.
 */
static bool wave_through(SwGate *gate, const SwFrame *frame, const SwLabel *label)
{
    const SwHost *host = &gate->setup.host;

    if (label->slot == SW_NO_SLOT || label->datagram || label->headers.outer_flow)
        return false;

    SwFlow *flow = sw_flow_at(&gate->table, label->slot);
    const uint32_t now_ms = sw_flow_time(gate->now);
    const bool paused = now_ms - flow->seen_ms >= PAUSE_MS;
    if (!sw_flow_is(flow, label->hash) || !is_ordinary(flow, &label->headers) ||
        (paused && sw_flow_table_is_idle(&gate->table, flow, gate->now)) ||
        (sw_flow_marks(&gate->table, label->slot) & SW_MARK_COSTLY) ||
        !host->has_room(host->context))
        return false;

    const uint32_t length = sw_frame_length(frame);
    SwAdvice advice = { label->slot,
                        .flags = SW_ADVICE_CALM | (paused ? SW_ADVICE_AFTER_PAUSE : 0) };
    if (sw_flow_advance(flow, &label->headers).stray)
        advice.flags |= SW_ADVICE_STRAY;
    flow->seen_ms = now_ms;
    sw_top_flows_note(&gate->top_flows, &label->headers, label->hash, length);
    sw_amount_add(&gate->counts.seen, 1, length);
    if (host->deliver(host->context, frame, &advice)) {
        flow->next_serial = flow->serial;
        sw_amount_add(&gate->counts.inspected, 1, length);
        sw_amount_add(&gate->interval.admitted, 1, length);
    } else {
        sw_amount_add(&gate->counts.lost, 1, length);
    }
    return true;
}

SW_FLATTEN void sw_gate_admit_located(SwGate *gate, const SwFrame *frame, const SwLabel *label,
                                      SwTime now, bool hurry)
{
    gate->now = now;
    gate->latest_timestamp = frame->origin.timestamp;
    if (!gate->idle || hurry || gate->spool.occupied || !wave_through(gate, frame, label))
        admit(gate, frame, label, hurry);
}

void sw_gate_prefetch(const SwGate *gate, const SwLabel *label)
{
    sw_flow_table_prefetch(&gate->table, label->hash);
}

void sw_gate_locate(const SwGate *gate, SwLabel *label)
{
    label->slot = label->parsed ? sw_flow_table_guess(&gate->table, label->hash) : SW_NO_SLOT;
}

SW_FLATTEN void sw_gate_admit(SwGate *gate, const SwFrame *frame, SwTime now, bool hurry)
{
    SwLabel label;

    sw_label(&gate->labeller, frame, &label);
    sw_gate_locate(gate, &label);
    sw_gate_admit_located(gate, frame, &label, now, hurry);
}
