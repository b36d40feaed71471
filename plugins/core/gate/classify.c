/* SPDX-License-Identifier: GPL-2.0-only */
/* An arriving packet's way: find its flow, ask the policy, and act on the verdict. */
#include "core/flow/tcp.h"
#include "core/gate/context.h"
#include "core/gate/drop.h"
#include "core/gate/executor.h"
#include "core/gate/standby.h"
#include "core/gate/suspects.h"
#include "core/gate/tap.h"
#include "core/policy/head.h"
#include "core/policy/policy.h"

#include <netinet/in.h>
#include <string.h>

/* The engine's timeouts are whole seconds; this leaves it some margin. */
#define PAUSE_MS 500

/* What a later fragment does not inherit from the piece that led its datagram. */
#define OWN_FLAGS (SW_RECORD_TUNNELLED | SW_RECORD_RELATED)

#define SYN_ACK (SW_TCP_SYN | SW_TCP_ACK)

/* What the later pieces of a datagram inherit. */
typedef struct {
    SwVerdict verdict;
    uint16_t record_flags;
    bool extends;
} Fate;

_Static_assert(sizeof(Fate) <= sizeof(((SwDatagram *)0)->fate), "a datagram keeps one");

static SwFlow *find_flow(SwGate *gate, SwArrival *arrival, uint64_t hash)
{
    SwFlowTable *table = &gate->table;
    SwFlow *flow = sw_flow_table_find(table, hash);
    const bool unfollowed = !flow || sw_flow_is_stale(gate, flow);

    if (flow) {
        if (sw_flow_time(gate->now) - flow->seen_ms >= PAUSE_MS)
            arrival->record.flags |= SW_RECORD_AFTER_PAUSE;
        if (!unfollowed && !sw_flow_table_is_idle(table, flow, gate->now) &&
            !(flow->tcp && sw_tcp_is_succeeded_by(flow, &arrival->label->headers)))
            return flow;
    } else {
        flow = sw_flow_table_victim(table, hash, gate->now);
        if (!flow)
            return NULL;
        gate->counts.flows_evicted += flow->packets > 0 && !flow->tunnel && !sw_flow_closed(flow) &&
                                      !sw_flow_table_is_idle(table, flow, gate->now) &&
                                      !sw_flow_is_stale(gate, flow);
    }
    sw_start_flow(gate, flow, hash);
    /* A connection on reused ports is first believed at the server's answer. */
    flow->client =
        arrival->label->headers.sender ^ ((arrival->label->headers.tcp_flags & SYN_ACK) == SYN_ACK);
    if (unfollowed && sw_standby_recall(gate, flow, arrival))
        arrival->record.flags |= SW_RECORD_AFTER_PAUSE; /* for all that the gate knows */
    else
        gate->counts.flows++;
    return flow;
}

/* An expression may fit only one direction, so each side's first packet is tried. */
static void match_class(const SwGate *gate, const SwArrival *arrival)
{
    const SwClasses *classes = &gate->config->classes;
    const unsigned sender = 1U << arrival->label->headers.sender;
    SwFlow *flow = arrival->flow;

    if (classes->count == 0 || (flow->classed & sender))
        return;
    flow->classed |= sender & SW_BOTH_SIDES;

    unsigned match = sw_classes_match(classes, arrival->frame, &arrival->label->headers);
    if (match != 0 && (flow->traffic_class == 0 || match < flow->traffic_class))
        flow->traffic_class = match & SW_MAX_CLASSES;
    flow->memory_only |= classes->list[match].memory_only;
}

static SwArrival arrival_of(SwGate *gate, const SwFrame *frame, const SwLabel *label)
{
    SwOrigin origin = frame->origin;

    origin.host_flags |= gate->config->host_flags;
    return (SwArrival){
        .frame = frame,
        .label = label,
        .control = label->control,
        .record = {
            .length = sw_frame_length(frame),
            .order = gate->arrivals++,
            .origin = origin,
            .key = label->parsed && (gate->context || gate->tap) ? sw_flow_key(&label->headers.tuple) : 0,
            .queued_ms = sw_flow_time(gate->now),
            .slot = SW_NO_SLOT,
            .payload = label->headers.payload,
            .side = label->headers.sender & 1,
            .flags = (label->datagram ? SW_RECORD_FRAGMENT : 0) |
                     (label->headers.tunnelled ? SW_RECORD_TUNNELLED : 0),
        },
    };
}

static void tie_to_flow(const SwGate *gate, SwArrival *arrival, const SwPosition *position)
{
    SwRecord *record = &arrival->record;

    arrival->position = *position;
    record->slot = sw_flow_slot(&gate->table, arrival->flow);
    record->generation = arrival->flow->generation;
    record->serial = (uint16_t)(arrival->flow->serial - 1);
    record->depth = position->depth & SW_MAX_DEPTH;
}

/* Ties the record to its flow, and shows the packet to the controllers. */
static SwCase enter(SwGate *gate, SwArrival *arrival, const SwPosition *position)
{
    SwFlow *flow = arrival->flow;
    SwRecord *record = &arrival->record;
    const SwRun *last = sw_queue_last(&gate->backlog, *sw_queue_of(gate, flow));
    const SwCase packet = sw_gate_case(gate, flow, position);

    flow->seen_ms = record->queued_ms;
    tie_to_flow(gate, arrival, position);
    if (position->advances && packet.bytes < gate->config->min_head)
        record->flags |= SW_RECORD_HEAD;
    sw_control_observe(&gate->control, &packet, (SwAmount){ 1, record->length },
                       flow->cut || (last && last->band != SW_BAND_URGENT));
    return packet;
}

/* The engine dates a tunnel's own flow by its first packet, which no suspect may overtake. */
static bool waits_for_tunnel(SwGate *gate, const SwArrival *arrival)
{
    SwFlow *tunnels[SW_MAX_TUNNELS];

    if (!arrival->label->headers.outer_flow)
        return false;
    sw_find_tunnels(gate, &arrival->record, arrival->frame, tunnels);
    for (size_t level = 0; level < SW_MAX_TUNNELS; level++) {
        if (tunnels[level] && !tunnels[level]->known &&
            tunnels[level]->waiting > arrival->flow->waiting)
            return true;
    }
    return false;
}

static SwVerdict ask_policy(SwGate *gate, SwArrival *arrival, const SwPosition *position)
{
    const bool triage =
        gate->control.now.triage && !gate->control.passing && !sw_flow_is_lost(arrival->flow);
    SwSubject subject = { arrival->flow, &arrival->label->headers, position,
                          .timestamp = arrival->frame->origin.timestamp };

    if (triage)
        sw_triage_follow(&gate->triage, &subject);
    else
        arrival->flow->suspect = false;

    SwCase packet = enter(gate, arrival, position);
    SwVerdict verdict = sw_policy_decide(&gate->control, &packet);
    SwBand band;
    if (!triage || waits_for_tunnel(gate, arrival) ||
        !sw_check_suspect(gate, &subject, &verdict, &band))
        return verdict;
    packet.suspect = true;
    verdict = sw_policy_decide(&gate->control, &packet);
    verdict.band = verdict.band == SW_BAND_SUSPECT ? (uint8_t)band : verdict.band;
    return verdict;
}

static SwVerdict judge_flow(SwGate *gate, SwArrival *arrival)
{
    SwFlow *flow = arrival->flow;

    match_class(gate, arrival);
    const SwPosition position = sw_flow_advance(flow, &arrival->label->headers);
    arrival->extends = position.extends;
    flow->lead_dropped &= flow->waiting > 0;
    if (position.stray)
        arrival->record.flags |= SW_RECORD_STRAY;
    if (position.control)
        arrival->record.flags |=
            arrival->label->headers.tcp_flags & SW_TCP_SYN ? SW_RECORD_SYN : SW_RECORD_CLOSER;
    if ((flow->finished >> !position.side & 1) && position.in_flight == 0 && !position.stray)
        arrival->record.flags |= SW_RECORD_ACKS_FIN;

    const SwVerdict verdict = ask_policy(gate, arrival, &position);
    if (verdict.junk) {
        flow->serial--;
        arrival->bystander = flow;
        arrival->flow = NULL;
    }
    /* `debug.defer` ends a head just where it is told to. */
    if (!verdict.discard && flow->tcp && sw_head_runs_over(flow, &position, &verdict) &&
        gate->config->forced_defer == SW_DEFER_NONE)
        return (SwVerdict){ .sides = verdict.sides };
    return verdict;
}

/* To the engine it is part of a flow, whose waiting packets it must therefore not overtake. */
static void join_related(SwGate *gate, SwArrival *arrival, uint64_t hash)
{
    SwFlow *flow = hash != 0 ? sw_flow_table_find(&gate->table, hash) : NULL;

    if (!flow || flow->waiting == 0)
        return;
    arrival->flow = flow;
    arrival->record.slot = sw_flow_slot(&gate->table, flow);
    arrival->record.generation = flow->generation;
    arrival->record.flags |= SW_RECORD_RELATED;
}

static SwVerdict judge_by_bloom(SwGate *gate, SwArrival *arrival, uint64_t hash)
{
    const SwClasses *classes = &gate->config->classes;
    const SwCutoff *cutoff =
        &classes->list[sw_classes_match(classes, arrival->frame, &arrival->label->headers)].cutoff;
    /* A counter holds one unit. The SYN and its answer pass before the counting starts. */
    const bool by_packets = cutoff->packets != SW_NO_LIMIT;
    const uint64_t head = by_packets ? SW_MAX(cutoff->packets, 3) - 2 : cutoff->bytes;

    if (head == SW_NO_LIMIT || gate->control.passing)
        return (SwVerdict){ 0 };
    switch (sw_bloom_track(&gate->bloom, hash, &arrival->label->headers, head,
                           by_packets ? 1 : arrival->label->headers.payload, gate->now)) {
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
static SwVerdict judge_alone(SwGate *gate, SwArrival *arrival, const SwLabel *label)
{
    const SwPosition position = { .stray = !label->parsed };
    SwFlow stand_in = { .name = (uint32_t)label->hash, .depth = arrival->label->headers.payload };

    if (label->parsed)
        stand_in.traffic_class =
            sw_classes_match(&gate->config->classes, arrival->frame, &arrival->label->headers) &
            SW_MAX_CLASSES;

    const SwCase packet = sw_case_of(gate->config, &stand_in, 0, &position);
    if (label->parsed)
        sw_control_observe(&gate->control, &packet, (SwAmount){ 1, arrival->record.length }, false);
    else
        sw_shares_count(&gate->control.shares, &packet);
    if (!sw_is_high(&packet))
        arrival->record.flags |= SW_RECORD_EXPENDABLE;
    return sw_policy_decide(&gate->control, &packet);
}

static SwVerdict judge(SwGate *gate, SwArrival *arrival, const SwLabel *label)
{
    if (!label->parsed) {
        gate->counts.unparsed++;
        arrival->record.flags |= SW_RECORD_STRAY;
        if (label->headers.quote)
            arrival->bystander = sw_flow_table_find(&gate->table, label->related);
        return judge_alone(gate, arrival, label);
    }
    sw_top_flows_note(&gate->top_flows, &arrival->label->headers, label->hash,
                      arrival->record.length);
    if (gate->bloom.cells && arrival->label->headers.tuple.protocol == IPPROTO_TCP)
        return judge_by_bloom(gate, arrival, label->hash);
    arrival->flow = find_flow(gate, arrival, label->hash);
    gate->counts.untracked += !arrival->flow;
    return arrival->flow ? judge_flow(gate, arrival) : judge_alone(gate, arrival, label);
}

static void prepare_to_keep(SwGate *gate, SwArrival *arrival, const SwVerdict *verdict)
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
    arrival->record.cut = flow->cut;
}

/* Acts on the packet's verdict, and returns it. */
static SwVerdict decide(SwGate *gate, SwArrival *arrival, const SwLabel *label)
{
    const SwVerdict verdict = judge(gate, arrival, label);

    if (verdict.discard)
        sw_drop_arrival(gate, arrival, &verdict);
    else
        prepare_to_keep(gate, arrival, &verdict);
    return verdict;
}

/* A later fragment adds to its flow and to the load, but neither cuts nor resumes anything. */
static SwVerdict decide_for_piece(SwGate *gate, SwArrival *arrival, const SwLabel *label)
{
    Fate fate;

    memcpy(&fate, label->datagram->fate, sizeof(fate));
    gate->counts.unparsed += !label->parsed;
    arrival->extends = fate.extends;
    arrival->record.flags =
        (fate.record_flags & ~OWN_FLAGS) | (arrival->record.flags & OWN_FLAGS) | SW_RECORD_FOLLOWS;
    arrival->flow = label->parsed ? sw_flow_table_find(&gate->table, label->hash) : NULL;
    if (arrival->flow) {
        const SwPosition position = sw_flow_extend(arrival->flow, label->headers.sender,
                                                   fate.extends ? label->headers.payload : 0);
        enter(gate, arrival, &position);
        arrival->record.cut = arrival->flow->cut;
    }
    if (fate.verdict.discard)
        sw_account_drop(gate, arrival->flow, &arrival->record, arrival->frame, &label->headers,
                        fate.verdict.reason);
    return fate.verdict;
}

SW_RARE SW_FLATTEN static void admit(SwGate *gate, const SwFrame *frame, const SwLabel *label,
                                     bool hurry)
{
    SwDatagram *datagram = label->datagram;
    SwArrival arrival = arrival_of(gate, frame, label);

    arrival.hurry = hurry;
    sw_amount_add(&gate->counts.seen, 1, arrival.record.length);

    SwVerdict verdict = datagram && label->follows ? decide_for_piece(gate, &arrival, label)
                                                   : decide(gate, &arrival, label);
    if (gate->tap)
        sw_tap_packet(gate, &arrival);
    if (!label->parsed && !verdict.discard)
        join_related(gate, &arrival, label->related);
    if (arrival.flow && arrival.control != 0)
        arrival.flow->ftp = true;
    if (!gate->executor->dispatch(gate, &arrival, &verdict)) {
        verdict = (SwVerdict){ .discard = true,
                               .sides = (uint8_t)(1U << arrival.record.side),
                               .reason = SW_REASON_SPOOL_FULL };
        sw_control_overflow(&gate->control, gate->now);
        sw_drop_arrival(gate, &arrival, &verdict);
    }
    if (datagram)
        memcpy(datagram->fate, &(Fate){ verdict, arrival.record.flags, arrival.extends },
               sizeof(Fate));
}

/* Nothing about the flow calls for a decision, a notice or advice. */
static bool is_ordinary(const SwFlow *flow, const SwHeaders *headers)
{
    return flow->known && !flow->cut && !flow->has_tail && !flow->quarantined && !flow->offloaded &&
           !flow->challenged && flow->serial == flow->next_serial && flow->account == 0 &&
           (flow->spoke >> headers->sender & 1) && !(headers->tcp_flags & SW_TCP_SYN);
}

SW_RARE SW_FLATTEN static void keep_copies(SwGate *gate, const SwFrame *frame, const SwLabel *label,
                                           SwFlow *flow, const SwPosition *position)
{
    SwArrival arrival = arrival_of(gate, frame, label);

    arrival.flow = flow;
    match_class(gate, &arrival);
    tie_to_flow(gate, &arrival, position);
    if (gate->tap)
        sw_tap_packet(gate, &arrival);
    if (sw_context_wants(gate, flow, position->depth))
        sw_context_add(gate, flow, &arrival.record, frame);
}

/*
 * A short cut for the sensor's usual state: no limit, no backlog, and a flow that is under way. It
 * does what admit() would, but for the histogram. Returns false, having changed nothing, if that is
 * needed after all.
 */
static bool take_short_cut(SwGate *gate, const SwFrame *frame, const SwLabel *label)
{
    const SwHost *host = &gate->setup.host;

    if (label->slot == SW_NO_SLOT || label->datagram || label->headers.outer_flow)
        return false;

    SwFlow *flow = sw_flow_at(&gate->table, label->slot);
    const uint32_t now_ms = sw_flow_time(gate->now);
    const bool paused = now_ms - flow->seen_ms >= PAUSE_MS;
    if (!sw_flow_is(flow, label->hash) || !is_ordinary(flow, &label->headers) ||
        sw_flow_is_stale(gate, flow) ||
        (paused && sw_flow_table_is_idle(&gate->table, flow, gate->now)) ||
        (sw_flow_marks(&gate->table, label->slot) & SW_MARK_COSTLY) ||
        !host->has_room(host->context))
        return false;

    const uint32_t length = sw_frame_length(frame);
    SwAdvice advice = { label->slot,
                        .flags = SW_ADVICE_CALM | (paused ? SW_ADVICE_AFTER_PAUSE : 0) };
    const SwPosition position = sw_flow_advance(flow, &label->headers);
    if (position.stray)
        advice.flags |= SW_ADVICE_STRAY;
    if (gate->tap || sw_context_wants(gate, flow, position.depth))
        keep_copies(gate, frame, label, flow, &position);
    flow->seen_ms = now_ms;
    sw_top_flows_note(&gate->top_flows, &label->headers, label->hash, length);
    sw_amount_add(&gate->counts.seen, 1, length);
    if (host->deliver(host->context, frame, &advice)) {
        flow->next_serial = flow->serial;
        sw_amount_add(&gate->counts.inspected, 1, length);
        sw_amount_add(&gate->interval.admitted, 1, length);
    } else {
        sw_amount_add(&gate->counts.lost, 1, length);
        sw_enter_gap_of(gate, flow, frame, &label->headers, SW_REASON_ENGINE_FAULT);
    }
    return true;
}

SW_FLATTEN void sw_gate_admit_located(SwGate *gate, const SwFrame *frame, const SwLabel *label,
                                      SwTime now, bool hurry)
{
    gate->now = now;
    gate->latest_timestamp = frame->origin.timestamp;
    if (!gate->idle || hurry || gate->backlog.occupied || !take_short_cut(gate, frame, label))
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

    gate->now = now;
    if (gate->standby.on && sw_standby_admit(gate, frame, hurry))
        return;
    sw_label(&gate->labeller, frame, &label);
    sw_gate_locate(gate, &label);
    sw_gate_admit_located(gate, frame, &label, now, hurry);
}
