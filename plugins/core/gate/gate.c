/* SPDX-License-Identifier: GPL-2.0-only */
/* A gate's life: set-up, the periodic look at its load, and shutdown. */
#include "core/gate/account.h"
#include "core/queue/writeback.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define INTERVAL (20 * SW_MS)
/* With `debug.defer`, how long a block stays open before it is sent through the disk. */
#define FORCED_SEAL_INTERVAL (200 * SW_MS)
/* Few flows have losses to report at one time, so accounts take only this part of the memory. */
#define ACCOUNT_PARTS 16

/* Flows that are open already go on growing, so the rest of the engine's memory is theirs. */
#define CROWDED_ENGINE 0.7

static bool is_live(const SwGate *gate)
{
    return !gate->setup.offline && !gate->setup.simulated;
}

static bool init_tracking(SwGate *gate)
{
    const SwConfig *config = gate->config;
    uint64_t memory = config->flow_memory / gate->setup.gates;

    /* The filters take over TCP, and leave the other protocols a quarter. */
    if (config->mode == SW_MODE_CUTOFF && config->tracker == SW_TRACKER_BLOOM) {
        if (!sw_bloom_init(&gate->bloom, memory - memory / 4))
            return false;
        memory /= 4;
    }
    const uint64_t for_accounts = memory / ACCOUNT_PARTS;
    return sw_labeller_init(&gate->labeller, &config->parse, &gate->setup.key) &&
           sw_flow_table_init(&gate->table, memory - for_accounts, config->idle, is_live(gate)) &&
           sw_accounts_init(&gate->accounts,
                            (uint32_t)SW_MIN(for_accounts / sizeof(SwAccount), SW_MAX_ACCOUNTS));
}

static bool init_spool(SwGate *gate)
{
    const SwConfig *config = gate->config;
    const SwSpoolConfig spool = {
        .memory = config->spool_memory / gate->setup.gates,
        .disk = gate->setup.disk,
        .disk_size = config->disk.max_size,
        .interface = gate->setup.interface,
        .prefault = is_live(gate) && !config->dry_run,
        .synchronous = gate->setup.simulated,
        .through_disk = config->forced_defer != SW_DEFER_NONE,
    };

    gate->model.memory = (double)spool.memory;
    if (config->disk.directory && sw_config_pages(config))
        gate->model.disk = (double)config->disk.max_size / gate->setup.gates;
    return sw_spool_init(&gate->spool, &spool);
}

static bool is_idle(const SwGate *gate)
{
    const SwConfig *config = gate->config;

    return gate->control.untimed && config->mode != SW_MODE_CUTOFF && !config->dry_run &&
           config->forced_defer == SW_DEFER_NONE &&
           !sw_offenders_any(gate->setup.offenders, gate->now);
}

SwGate *sw_gate_create(const SwGateSetup *setup, SwTime now, SwError *error)
{
    if (setup->config->spool_memory / setup->gates < SW_MIN_SPOOL_MEMORY) {
        sw_fail(error, "spool.memory is too small: %u capture threads need at least %" PRIu64 "kb",
                setup->gates, setup->gates * SW_MIN_SPOOL_MEMORY / SW_KB);
        return NULL;
    }

    SwGate *gate = aligned_alloc(_Alignof(SwGate), sizeof(SwGate));
    if (gate) {
        memset(gate, 0, sizeof(*gate));
        gate->setup = *setup;
        gate->config = setup->config;
        gate->now = gate->interval_start = gate->top_flows.since = now;
        gate->events.host = &gate->setup.host;
        sw_control_init(&gate->control, gate->config);
        gate->idle = is_idle(gate);
        if (init_tracking(gate) && init_spool(gate))
            return gate;
        sw_gate_destroy(gate);
    }
    sw_fail(error, "cannot allocate spool.memory and flows.memory: out of memory");
    return NULL;
}

void sw_gate_destroy(SwGate *gate)
{
    sw_spool_free(&gate->spool);
    sw_accounts_free(&gate->accounts);
    sw_bloom_free(&gate->bloom);
    sw_flow_table_free(&gate->table);
    sw_labeller_free(&gate->labeller);
    free(gate);
}

/* Seconds of one engine's time. */
static double take_busy_time(SwGate *gate, SwFate fate)
{
    const int64_t busy_ns = atomic_exchange_explicit(&gate->busy_ns[fate], 0, memory_order_relaxed);

    gate->counts.engine_ns += (uint64_t)busy_ns;
    return (double)busy_ns / 1e9 / gate->setup.engines;
}

static void measure_load(SwGate *gate, SwTime span)
{
    const SwSpool *spool = &gate->spool;
    SwInterval *interval = &gate->interval;
    SwLoad *load = &gate->load;

    interval->span = span;
    interval->busy = (SwTime)(take_busy_time(gate, SW_FATE_URGENT) * SW_SECOND);
    interval->urgent = spool->lanes[SW_BAND_URGENT].amount;
    interval->urgent_age = gate->engine_absent ? 0 : sw_gate_age_of(gate, SW_BAND_URGENT);
    interval->saturated &= !gate->engine_absent;
    sw_load_measure(&gate->speed, interval, spool->config.memory, load);
    load->drop_share = gate->drop_share;
    load->memory_fill = sw_spool_fill(spool);
    load->head_wait =
        sw_seconds(SW_MAX(interval->urgent_age, sw_gate_age_of(gate, SW_BAND_POSTPONED)));
    load->untracked_postponed &= (spool->occupied & 1U << SW_BAND_POSTPONED) != 0;
    load->flooded = gate->config->mode == SW_MODE_AUTO &&
                    sw_spool_is_flooded(spool, SW_BAND_POSTPONED) &&
                    2 * interval->empty > interval->served.packets;
    load->backlog = (spool->occupied & (1U << SW_BAND_POSTPONED | 1U << SW_BAND_TAILS)) != 0;
    *interval = (SwInterval){ .saturated = interval->urgent.packets > 0 };
    gate->drop_share = 0;
}

/* The model runs on packet time: by the clock, an engine that falls behind is merely busy. */
static bool model_load(SwGate *gate)
{
    const SwTime span = gate->latest_timestamp - gate->rehearsed_until;

    if (span >= 0 && span < SW_MS)
        return false;
    gate->rehearsed_until = gate->latest_timestamp;
    if (span < 0)
        return false;
    for (SwFate fate = 0; fate < SW_FATES; fate++)
        gate->rehearsed[fate].seconds = take_busy_time(gate, fate);
    gate->load.untracked_postponed = false;
    sw_model_update(&gate->model, gate->rehearsed, sw_seconds(span), &gate->load);
    memset(gate->rehearsed, 0, sizeof(gate->rehearsed));
    return true;
}

static void follow_load(SwGate *gate, SwTime span)
{
    gate->early_turns = 0;
    /* First, or new flows would be refused for want of room that tails are about to give up. */
    sw_gate_make_room(gate);
    gate->engine_crowded = gate->setup.engine_fill && gate->setup.engine_fill() > CROWDED_ENGINE;
    if (!gate->config->dry_run)
        measure_load(gate, span);
    else if (!model_load(gate))
        return;
    /* The histogram misses the packets that take the short cut, so it starts with a backlog. */
    if (gate->idle && !gate->spool.occupied)
        gate->control.histogram = (SwHistogram){ 0 };
    sw_control_update(&gate->control, &gate->load, gate->now);
    if (gate->spool.config.through_disk && gate->now >= gate->next_seal) {
        sw_spool_seal(&gate->spool);
        gate->next_seal = gate->now + FORCED_SEAL_INTERVAL;
    }
}

/*
 * A burst can fill the last of the memory within an interval, and leave none for open flows. A
 * flood is followed from earlier on, so that its own flows are cut before any shallower one.
 */
static void follow_surge(SwGate *gate)
{
    const bool flood =
        gate->control.mostly_junk || sw_spool_is_flooded(&gate->spool, SW_BAND_TAILS);
    const double from = flood ? SW_WORTHLESS_PRESSURE : SW_EVICTION_FILL;

    sw_gate_shed_flood(gate);
    if (sw_spool_fill(&gate->spool) <= SW_CLAMP(gate->control.now.pressure, from, SW_REFUSAL_FILL))
        return;
    sw_gate_make_room(gate);
    sw_control_surge(&gate->control, sw_spool_fill(&gate->spool), gate->now);
}

bool sw_gate_tick(SwGate *gate, SwTime now)
{
    const SwTime span = now - gate->interval_start;

    gate->now = now;
    sw_pager_pump(&gate->spool, now);
    if (span < INTERVAL) {
        if (gate->spool.occupied && !gate->setup.offline)
            follow_surge(gate);
        return false;
    }
    gate->interval_start = now;
    if (gate->setup.commands && !gate->config->dry_run) {
        gate->passing = gate->setup.commands->pass;
        gate->drop_until = gate->setup.commands->drop_until;
    }
    if (!gate->setup.offline)
        follow_load(gate, span);
    gate->idle = is_idle(gate);
    sw_top_flows_tick(&gate->top_flows, now);
    sw_flow_events_flush(&gate->events, now);
    sw_gate_settle_losses(gate);
    sw_report_losses(gate);
    return true;
}

void sw_gate_note_drops(SwGate *gate, uint64_t packets, uint64_t drops)
{
    if (packets <= gate->capture_packets)
        return;
    gate->drop_share =
        (double)(drops - gate->capture_drops) / (double)(packets - gate->capture_packets);
    gate->model.unseen = gate->drop_share;
    gate->capture_packets = packets;
    gate->capture_drops = drops;
}

void sw_gate_note_silence(SwGate *gate, SwTime timestamp)
{
    gate->latest_timestamp = SW_MAX(gate->latest_timestamp, timestamp);
}

void sw_gate_note_engine(SwGate *gate, bool present)
{
    gate->engine_absent = !present;
}

bool sw_gate_is_passing(const SwGate *gate)
{
    return gate->passing;
}

bool sw_gate_is_crowded(const SwGate *gate)
{
    /* A few megabytes keep the disk busy, and are soon drained at the end of the file. */
    const SwPool *blocks = &gate->spool.blocks;

    return gate->spool.occupied != 0 &&
           (blocks->used > 16 || sw_pool_left(&gate->spool.buffers) < SW_BANDS + 3);
}

void sw_gate_unplug(SwGate *gate)
{
    sw_spool_seal(&gate->spool);
}

bool sw_gate_save(SwGate *gate, SwTime now, bool give_up)
{
    SwSpool *spool = &gate->spool;

    if (spool->config.disk)
        sw_disk_hurry(spool->config.disk);
    sw_pager_pump(spool, now);
    if (spool->jobs_out == 0 && !spool->saving)
        sw_pager_save(spool);
    if (spool->jobs_out > 0 && !give_up)
        return false;
    sw_pager_abandon_unsaved(spool);
    sw_flow_events_flush(&gate->events, SW_NEVER);
    sw_report_all_losses(gate);
    return true;
}

SwStats sw_gate_stats(const SwGate *gate)
{
    const SwConfig *config = gate->config;
    const SwSpool *spool = &gate->spool;
    SwStats stats = {
        .counts = gate->counts,
        .heaviest = gate->top_flows.latest,
        .gauges = {
            .step = gate->control.step,
            .limit = config->mode == SW_MODE_CUTOFF ? config->classes.list[0].cutoff.bytes
                                                    : gate->control.now.limit,
            .delay = config->dry_run ? (SwTime)(gate->load.delay * SW_SECOND)
                                     : sw_gate_age_of(gate, SW_BAND_URGENT),
            .watermark = gate->latest_timestamp,
        },
    };

    sw_amount_add(&stats.counts.lost, spool->lost.packets, spool->lost.bytes);
    for (SwFate fate = 0; fate < SW_FATES; fate++)
        stats.counts.engine_ns += (uint64_t)gate->busy_ns[fate];
    stats.counts.backlog = sw_spool_backlog(spool);
    stats.counts.memory_used = spool->buffers.used * spool->buffers.item_size;
    for (SwBand lane = 0; lane < SW_BANDS; lane++) {
        stats.gauges.oldest = SW_MAX(stats.gauges.oldest, sw_gate_age_of(gate, lane));
        stats.gauges.watermark = SW_MIN(stats.gauges.watermark, sw_spool_earliest(spool, lane));
    }
    return stats;
}

uint32_t sw_gate_slots(const SwGate *gate)
{
    return sw_flow_table_capacity(&gate->table);
}

unsigned sw_gate_mark(SwGate *gate, uint32_t slot, unsigned marks)
{
    if (slot == SW_NO_SLOT)
        return marks;

    atomic_uchar *field = sw_slot_marks(&gate->table, slot);
    unsigned before = atomic_load_explicit(field, memory_order_relaxed);
    if ((before & marks) != marks)
        before = atomic_fetch_or_explicit(field, (unsigned char)marks, memory_order_relaxed);
    return before;
}

void sw_gate_charge(SwGate *gate, SwFate fate, int64_t nanoseconds)
{
    atomic_fetch_add_explicit(&gate->busy_ns[fate], nanoseconds, memory_order_relaxed);
}
