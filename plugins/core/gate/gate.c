/* SPDX-License-Identifier: GPL-2.0-only */
/* A gate's life: set-up, the periodic look at its load, and shutdown. */
#include "core/gate/dry_run.h"
#include "core/gate/evict.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define INTERVAL (20 * SW_MS)
/* With `debug.defer`, how long a block stays open before it is sent through the disk. */
#define FORCED_SEAL_INTERVAL (200 * SW_MS)
/* Few flows have losses to report at one time, so accounts take only this part of the memory. */
#define ACCOUNT_PARTS 16

/* From this part of a memcap, the rest is for flows that are open already. Stock sits near 0.85. */
#define ENGINE_SHORT 0.9
/* A run takes records for no longer, or expiry would take its newest too early. */
#define MAX_RUN_TIME (2 * SW_SECOND)
#define RUNS_A_DELAY 16
/* A sweep that found nothing is repeated once pressure has risen by so much. */
#define SWEEP_STEP 2
/* A few megabytes keep the disk busy, and are soon drained at the end of a file. */
#define CROWDED_SIZE (16 * SW_MB)
#define CROWDED_FILL 0.4

static bool is_live(const SwGate *gate)
{
    return !gate->setup.offline && !gate->setup.simulated;
}

static bool init_tracking(SwGate *gate)
{
    const SwConfig *config = gate->config;
    uint64_t memory = config->flow_memory / gate->setup.shared->gates;

    /* The filters take over TCP, and leave the other protocols a quarter. */
    if (sw_config_has(config, SW_FIXED_LIMIT) && config->tracker == SW_TRACKER_BLOOM) {
        if (!sw_bloom_init(&gate->bloom, memory - memory / 4))
            return false;
        memory /= 4;
    }
    const uint64_t for_accounts = memory / ACCOUNT_PARTS;
    return sw_labeller_init(&gate->labeller, &config->parse, &gate->setup.shared->key) &&
           sw_flow_table_init(&gate->table, memory - for_accounts, config->idle, is_live(gate)) &&
           sw_accounts_init(&gate->accounts,
                            (uint32_t)SW_MIN(for_accounts / sizeof(SwAccount), SW_MAX_ACCOUNTS));
}

/* The buffers for the disk take an eighth of a gate's share of memory. */
static SwBlocksConfig blocks_for(const SwShared *shared)
{
    const uint64_t share = shared->config->spool_memory / shared->gates;
    const uint64_t size =
        SW_CLAMP(share / 128, SW_MIN_BLOCK_SIZE, SW_MB) / SW_BLOCK_ALIGNMENT * SW_BLOCK_ALIGNMENT;

    return (SwBlocksConfig){
        .disk = shared->disk,
        .block_size = (uint32_t)size,
        .buffers = shared->disk ? (uint32_t)SW_CLAMP(share / 8 / size, 4, 16) : 0,
    };
}

bool sw_shared_allocate(SwShared *shared, unsigned gates, bool live, SwError *error)
{
    const SwConfig *config = shared->config;

    if (config->spool_memory / gates < SW_MIN_SPOOL_MEMORY)
        return sw_fail(error,
                       "spool.memory is too small: %u capture threads need at least %" PRIu64 "kb",
                       gates, gates * SW_MIN_SPOOL_MEMORY / SW_KB);
    shared->gates = gates;

    const SwBlocksConfig blocks = blocks_for(shared);
    const uint64_t buffers = (uint64_t)gates * blocks.buffers * blocks.block_size;
    return sw_arena_init(&shared->arena, config->spool_memory - buffers, gates,
                         live && !config->dry_run) ||
           sw_fail(error, "cannot allocate spool.memory: out of memory");
}

static bool init_backlog(SwGate *gate)
{
    const SwConfig *config = gate->config;
    SwShared *shared = gate->setup.shared;
    SwBacklogConfig backlog = {
        .arena = &shared->arena,
        .blocks = blocks_for(shared),
        .disk_size = config->disk.max_size,
        .gates = shared->gates,
        .run_ms =
            (uint32_t)(SW_CLAMP(config->max_delay / RUNS_A_DELAY, SW_MS, MAX_RUN_TIME) / SW_MS),
    };

    backlog.blocks.interface = gate->setup.interface;
    backlog.blocks.prefault = is_live(gate);
    backlog.blocks.synchronous = gate->setup.simulated;
    backlog.blocks.through_disk = config->forced_defer != SW_DEFER_NONE;
    gate->model.memory = (double)config->spool_memory / shared->gates;
    if (config->disk.directory && sw_config_has(config, SW_PAGES))
        gate->model.disk = (double)config->disk.max_size / shared->gates;
    return sw_backlog_init(&gate->backlog, &backlog);
}

static bool is_idle(const SwGate *gate)
{
    const SwConfig *config = gate->config;

    return gate->control.untimed && !sw_config_has(config, SW_FIXED_LIMIT) && !config->dry_run &&
           config->forced_defer == SW_DEFER_NONE &&
           !sw_offenders_any(&gate->setup.shared->offenders, gate->now);
}

SwGate *sw_gate_create(const SwGateSetup *setup, SwTime now, SwError *error)
{
    SwGate *gate = aligned_alloc(_Alignof(SwGate), sizeof(SwGate));

    if (gate) {
        memset(gate, 0, sizeof(*gate));
        gate->setup = *setup;
        gate->config = setup->shared->config;
        gate->by_flow = sw_config_has(gate->config, SW_BY_FLOW);
        gate->now = gate->interval_start = gate->top_flows.since = now;
        gate->events.host = &gate->setup.host;
        if (gate->config->dry_run)
            gate->setup.host.offload = NULL;
        sw_control_init(&gate->control, gate->config);
        gate->idle = is_idle(gate);
        if (init_tracking(gate) && init_backlog(gate))
            return gate;
        sw_gate_destroy(gate);
    }
    sw_fail(error, "cannot allocate flows.memory and the index for spool.max-size: out of memory");
    return NULL;
}

void sw_gate_destroy(SwGate *gate)
{
    sw_backlog_free(&gate->backlog);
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

static SwTime age_of_turn(const SwGate *gate, SwBand band)
{
    return sw_run_age(gate, sw_band_turn(&gate->backlog, band));
}

static SwTime oldest_wait(const SwGate *gate)
{
    SwTime oldest = 0;

    for (SwBand band = 0; band < SW_BANDS; band++)
        oldest = SW_MAX(oldest, sw_run_age(gate, sw_band_front(&gate->backlog, band)));
    return oldest;
}

static void measure_load(SwGate *gate, SwTime span, double busy)
{
    const SwBacklog *backlog = &gate->backlog;
    SwInterval *interval = &gate->interval;
    SwLoad *load = &gate->load;

    interval->span = span;
    interval->busy = (SwTime)(busy * SW_SECOND);
    interval->urgent = backlog->bands[SW_BAND_URGENT].amount;
    interval->urgent_age = gate->engine_absent ? 0 : age_of_turn(gate, SW_BAND_URGENT);
    interval->saturated &= !gate->engine_absent;
    sw_load_measure(&gate->speed, interval, gate->config->spool_memory / gate->setup.shared->gates,
                    load);
    load->drop_share = gate->drop_share;
    load->memory_fill = sw_backlog_fill(backlog);
    load->head_wait =
        sw_seconds(SW_MAX(interval->urgent_age, age_of_turn(gate, SW_BAND_POSTPONED)));
    load->oldest = gate->engine_absent ? 0 : sw_seconds(oldest_wait(gate));
    load->backlog = (backlog->occupied & ~(1U << SW_BAND_URGENT | 1U << SW_BAND_OVERDUE)) != 0;
    *interval = (SwInterval){ .saturated = interval->urgent.packets > 0 };
    gate->drop_share = 0;
}

static void follow_load(SwGate *gate, SwTime span)
{
    const SwShared *shared = gate->setup.shared;
    double busy[SW_FATES];

    if (gate->config->dry_run && !sw_dry_run_is_due(gate))
        return;
    for (SwFate fate = 0; fate < SW_FATES; fate++)
        busy[fate] = take_busy_time(gate, fate);
    if (gate->config->dry_run)
        sw_dry_run_measure(gate, busy);
    else
        measure_load(gate, span, busy[SW_FATE_URGENT]);
    gate->load.engine_short = shared->engine_fill && shared->engine_fill() > ENGINE_SHORT;
    gate->load.arrivals = gate->counts.seen.packets - gate->seen_before;
    gate->seen_before = gate->counts.seen.packets;
    /* The histogram misses the packets that take the short cut, so it starts with a backlog. */
    if (gate->idle && !gate->backlog.occupied)
        gate->control.controllers.histogram = (SwHistogram){ 0 };
    sw_control_update(&gate->control, &gate->load, gate->now);
}

static void follow_commands(SwGate *gate)
{
    const SwCommands *commands = &gate->setup.shared->commands;

    gate->control.passing = commands->pass;
    if (commands->drop_until != gate->drop_until)
        sw_backlog_seal(&gate->backlog);
    gate->drop_until = commands->drop_until;
}

static void tend_backlog(SwGate *gate)
{
    SwBacklog *backlog = &gate->backlog;
    SwDisk *disk = gate->setup.shared->disk;

    if (disk && is_live(gate))
        sw_writeback_note_stall(backlog, sw_disk_is_stalled(disk));
    if (backlog->blocks.config.through_disk && gate->now >= gate->next_seal) {
        sw_backlog_seal(backlog);
        gate->next_seal = gate->now + FORCED_SEAL_INTERVAL;
    }
    sw_expire(gate);
    gate->swept_pressure = 0;
}

/* A burst can fill the last of the memory within an interval, so this follows it all the time. */
static void follow_pressure(SwGate *gate)
{
    unsigned pressure = sw_pressure_of(sw_backlog_fill(&gate->backlog));

    if (pressure <= SW_VALUE_SURPLUS || pressure < gate->swept_pressure + SWEEP_STEP)
        return;

    const bool dropped = sw_evict(gate);
    pressure = sw_pressure_of(sw_backlog_fill(&gate->backlog));
    gate->swept_pressure = dropped ? 0 : pressure;
    if (pressure > gate->control.now.pressure)
        sw_control_surge(&gate->control, pressure, gate->now);
}

bool sw_gate_tick(SwGate *gate, SwTime now)
{
    const SwTime span = now - gate->interval_start;
    const bool loaded = !gate->setup.offline;

    gate->now = now;
    sw_writeback_pump(&gate->backlog, now);
    if (span >= INTERVAL && loaded && !gate->config->dry_run) {
        follow_commands(gate);
        tend_backlog(gate);
    }
    /* First, or new flows would be refused for want of room that tails are about to give up. */
    if (gate->backlog.occupied && loaded)
        follow_pressure(gate);
    if (span < INTERVAL)
        return false;
    gate->interval_start = now;
    if (loaded)
        follow_load(gate, span);
    gate->idle = is_idle(gate);
    sw_top_flows_tick(&gate->top_flows, now);
    sw_flow_events_flush(&gate->events, now);
    sw_settle_losses(gate);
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
    return gate->control.passing;
}

bool sw_gate_is_crowded(const SwGate *gate)
{
    return gate->backlog.occupied != 0 && (sw_backlog_amount(&gate->backlog).bytes > CROWDED_SIZE ||
                                           sw_backlog_fill(&gate->backlog) > CROWDED_FILL);
}

void sw_gate_unplug(SwGate *gate)
{
    gate->input_ended = true;
    sw_backlog_seal(&gate->backlog);
    /* The process may be killed long before the drain ends, as a container is after 10 s. */
    gate->backlog.eager = is_live(gate);
    if (gate->setup.shared->disk)
        sw_disk_hurry(gate->setup.shared->disk);
}

bool sw_gate_save(SwGate *gate, SwTime now, bool give_up)
{
    if (gate->setup.shared->disk)
        sw_disk_hurry(gate->setup.shared->disk);
    if (!sw_writeback_save(&gate->backlog, now) && !give_up)
        return false;

    const SwAmount lost = sw_writeback_abandon(&gate->backlog);
    sw_amount_add(&gate->counts.lost, lost.packets, lost.bytes);
    sw_flow_events_flush(&gate->events, SW_NEVER);
    sw_report_all_losses(gate);
    return true;
}

SwStats sw_gate_stats(const SwGate *gate)
{
    const SwConfig *config = gate->config;
    SwStats stats = {
        .counts = gate->counts,
        .heaviest = gate->top_flows.latest,
        .gauges = {
            .step = gate->control.step,
            .limit = sw_config_has(config, SW_FIXED_LIMIT) ? config->classes.list[0].cutoff.bytes
                                                    : gate->control.now.limit,
            .delay = config->dry_run ? (SwTime)(gate->load.delay * SW_SECOND)
                                     : age_of_turn(gate, SW_BAND_URGENT),
.oldest = oldest_wait(gate),
            .watermark = SW_MIN(gate->latest_timestamp, sw_backlog_earliest(&gate->backlog)),
        },
    };

    for (SwFate fate = 0; fate < SW_FATES; fate++)
        stats.counts.engine_ns += (uint64_t)gate->busy_ns[fate];
    stats.counts.backlog = sw_backlog_amount(&gate->backlog);
    stats.counts.memory_used = sw_backlog_memory(&gate->backlog);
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
