/* SPDX-License-Identifier: GPL-2.0-only */
#include "core/gate/evict.h"

#include "core/policy/rank.h"

/* Records that one call may look at. A run is finished once it is begun. */
#define EXPIRY_BUDGET   2048
#define EVICTION_BUDGET 128
#define STALE_BUDGET    2048
/* Expiry runs at intervals, and so must start a little early. */
#define EXPIRY_MARGIN (100 * SW_MS)
/* A run that the disk has not returned this long past its time is given up. */
#define READ_GRACE (2 * SW_SECOND)
/* Beyond this, memory has no room for what comes back from the disk. */
#define MAX_RECALL_PRESSURE 960

typedef struct {
    SwGate *gate;
    SwReason reason;
    bool whole;      /* see sw_drop_stored() */
    bool relentless; /* even what the engine needs goes */
    SwLimits limits;
    long budget;
    bool dropped;
} Pass;

static bool drop_unless_needed(void *context, const SwRecord *record, bool may_stay)
{
    Pass *pass = context;
    const SwFlow *flow = sw_flow_of_record(pass->gate, record);

    pass->budget--;
    if (may_stay && pass->reason == SW_REASON_COMMAND &&
        sw_expiry_of(pass->gate, record->queued_ms, SW_NEVER) == SW_REASONS)
        return true; /* it came after the command */
    if (may_stay && !pass->relentless && sw_is_needed(flow, record) &&
        (flow->known || !pass->whole))
        return true;
    sw_drop_stored(pass->gate, record, pass->reason, pass->whole);
    pass->dropped = true;
    return false;
}

/* A refusal takes a packet to name its flow, and the engine needs those that close one. */
static bool needs_no_reading(SwGate *gate, const SwRun *run)
{
    const SwFlow *flow = run->simple ? sw_flow_at(&gate->table, run->slot) : NULL;

    return flow && (flow->known ? !run->closes : flow->refused);
}

/* Returns false if the run must first come back from the disk. */
static bool expire_run(Pass *pass, SwRun *run, SwTime limit)
{
    SwGate *gate = pass->gate;
    SwBacklog *backlog = &gate->backlog;

    pass->budget--;
    if (run->block && !run->block->readable && needs_no_reading(gate, run))
        sw_drop_unread(gate, run, pass->reason);
    else if (!run->block || sw_run_fetch(backlog, run) == SW_RUN_READY) {
        if (sw_run_filter(backlog, run, drop_unless_needed, pass))
            sw_run_move(backlog, run, SW_BAND_OVERDUE, sw_flow_time(gate->now));
    } else if (run->block->damaged || sw_run_age(gate, run) > limit + READ_GRACE)
        sw_drop_unread(gate, run, SW_REASON_DISK_FAULT);
    else
        return false;
    return true;
}

void sw_expire(SwGate *gate)
{
    const SwTime max_delay = gate->config->max_delay;
    const SwTime limit = max_delay - SW_MIN(EXPIRY_MARGIN, max_delay / 8);
    Pass pass = { gate, .whole = true, .budget = EXPIRY_BUDGET };
    SwRun *run;

    for (SwBand band = 0; band < SW_BANDS; band++) {
        pass.relentless = band == SW_BAND_OVERDUE;
        while (pass.budget > 0 && (run = sw_band_front(&gate->backlog, band)) &&
               (pass.reason = sw_expiry_of(gate, run->queued_ms, limit)) != SW_REASONS &&
               (!pass.relentless || sw_run_age(gate, run) > limit) && expire_run(&pass, run, limit))
            continue;
    }
}

/* Ranks what is stored as it would rank an arrival at that depth. `flow` may be NULL. */
static SwRank rank_of(Pass *pass, SwFlow *flow, const SwRecord *record, bool opens,
                      const SwRun *run)
{
    SwGate *gate = pass->gate;
    const SwFlow stand_in = { .name = record->order, .depth = record->payload };
    const SwPosition position = {
        .depth = record->depth,
        .sent = record->flags & SW_RECORD_HEAD ? 0 : (uint32_t)SW_MIN(record->depth, UINT32_MAX),
        .packets = !opens,
        .advances = true,
        .control = record->flags & SW_RECORD_CLOSER,
        .stray = record->flags & SW_RECORD_STRAY,
    };
    SwCase packet = flow ? sw_gate_case(gate, flow, &position)
                         : sw_case_of(gate->config, &stand_in, 0, &position);

    packet.stalled = sw_queue_is_stalled(gate, *run->queue);
    packet.suspect = flow && flow->promoted && sw_band_is_suspect(run->band);
    packet.silent_ms = flow ? sw_flow_time(gate->now) - flow->seen_ms : 0;
    packet.waited_ms = sw_flow_time(gate->now) - record->queued_ms;
    return sw_rank(&packet, &pass->limits);
}

static bool is_worth_less(Pass *pass, SwFlow *flow, const SwRun *run, bool opens)
{
    const SwRecord first = { .depth = run->depth,
                             .flags = run->head ? SW_RECORD_HEAD : 0,
                             .queued_ms = run->queued_ms };

    return sw_should_drop(rank_of(pass, flow, &first, opens, run), &pass->limits);
}

static void measure(Pass *pass)
{
    pass->limits.pressure = sw_pressure_of(sw_backlog_fill(&pass->gate->backlog));
}

static void evict_whole(Pass *pass, SwFlow *flow)
{
    SwBacklog *backlog = &pass->gate->backlog;

    pass->whole = true;
    for (SwRun *run = sw_queue_last(backlog, flow->queue), *before; run && pass->budget > 0;
         run = before) {
        before = sw_run_before(backlog, run);
        if (!run->block)
            sw_run_filter(backlog, run, drop_unless_needed, pass);
        else if (needs_no_reading(pass->gate, run))
            sw_drop_unread(pass->gate, run, pass->reason);
        pass->budget--;
    }
}

/* The end of a flow that has lost its tail must not wait behind other tails, holding memory. */
static void advance_remnant(SwGate *gate, const SwFlow *flow)
{
    SwBacklog *backlog = &gate->backlog;
    SwRun *run = sw_queue_last(backlog, flow->queue);
    SwRun *remnant = NULL;

    for (; run && run->band == SW_BAND_TAILS && run->payload == 0;
         run = sw_run_before(backlog, run))
        remnant = run;
    if (remnant && (!run || run->band < SW_BAND_TAILS))
        sw_runs_move(backlog, remnant, run ? run->band : SW_BAND_URGENT, sw_flow_time(gate->now));
}

/* From the end, so that what is left of the flow has no hole. */
static void evict_tail(Pass *pass, SwFlow *flow)
{
    SwBacklog *backlog = &pass->gate->backlog;
    const unsigned before = flow->cut;
    SwTime latest = 0;

    pass->whole = false;
    for (SwRun *run = sw_queue_last(backlog, flow->queue), *earlier; run && pass->budget-- > 0;
         run = earlier) {
        earlier = sw_run_before(backlog, run);
        if (run->filtered || sw_run_amount(run).packets == 0)
            continue;
        if (run->block || run->generation != flow->generation ||
            !is_worth_less(pass, flow, run, false))
            break;
        latest = SW_MAX(latest, run->latest);
        sw_run_filter(backlog, run, drop_unless_needed, pass);
        measure(pass);
    }
    if (latest == 0)
        return;
    advance_remnant(pass->gate, flow);
    sw_announce_new_cut(pass->gate, flow, before, latest, false);
}

typedef struct {
    Pass *pass;
    const SwRun *run;
} Sharing;

/* Here the end of a flow cannot be found, so only whole flows go, and what has the least value. */
static bool drop_if_expendable(void *context, const SwRecord *record, bool may_stay)
{
    Pass *pass = ((Sharing *)context)->pass;
    SwFlow *flow = sw_flow_of_record(pass->gate, record);
    const bool opens = !flow || (sw_is_current(flow, record) && !flow->known);
    const SwRank rank = rank_of(pass, flow, record, opens, ((Sharing *)context)->run);
    /* It is not known which class a packet with no entry has. */
    const bool expendable = flow || (record->flags & SW_RECORD_EXPENDABLE);

    if (!may_stay || sw_is_refused(flow, record) ||
        (expendable && sw_should_drop(rank, &pass->limits) &&
         (opens || rank.value == SW_VALUE_SURPLUS)))
        return drop_unless_needed(pass, record, may_stay);
    pass->budget--;
    return true;
}

/* The flow whose own queue the run is in, or NULL. */
static SwFlow *owner_of(SwGate *gate, const SwRun *run)
{
    SwFlow *flow = run->slot != SW_NO_SLOT ? sw_flow_at(&gate->table, run->slot) : NULL;

    return flow && run->queue == &flow->queue ? flow : NULL;
}

static void evict_from(Pass *pass, SwRun *run)
{
    SwGate *gate = pass->gate;
    SwFlow *flow = owner_of(gate, run);

    pass->budget--;
    if (!flow) {
        pass->whole = true;
        if (run->expendable || sw_queue_is_stalled(gate, *run->queue))
            sw_run_filter(&gate->backlog, run, drop_if_expendable, &(Sharing){ pass, run });
    } else if (!flow->known &&
               (flow->refused ||
                is_worth_less(pass, flow, sw_queue_first(&gate->backlog, flow->queue), true))) {
        evict_whole(pass, flow);
    } else {
        evict_tail(pass, flow);
    }
    measure(pass);
}

static bool keep_all(void *context, const SwRecord *record, bool may_stay)
{
    ((Pass *)context)->budget--;
    return may_stay || drop_unless_needed(context, record, false);
}

/*
 * A file goes only with its last run, so a run that is worth keeping comes back to memory. Returns
 * false if the run must first be read.
 */
static bool evict_stored(Pass *pass, SwRun *run)
{
    SwGate *gate = pass->gate;
    SwFlow *flow = owner_of(gate, run);
    const bool goes = flow && is_worth_less(pass, flow, run, false);

    if (!goes && pass->limits.pressure >= MAX_RECALL_PRESSURE)
        return true;
    pass->whole = run->band == SW_BAND_SURPLUS;
    if (goes && needs_no_reading(gate, run))
        sw_drop_unread(gate, run, pass->reason);
    else if (sw_run_fetch(&gate->backlog, run) != SW_RUN_READY)
        return run->block->damaged;
    else
        sw_run_filter(&gate->backlog, run, goes ? drop_unless_needed : keep_all, pass);
    pass->dropped = true;
    return true;
}

/*
 * With no tail left in memory, those on a full disk make way for heads, the newest first. It waits
 * for each of the disk's answers, since that may be all the room that was needed.
 */
static void evict_from_disk(Pass *pass, SwBandList *band)
{
    const SwBlocks *blocks = &pass->gate->backlog.blocks;

    if (!band->sweep)
        band->sweep = TAILQ_LAST(&band->runs, SwRuns);
    for (SwRun *run; (run = band->sweep) && pass->budget-- > 0 && blocks->full &&
                     blocks->jobs_out == 0 && pass->limits.pressure > SW_VALUE_SHALLOW_TAIL;) {
        if (run->block && !run->due && !evict_stored(pass, run))
            return;
        if (band->sweep == run)
            band->sweep = TAILQ_PREV(run, SwRuns, in_band);
    }
}

/*
 * The flows that triage has finished with are at the front, and the sweep might take long to come.
 * Returns whether they have made all the room that new flows need.
 */
static bool evict_stale(Pass *pass)
{
    SwGate *gate = pass->gate;
    SwBandList *band = &gate->backlog.bands[SW_BAND_POSTPONED];

    pass->budget = STALE_BUDGET;
    if (!band->stale || sw_run_age(gate, band->stale) < SW_GRACE_MS * SW_MS)
        band->stale = TAILQ_FIRST(&band->runs);
    for (SwRun *run; (run = band->stale) && sw_run_age(gate, run) >= SW_GRACE_MS * SW_MS &&
                     pass->budget > 0 && pass->limits.pressure > SW_VALUE_NEW_FLOW;) {
        band->stale = TAILQ_NEXT(run, in_band);
        if (run->block)
            pass->budget--;
        else
            evict_from(pass, run);
    }
    return pass->dropped && pass->limits.pressure <= SW_VALUE_NEW_FLOW;
}

static bool goes_on(const Pass *pass)
{
    return pass->budget > 0 && pass->limits.pressure > SW_VALUE_SURPLUS;
}

bool sw_evict(SwGate *gate)
{
    SwBacklog *backlog = &gate->backlog;
    Pass pass = { gate, SW_REASON_SPOOL_FULL, .limits = gate->control.now,
                  .budget = EVICTION_BUDGET };
    SwRun *run;

    measure(&pass);
    /* A flood must not have to wait until the sweep comes by. */
    for (int pinned = 0; pinned < 2; pinned++) {
        const struct SwRuns *surplus = &backlog->bands[SW_BAND_SURPLUS].in_memory[pinned];

        for (const SwRun *tried = NULL;
             goes_on(&pass) && (run = TAILQ_FIRST(surplus)) && run != tried; tried = run)
            evict_from(&pass, run);
    }
    /* While that is enough, a sweep in each interval will do. */
    if (pass.limits.triage && evict_stale(&pass) && gate->swept_pressure != 0)
        return false;
    pass.budget = EVICTION_BUDGET;
    while (goes_on(&pass) && (run = sw_backlog_sweep(backlog)))
        evict_from(&pass, run);
    if (pass.dropped || !backlog->blocks.full || pass.limits.pressure <= SW_VALUE_SHALLOW_TAIL)
        return pass.dropped;
    pass.budget = EVICTION_BUDGET;
    sw_writeback_keep_for_heads(backlog);
    for (SwBand band = SW_BAND_SURPLUS; band >= SW_BAND_TAILS; band--)
        evict_from_disk(&pass, &backlog->bands[band]);
    return pass.dropped || backlog->blocks.jobs_out > 0;
}
