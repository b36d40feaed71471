/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The gate's second half: choose the record whose turn it is.
 *
 * A lane is served only when those before it hold nothing older, and no record is ever in an
 * earlier lane than an older one of its flow, unless it is on its way to join that in quarantine.
 * Together, those two rules keep each flow in order.
 */
#include "core/gate/dequeue.h"
#include "core/queue/writeback.h"

/*
 * Tails that are older than every head have nothing of their own flows ahead of them, and go first
 * in two cases. Each such flow ties up the engine's memory, so when that runs short they must end
 * and make room for new ones. And a flood would keep them waiting for as long as it lasts.
 */
static SwBand next_lane(const SwGate *gate)
{
    const SwSpool *spool = &gate->spool;
    const SwBand first = (SwBand)__builtin_ctz(spool->occupied);

    if (first >= SW_BAND_TAILS || !(spool->occupied & 1U << SW_BAND_TAILS))
        return first;
    if (!gate->engine_crowded && !(first == SW_BAND_POSTPONED && sw_spool_is_flooded(spool, first)))
        return first;
    for (SwBand lane = first; lane < SW_BAND_TAILS; lane++) {
        if (sw_spool_front(spool, lane) &&
            (spool->lanes[lane].unsorted ||
             sw_gate_age_of(gate, lane) >= sw_gate_age_of(gate, SW_BAND_TAILS)))
            return first;
    }
    return sw_spool_front(spool, SW_BAND_TAILS)->readable ? SW_BAND_TAILS : first;
}

SwServeResult sw_gate_serve(SwGate *gate, SwTime now)
{
    SwSpool *spool = &gate->spool;
    const SwHost *host = &gate->setup.host;

    gate->now = now;
    sw_pager_pump(spool, now);
    if (!(spool->occupied & 1U << SW_BAND_URGENT))
        gate->interval.saturated = false;
    if (spool->occupied == 0)
        return SW_SERVE_EMPTY;

    const SwBand lane = next_lane(gate);
    SwBlock *front = sw_spool_front(spool, lane);
    const SwRecord *record = sw_block_peek(front);
    /* With `debug.defer`, an open block must not hold up the ones behind it. */
    if (!record && !front->sealed && (spool->occupied != 1U << lane || sw_gate_is_crowded(gate)))
        sw_spool_seal(spool);
    if (!record || !host->has_room(host->context))
        return SW_SERVE_WAIT;

    /* Records have left the cache by their turn, so the next is fetched during this one's. */
    __builtin_prefetch((const uint8_t *)record + sw_record_size(record));
    __builtin_prefetch((const uint8_t *)record + sw_record_size(record) + 64);
    sw_dequeue(gate, front);
    return SW_SERVED;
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
        sw_notify(gate, flow, (SwNotice){ .flags = SW_NOTICE_RELEASE });
    }
}
