/* SPDX-License-Identifier: GPL-2.0-only */
/* Chooses the run whose turn it is, and serves its first record. */
#include "core/gate/drop.h"
#include "core/gate/quarantine.h"
#include "core/gate/suspects.h"

/* Runs that one call may skip for a stalled disk. */
#define MAX_SKIPS 64
/* From here, memory is served before the disk. Paging out begins at twice this. */
#define RESIDENT_FILL 0.25

/* Each flow that waits ties up the engine's memory, so when that runs short the oldest must end. */
static SwRun *oldest_turn(const SwBacklog *backlog)
{
    static const SwBand bands[] = { SW_BAND_URGENT, SW_BAND_POSTPONED, SW_BAND_TAILS,
                                    SW_BAND_MEDIA,  SW_BAND_SUSPECT,   SW_BAND_LATE_SUSPECT };
    SwRun *oldest = NULL;

    for (size_t i = 0; i < SW_COUNT(bands); i++) {
        SwRun *run = sw_band_turn(backlog, bands[i]);

        if (run && (!oldest || (int32_t)(run->number - oldest->number) < 0))
            oldest = run;
    }
    return oldest;
}

static SwRun *turn_in(const SwBacklog *backlog, SwBand band)
{
    return backlog->bands[band].ahead ? backlog->bands[band].ahead : sw_band_turn(backlog, band);
}

/* Whether that holds for every head that waits. Helpers cannot do the tails as cheaply. */
static bool may_yet_be_shipped(const SwGate *gate)
{
    return !turn_in(&gate->backlog, SW_BAND_URGENT) &&
           sw_age_of_turn(gate, SW_BAND_POSTPONED) < 2 * gate->config->outbox.delay;
}

static SwRun *ordinary_turn(const SwGate *gate)
{
    const SwBacklog *backlog = &gate->backlog;
    /* A flood would take what memory the engine has left. */
    const SwBand last =
        gate->load.engine_short && !gate->input_ended ? SW_BAND_QUARANTINE : SW_BAND_SURPLUS;
    SwRun *run = gate->load.engine_short ? oldest_turn(backlog) : NULL;

    if (!run && gate->load.helped && may_yet_be_shipped(gate))
        run = turn_in(backlog, SW_BAND_TAILS);
    for (SwBand band = SW_BAND_URGENT; !run && band <= last; band++)
        run = turn_in(backlog, band);
    return run;
}

static SwRun *suspect_turn(const SwGate *gate)
{
    const SwBacklog *backlog = &gate->backlog;
    SwRun *run = turn_in(backlog, SW_BAND_SUSPECT);

    run = run ? run : sw_band_turn(backlog, SW_BAND_LATE_SUSPECT);
    /* To the engine, a frame in no flow may be an earlier part of the suspect. */
    if (run && gate->loose_queue != 0 && !backlog->stalled)
        return sw_queue_first(backlog, gate->loose_queue);
    return run;
}

static SwRun *next_turn(const SwGate *gate)
{
    SwRun *run = sw_band_turn(&gate->backlog, SW_BAND_OVERDUE);

    if (!run && sw_suspects_have_turn(gate))
        run = suspect_turn(gate);
    run = run ? run : ordinary_turn(gate);
    return run ? run : suspect_turn(gate);
}

static void to_engine(SwGate *gate, const SwRun *run, const SwRecord *record)
{
    SwFlow *flow = sw_leave_flow(gate, record);
    const uint32_t waited_ms = (uint32_t)(sw_gate_waited(gate, record->queued_ms) / SW_MS);
    const SwFrame frame = sw_record_frame(record);
    const uint16_t flags =
        SW_ADVICE_WAITED | (run->band == SW_BAND_QUARANTINE ? SW_ADVICE_QUARANTINED : 0);

    if (!record->notice)
        sw_deliver(gate, flow, record, &frame,
                   (SwAdvice){ .flags = flags, .waited_ms = waited_ms });
    else if (flow)
        sw_notify(gate, flow,
                  (SwNotice){ .flags = (uint16_t)record->payload |
                                       (flow->waiting == 0 ? SW_NOTICE_RELEASE : SW_NOTICE_HOLD),
                              .cut = record->cut,
                              .waited_ms = waited_ms });
}

/* SW_REASONS if the record is still to be inspected. */
static SwReason reason_to_drop(const SwGate *gate, const SwRun *run, const SwFlow *flow,
                               const SwRecord *record)
{
    if (sw_is_refused(flow, record))
        return flow->refusal;
    /* If its run was filtered, the datagram whose lead was dropped is a later one. */
    if (flow && (record->flags & SW_RECORD_FOLLOWS))
        return flow->lead_dropped && !run->filtered ? gate->control.pressure_reason : SW_REASONS;
    /* Expiry goes by the age of runs, and one that was moved is older than it seems. */
    return sw_is_needed(flow, record)
               ? SW_REASONS
               : sw_expiry_of(gate, record->queued_ms, gate->config->max_delay);
}

static bool belongs_in_quarantine(SwGate *gate, SwFlow *flow, const SwRecord *record)
{
    const SwFrame frame = sw_record_frame(record);

    return record->notice ? flow && flow->quarantined
                          : sw_check_quarantine(gate, flow, record, &frame);
}

/* `band` is that whose turn it is. */
static void dequeue(SwGate *gate, SwRun *run, SwBand band)
{
    SwBacklog *backlog = &gate->backlog;
    const SwRecord *record = sw_run_peek(backlog, run);
    const SwFrame frame = sw_record_frame(record);
    SwFlow *flow = sw_flow_of_record(gate, record);
    const SwReason reason = reason_to_drop(gate, run, flow, record);

    if (reason != SW_REASONS) {
        sw_drop_stored(gate, record, reason, true);
    } else if (!belongs_in_quarantine(gate, flow, record) ||
               (run->queue == &flow->queue && run->band >= SW_BAND_QUARANTINE &&
                !sw_band_is_suspect(run->band))) {
        gate->suspects.serving = sw_band_is_suspect(band);
        to_engine(gate, run, record);
        gate->suspects.serving = false;
        sw_suspects_charge(gate, band, record->length);
    } else if (run->queue == &flow->queue) {
        sw_queue_move(backlog, flow->queue, SW_BAND_QUARANTINE, sw_flow_time(gate->now));
        return;
    } else if (!sw_backlog_push(backlog,
                                (SwPlacement){ &flow->queue, SW_BAND_QUARANTINE, run->memory_only,
                                               .service = run->service },
                                record, record->notice ? NULL : &frame, sw_flow_time(gate->now))) {
        sw_drop_stored(gate, record, SW_REASON_SPOOL_FULL, true);
    }
    sw_run_pop(backlog, run, record);
}

/*
 * In strict order, every packet of a lasting backlog would be written and read.
 * Serving what is about to be paged out sends only the excess.
 */
static bool spares_the_disk(const SwGate *gate, SwBand band)
{
    const SwRun *front = sw_band_front(&gate->backlog, band);

    return (band == SW_BAND_POSTPONED || band == SW_BAND_TAILS) && front->block &&
           !gate->backlog.eager && sw_arena_fill(gate->backlog.cells.arena) > RESIDENT_FILL &&
           sw_run_age(gate, front) < gate->config->max_delay / 2;
}

/* As a run ends. The engine is faster if the next needs the same parser and the same rules. */
static void choose_successor(SwGate *gate, const SwRun *run)
{
    SwBacklog *backlog = &gate->backlog;
    SwRun *next = spares_the_disk(gate, run->band) ? sw_run_next_resident(backlog, run)
                  : run->simple                    ? sw_run_next_alike(backlog, run)
                                                   : NULL;

    if (next)
        backlog->bands[run->band].ahead = next;
}

SwServeResult sw_gate_serve(SwGate *gate, SwTime now)
{
    SwBacklog *backlog = &gate->backlog;
    const SwHost *host = &gate->setup.host;

    gate->now = now;
    sw_writeback_pump(backlog, now);
    if (!sw_band_turn(backlog, SW_BAND_URGENT))
        gate->interval.saturated = false;
    for (unsigned skips = 0; backlog->occupied != 0 && skips < MAX_SKIPS; skips++) {
        SwRun *turn = next_turn(gate);

        if (!turn)
            return gate->input_ended ? SW_SERVE_WAIT : SW_SERVE_EMPTY;

        SwRun *run = sw_queue_first(backlog, *turn->queue);
        const SwRunState state = sw_run_fetch(backlog, run);
        if (state == SW_RUN_DAMAGED) {
            sw_drop_unread(gate, run, SW_REASON_DISK_FAULT);
            return SW_SERVED;
        }
        if (state == SW_RUN_READY) {
            if (!host->has_room(host->context))
                return SW_SERVE_WAIT;
            if (run == turn && run->records == 1 && run->band != SW_BAND_OVERDUE && gate->by_flow &&
                !backlog->stalled)
                choose_successor(gate, run);
            dequeue(gate, run, turn->band);
            return SW_SERVED;
        }
        /* With `debug.defer`, a run waits for a seal, which a full memory cannot. */
        if (!run->block && !sw_run_is_sealed(backlog, run) &&
            (gate->input_ended || sw_gate_is_crowded(gate)))
            sw_backlog_seal(backlog);
        if (turn == backlog->bands[turn->band].ahead) {
            backlog->bands[turn->band].ahead = NULL;
            continue;
        }
        if (!backlog->stalled)
            return SW_SERVE_WAIT;
        backlog->bands[turn->band].skipped = turn;
    }
    return backlog->occupied != 0 ? SW_SERVE_WAIT : SW_SERVE_EMPTY;
}
