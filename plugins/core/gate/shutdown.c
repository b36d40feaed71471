/* SPDX-License-Identifier: GPL-2.0-only */
/* Stores what still waits, and then reports every packet of it for its flow, as saved or as lost.
 */
#include "core/gate/context.h"
#include "core/gate/drop.h"
#include "core/gate/shipping.h"
#include "core/gate/tap.h"

bool sw_gate_store(SwGate *gate, SwTime now)
{
    if (gate->setup.shared->disk)
        sw_disk_hurry(gate->setup.shared->disk);

    const bool shipped = !gate->shipping || sw_shipping_finish(gate);
    gate->stored = gate->stored || (sw_writeback_save(&gate->backlog, now) &&
                                    (!gate->context || sw_context_tick(gate, true)));
    return gate->stored && shipped;
}

static bool is_saved(const SwRun *run)
{
    return run->block && run->block->stored && !run->block->damaged;
}

static bool report_lost(void *gate, const SwRecord *record, bool may_stay)
{
    const SwFrame frame = sw_record_frame(record);

    (void)may_stay;
    if (!record->notice)
        sw_report_record(gate, sw_flow_of_record(gate, record), record, &frame, NULL,
                         SW_REASON_SHUTDOWN);
    return false;
}

static void report_saved(SwGate *gate, const SwRun *run)
{
    for (uint32_t at = run->offset; at < run->offset + run->size;) {
        const SwRecord *record = (const SwRecord *)(run->block->data + at);
        const SwFrame frame = sw_record_frame(record);

        if (!record->notice)
            sw_report_record(gate, sw_flow_of_record(gate, record), record, &frame, NULL,
                             SW_REASON_SAVED);
        at += sw_record_size(record);
    }
}

/* Returns false if the run must first be read, since flows share it. */
static bool report_run(SwGate *gate, SwRun *run, bool give_up)
{
    const bool readable = !run->block || run->block->readable;
    const bool saved = is_saved(run);
    const SwAmount amount = sw_run_amount(run);

    if (!readable && !run->simple && saved && !give_up) {
        sw_block_fetch(&gate->backlog.blocks, run->block, true);
        return false;
    }
    if (!saved)
        sw_amount_add(&gate->counts.lost, amount.packets, amount.bytes);
    if (run->simple || !readable) {
        sw_report_run(gate, run, saved ? SW_REASON_SAVED : SW_REASON_SHUTDOWN);
        if (!saved)
            sw_run_remove(&gate->backlog, run);
    } else if (saved) {
        report_saved(gate, run);
    } else {
        sw_run_filter(&gate->backlog, run, report_lost, gate);
    }
    return true;
}

/* A host that has no log has nobody to wait for. */
static bool must_wait_for_engine(const SwGate *gate)
{
    const SwHost *host = &gate->setup.host;

    return sw_gate_is_live(gate) && host->report_gaps && !gate->engine_absent &&
           !host->has_room(host->context);
}

static bool report_backlog(SwGate *gate, bool give_up)
{
    SwBacklog *backlog = &gate->backlog;

    sw_blocks_poll(&backlog->blocks, gate->now);
    for (SwBand band = 0; band < SW_BANDS; band++) {
        for (SwRun *run; (run = gate->reported[band] ? TAILQ_NEXT(gate->reported[band], in_band)
                                                     : sw_band_front(backlog, band));) {
            const bool saved = is_saved(run);

            if ((!give_up && must_wait_for_engine(gate)) || !report_run(gate, run, give_up))
                return false;
            if (saved)
                gate->reported[band] = run;
            /* A large backlog has more pairs of hosts than the table. */
            if (gate->gaps->used > SW_GAP_PAIRS / 2)
                sw_report_gaps(gate, SW_GAP_ENTRIES);
        }
    }
    return true;
}

static bool report_accounts(SwGate *gate, bool give_up)
{
    for (;
         gate->accounts.pool.used > 0 && gate->settled_slots < sw_flow_table_capacity(&gate->table);
         gate->settled_slots++) {
        SwFlow *flow = sw_flow_at(&gate->table, gate->settled_slots);

        if (flow->account != 0 && !give_up && must_wait_for_engine(gate))
            return false;
        sw_settle_account(gate, flow);
    }
    return true;
}

bool sw_gate_save(SwGate *gate, SwTime now, bool give_up)
{
    const bool archived = !gate->tap || sw_tap_tick(gate, true);

    if (!sw_gate_store(gate, now) && !give_up)
        return false;
    if (!report_backlog(gate, give_up) || !report_accounts(gate, give_up))
        return false;
    sw_flow_events_flush(&gate->events, SW_NEVER);

    /* A round may be under way, so it can take a second. */
    for (int round = 0; round < 2; round++)
        sw_report_gaps(gate, SW_GAP_ENTRIES);
    return give_up || (archived && gate->gaps->used == 0 && gate->backlog.blocks.jobs_out == 0);
}
