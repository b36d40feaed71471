/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Takes records out of their lanes before their turn: those that have waited too long, and those
 * whose memory is needed for something better.
 *
 * A record that must survive moves from the front of its lane to the back of the one before. Its
 * flow's earlier records are ahead of it there and the later ones stay behind, so order holds.
 */
#include "core/gate/dequeue.h"

/* Bounds the time that one call spends discarding, while capture waits. */
#define MAX_DISCARDS 2048
/* Expiry runs at intervals, and so must start a little early. */
#define EXPIRY_MARGIN (100 * SW_MS)
/* A block that the disk has not returned this long past its time is given up. */
#define READ_GRACE (2 * SW_SECOND)
/* A real connection is empty too, for one round trip. */
#define FLOOD_GRACE (100 * SW_MS)

static void promote_or_discard(SwGate *gate, SwBlock *front)
{
    if (!sw_dequeue_to_lane(gate, front, front->queue->lane - 1))
        sw_dequeue_and_discard(gate, front, SW_REASON_SPOOL_FULL);
}

static void expire_record(SwGate *gate, SwBlock *front)
{
    const SwHost *host = &gate->setup.host;
    const SwRecord *record = sw_block_peek(front);
    const SwFlow *flow = sw_flow_of_record(gate, record);

    if (!sw_ends_something(flow, record) || !flow->known || flow->quarantined ||
        !host->has_room(host->context))
        sw_dequeue_overdue(gate, front);
    else if (front->queue->lane != SW_BAND_URGENT && flow->promoted && flow->waiting > 1)
        /* Earlier records of the flow may be there, where expiry has not reached them yet. */
        promote_or_discard(gate, front);
    else
        sw_dequeue_to_engine(gate, front);
}

/* Returns false if the lane still holds an overdue record. */
static bool expire(SwGate *gate, SwBand lane, unsigned *budget)
{
    const SwTime max_delay = gate->config->max_delay;
    const SwTime due =
        SW_MIN(max_delay - SW_MIN(EXPIRY_MARGIN, max_delay / 8), sw_dropped_age(gate));
    SwBlock *front;

    while ((front = sw_spool_front(&gate->spool, lane)) &&
           sw_gate_waited(gate, front->first.queued_ms) >= due) {
        if (!front->readable &&
            sw_gate_waited(gate, front->last_queued_ms) > max_delay + READ_GRACE) {
            sw_spool_abandon(&gate->spool, front);
            continue;
        }
        if (!front->readable || *budget == 0)
            return false;
        --*budget;

        const SwRecord *record = sw_block_peek(front);
        if (!sw_completes_datagram(sw_flow_of_record(gate, record), record))
            expire_record(gate, front);
        else if (lane != SW_BAND_URGENT)
            promote_or_discard(gate, front);
        else
            return false; /* it is the very next to be served */
    }
    return true;
}

/* If the disk is merely slow, giving up what it holds would free no memory. */
static bool eviction_helps(const SwGate *gate, const SwBlock *front, double fill)
{
    return sw_spool_fill(&gate->spool) > fill && (!front->stored || gate->spool.disk_full);
}

static SwBlock *next_to_evict(SwGate *gate, SwBand lane, double fill, unsigned *budget)
{
    SwBlock *front = sw_spool_front(&gate->spool, lane);

    if (*budget == 0 || !front || !front->readable || !eviction_helps(gate, front, fill))
        return NULL;
    --*budget;
    return front;
}

static bool outlives_tails(SwGate *gate, const SwRecord *record)
{
    const SwFlow *flow = sw_flow_of_record(gate, record);

    return sw_ends_something(flow, record) ||
           (flow && (sw_flow_marks(&gate->table, record->slot) & SW_MARK_PRECIOUS) &&
            record->depth < gate->control.now.keep_precious);
}

static void evict_tails(SwGate *gate, SwBand lane, unsigned *budget)
{
    SwBlock *front;

    while ((front = next_to_evict(gate, lane, SW_EVICTION_FILL, budget))) {
        if (lane == SW_BAND_TAILS && outlives_tails(gate, sw_block_peek(front)))
            promote_or_discard(gate, front);
        else
            sw_dequeue_and_discard(gate, front, SW_REASON_SPOOL_FULL);
    }
}

/* It would be refused if it came now, and the engine has had nothing of its flow. */
static bool is_newcomer(SwGate *gate, const SwRecord *record)
{
    const SwFlow *flow = sw_flow_of_record(gate, record);

    if (!flow)
        return record->flags & SW_RECORD_EXPENDABLE;
    return sw_is_current(flow, record) && !flow->known &&
           gate->config->classes.list[flow->traffic_class].priority != SW_PRIORITY_HIGH;
}

/* No lane comes before the urgent one, so a record there gets out of the way by being inspected. */
static bool step_aside(SwGate *gate, SwBlock *front)
{
    const SwHost *host = &gate->setup.host;

    if (front->queue->lane != SW_BAND_URGENT)
        return sw_dequeue_to_lane(gate, front, SW_BAND_URGENT);
    if (gate->early_turns == SW_MAX_EARLY_TURNS || !host->has_room(host->context))
        return false;
    gate->early_turns++;
    sw_dequeue(gate, front);
    return true;
}

/* Refusal alone would leave open flows the last 3% of memory, and a flood all the rest. */
static void evict_newcomers(SwGate *gate, SwBand lane, unsigned *budget)
{
    SwBlock *front;

    while ((front = next_to_evict(gate, lane, SW_REFUSAL_FILL, budget))) {
        if (is_newcomer(gate, sw_block_peek(front)))
            sw_dequeue_refused(gate, front, SW_REASON_SPOOL_FULL);
        else if (!step_aside(gate, front))
            return;
    }
}

static bool is_empty_newcomer(SwGate *gate, const SwRecord *record)
{
    const SwFlow *flow = sw_flow_of_record(gate, record);

    return is_newcomer(gate, record) && (flow ? flow->depth == 0 : sw_record_is_empty(record));
}

/*
 * Flows that carry nothing go as discarding by worth begins, for want of time or of memory. They
 * thus never raise the pressure to where it cuts open flows, or refuses new ones that carry data.
 */
static void shed_flood(SwGate *gate, SwBand lane, unsigned *budget)
{
    const SwTime too_long = (SwTime)(SW_WORTHLESS_PRESSURE * (double)gate->config->max_delay);

    while (sw_spool_is_flooded(&gate->spool, lane) && sw_gate_age_of(gate, lane) >= FLOOD_GRACE) {
        SwBlock *front = sw_spool_front(&gate->spool, lane);
        const bool late = sw_gate_age_of(gate, lane) > too_long;

        if (*budget == 0 || !front->readable ||
            !(late || eviction_helps(gate, front, SW_WORTHLESS_PRESSURE)))
            return;
        --*budget;
        if (is_empty_newcomer(gate, sw_block_peek(front)))
            sw_dequeue_refused(gate, front, late ? SW_REASON_MAX_DELAY : SW_REASON_SPOOL_FULL);
        else if (!step_aside(gate, front))
            return;
    }
}

void sw_gate_shed_flood(SwGate *gate)
{
    unsigned budget = MAX_DISCARDS;

    shed_flood(gate, SW_BAND_POSTPONED, &budget);
    shed_flood(gate, SW_BAND_URGENT, &budget);
}

void sw_gate_make_room(SwGate *gate)
{
    unsigned budget = MAX_DISCARDS;

    for (SwBand lane = 0; lane < SW_BANDS && expire(gate, lane, &budget); lane++)
        continue;
    sw_gate_shed_flood(gate);
    evict_tails(gate, SW_BAND_QUARANTINE, &budget);
    evict_tails(gate, SW_BAND_TAILS, &budget);
    evict_newcomers(gate, SW_BAND_POSTPONED, &budget);
    evict_newcomers(gate, SW_BAND_URGENT, &budget);
}
