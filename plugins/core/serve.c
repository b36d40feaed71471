/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The gate's second half: take records out of the lanes.
 *
 * A lane is served only when those before it hold nothing older, and no record is ever in an
 * earlier lane than an older one of its flow, unless it is on its way to join that in quarantine.
 * Together, those two rules keep each flow in order.
 */
#include "core/handover.h"
#include "core/pager.h"

/* Bounds the time that one call spends discarding, while capture waits. */
#define MAX_DISCARDS 2048
/* Expiry runs at intervals, and so must start a little early. */
#define EXPIRY_MARGIN (100 * SW_MS)
/* A block that the disk has not returned this long past its time is given up. */
#define READ_GRACE (2 * SW_SECOND)

static SwFlow *leave_lane(SwGate *gate, const SwRecord *record)
{
    if (record->slot == SW_NO_SLOT)
        return NULL;

    SwFlow *flow = sw_flow_at(&gate->table, record->slot);
    flow->waiting--;
    return flow;
}

static uint16_t release_if_last(const SwFlow *flow)
{
    return flow->waiting == 0 ? SW_NOTICE_RELEASE : SW_NOTICE_HOLD;
}

static void pass_on(SwGate *gate, SwFlow *flow, const SwRecord *record, SwLane lane)
{
    const uint32_t waited_ms = (uint32_t)(sw_gate_waited(gate, record->queued_ms) / SW_MS);
    const SwFrame frame = sw_record_frame(record);
    const uint16_t flags =
        SW_ADVICE_WAITED | (lane == SW_LANE_QUARANTINE ? SW_ADVICE_QUARANTINED : 0);

    if (!(record->flags & SW_RECORD_NOTICE))
        sw_hand_over(gate, flow, record, &frame,
                     (SwAdvice){ .flags = flags, .waited_ms = waited_ms });
    else if (flow)
        sw_notify(gate, flow,
                  (SwNotice){ .flags = (uint16_t)record->payload | release_if_last(flow),
                              .waited_ms = waited_ms });
}

static void drop(SwGate *gate, SwFlow *flow, const SwRecord *record, SwReason reason)
{
    if (!(record->flags & SW_RECORD_NOTICE)) {
        sw_write_off(gate, flow, record, reason);
        if (reason != SW_REASON_COMMAND)
            sw_control_overflow(&gate->control, reason, gate->now);
    }
    if (!flow)
        return;
    /* What is still to come would follow a hole, and is worth less for it. */
    if (sw_is_current(flow, record) && !flow->cut && !(record->flags & SW_RECORD_NOTICE)) {
        flow->cut = true;
        gate->counts.flows_cut++;
    }
    if (flow->waiting == 0)
        sw_notify(gate, flow,
                  (SwNotice){ .flags = SW_NOTICE_FLUSH | SW_NOTICE_CUT | SW_NOTICE_ALIVE |
                                       SW_NOTICE_RELEASE,
                              .timestamp = record->origin.timestamp });
}

static void move(SwGate *gate, SwFlow *flow, const SwRecord *record, SwLane lane, bool memory_only)
{
    const SwFrame frame = sw_record_frame(record);

    if (!sw_spool_push(&gate->spool, lane, memory_only, record,
                       record->flags & SW_RECORD_NOTICE ? NULL : &frame)) {
        drop(gate, flow, record, SW_REASON_SPOOL_FULL);
        return;
    }
    flow->waiting++;
    flow->promoted |= lane == SW_LANE_POSTPONED;
}

static bool belongs_in_quarantine(SwGate *gate, SwFlow *flow, const SwRecord *record)
{
    const SwFrame frame = sw_record_frame(record);

    if (record->flags & SW_RECORD_NOTICE)
        return flow && flow->quarantined;
    return sw_check_quarantine(gate, flow, record, &frame);
}

/* The engine still needs these, or it would keep the flow until its timeout. */
static bool ends_something(const SwFlow *flow, const SwRecord *record)
{
    return flow && (record->flags & (SW_RECORD_NOTICE | SW_RECORD_CLOSER));
}

/* What has waited this long was in the backlog when the operator dropped it. */
static SwTime dropped_age(const SwGate *gate)
{
    return gate->drop_until != 0 ? gate->now - gate->drop_until : SW_NEVER;
}

static void drop_for_age(SwGate *gate, SwFlow *flow, const SwRecord *record)
{
    const bool ordered = sw_gate_waited(gate, record->queued_ms) >= dropped_age(gate);

    drop(gate, flow, record, ordered ? SW_REASON_COMMAND : SW_REASON_MAX_DELAY);
}

/* Expiry sees only the front of a lane, and a record that was moved is behind younger ones. */
static bool overdue(const SwGate *gate, const SwRecord *record)
{
    return !gate->setup.offline && sw_gate_waited(gate, record->queued_ms) >
                                       SW_MIN(gate->config->max_delay, dropped_age(gate));
}

/*
 * Each flow whose tail waits ties up the engine's memory. When that runs short, tails that are
 * older than every head go first, so that their flows can end and new ones find room. Such a tail
 * has nothing of its own flow ahead of it.
 */
static SwLane next_lane(const SwGate *gate)
{
    const SwSpool *spool = &gate->spool;
    const SwLane first = (SwLane)__builtin_ctz(spool->occupied);

    if (!gate->engine_crowded || first >= SW_LANE_TAILS || !(spool->occupied & 1U << SW_LANE_TAILS))
        return first;
    for (SwLane lane = first; lane < SW_LANE_TAILS; lane++) {
        if (sw_spool_front(spool, lane) &&
            (spool->lanes[lane].unsorted ||
             sw_gate_age_of(gate, lane) >= sw_gate_age_of(gate, SW_LANE_TAILS)))
            return first;
    }
    return sw_spool_front(spool, SW_LANE_TAILS)->readable ? SW_LANE_TAILS : first;
}

SwServeResult sw_gate_serve(SwGate *gate, SwTime now)
{
    SwSpool *spool = &gate->spool;
    const SwHost *host = &gate->setup.host;

    gate->now = now;
    sw_pager_pump(spool, now);
    if (!(spool->occupied & 1U << SW_LANE_URGENT))
        gate->interval.saturated = false;
    if (spool->occupied == 0)
        return SW_SERVE_EMPTY;

    const SwLane lane = next_lane(gate);
    SwBlock *front = sw_spool_front(spool, lane);
    const SwRecord *record = sw_block_peek(front);
    /* With `debug.defer`, an open block must not hold up the ones behind it. */
    if (!record && !front->sealed && (spool->occupied != 1U << lane || sw_gate_is_crowded(gate)))
        sw_spool_seal(spool);
    if (!record || !host->has_room(host->context))
        return SW_SERVE_WAIT;

    /* A record has left the cache by its turn, so the next is fetched while this one is inspected.
     */
    __builtin_prefetch((const uint8_t *)record + sw_record_size(record));
    __builtin_prefetch((const uint8_t *)record + sw_record_size(record) + 64);

    /* Diverting here, and never on arrival, keeps order with the flow's records in other lanes. */
    SwFlow *flow = leave_lane(gate, record);
    if (overdue(gate, record) && !ends_something(flow, record))
        drop_for_age(gate, flow, record);
    else if (lane != SW_LANE_QUARANTINE && belongs_in_quarantine(gate, flow, record))
        move(gate, flow, record, SW_LANE_QUARANTINE, front->queue->memory_only);
    else
        pass_on(gate, flow, record, lane);
    sw_spool_pop(spool, front);
    return SW_SERVED;
}

static void expire_record(SwGate *gate, const SwBlock *front, const SwRecord *record)
{
    const SwHost *host = &gate->setup.host;
    const SwLane lane = front->queue->lane;
    SwFlow *flow = leave_lane(gate, record);

    if (!ends_something(flow, record) || !flow->known || flow->quarantined ||
        !host->has_room(host->context))
        drop_for_age(gate, flow, record);
    else if (lane == SW_LANE_TAILS && flow->promoted && flow->waiting > 0)
        /* Earlier records of the flow may be there, where expiry has not reached them yet. */
        move(gate, flow, record, SW_LANE_POSTPONED, front->queue->memory_only);
    else
        pass_on(gate, flow, record, lane);
}

/* Returns false if the lane still holds an overdue record. */
static bool expire(SwGate *gate, SwLane lane, unsigned *budget)
{
    const SwTime max_delay = gate->config->max_delay;
    const SwTime due = SW_MIN(max_delay - SW_MIN(EXPIRY_MARGIN, max_delay / 8), dropped_age(gate));
    SwBlock *front;

    while ((front = sw_spool_front(&gate->spool, lane)) &&
           sw_gate_waited(gate, front->first.queued_ms) >= due) {
        const SwRecord *record = sw_block_peek(front);

        if (!record && sw_gate_waited(gate, front->last_queued_ms) > max_delay + READ_GRACE) {
            sw_spool_abandon(&gate->spool, front);
            continue;
        }
        if (!record || *budget == 0)
            return false;
        --*budget;
        expire_record(gate, front, record);
        sw_spool_pop(&gate->spool, front);
    }
    return true;
}

/* If the disk is merely slow, giving up what it holds would free no memory. */
static bool eviction_helps(const SwGate *gate, const SwBlock *front)
{
    return sw_spool_fill(&gate->spool) > SW_EVICTION_FILL &&
           (!front->stored || gate->spool.disk_full);
}

static void evict(SwGate *gate, SwLane lane, unsigned *budget)
{
    SwBlock *front;

    for (; *budget > 0; --*budget) {
        front = sw_spool_front(&gate->spool, lane);
        if (!front || !front->readable || !eviction_helps(gate, front))
            return;

        const SwRecord *record = sw_block_peek(front);
        SwFlow *flow = leave_lane(gate, record);
        const bool precious = flow &&
                              (sw_flow_marks(&gate->table, record->slot) & SW_MARK_PRECIOUS) &&
                              record->depth < gate->control.now.keep_precious;
        /* Its earlier records are ahead of it in that lane and its later ones stay behind. */
        if (lane == SW_LANE_TAILS && (precious || ends_something(flow, record)))
            move(gate, flow, record, SW_LANE_POSTPONED, front->queue->memory_only);
        else
            drop(gate, flow, record, SW_REASON_SPOOL_FULL);
        sw_spool_pop(&gate->spool, front);
    }
}

void sw_gate_make_room(SwGate *gate)
{
    unsigned budget = MAX_DISCARDS;

    for (SwLane lane = 0; lane < SW_LANES && expire(gate, lane, &budget); lane++)
        continue;
    evict(gate, SW_LANE_QUARANTINE, &budget);
    evict(gate, SW_LANE_TAILS, &budget);
}

/*
 * A lost block does not say whose records it held, but with the spool empty nobody has any. The
 * sweep reads the whole table, a few milliseconds, and runs only after a disk fault.
 */
void sw_gate_settle_losses(SwGate *gate)
{
    SwFlowTable *table = &gate->table;
    const uint32_t capacity = sw_flow_table_capacity(table);

    if (gate->losses_settled == gate->spool.losses || gate->spool.occupied != 0)
        return;
    gate->losses_settled = gate->spool.losses;
    for (uint32_t slot = 0; slot < capacity; slot++) {
        SwFlow *flow = sw_flow_at(table, slot);

        if (flow->waiting == 0)
            continue;
        flow->waiting = 0;
        sw_notify(gate, flow, (SwNotice){ .flags = SW_NOTICE_FLUSH | SW_NOTICE_RELEASE });
    }
}
