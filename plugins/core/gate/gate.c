/* SPDX-License-Identifier: GPL-2.0-only */
/* A gate's life: set-up, the periodic look at its load, and shutdown. */
#include "core/gate/context.h"
#include "core/gate/drop.h"
#include "core/gate/executor.h"
#include "core/gate/reconfigure.h"
#include "core/gate/shipping.h"
#include "core/gate/standby.h"
#include "core/gate/suspects.h"
#include "core/gate/tap.h"

#include <stdlib.h>
#include <string.h>

#define INTERVAL (20 * SW_MS)
/* So a full table is reported within a second. */
#define GAPS_A_TICK (2 * SW_GAPS_A_BATCH)
/* Few flows have losses to report at one time, so accounts take only this part of the memory. */
#define ACCOUNT_PARTS 16

/* From this part of a memcap, the rest is for flows that are open already. Stock sits near 0.85. */
#define ENGINE_SHORT 0.9
#define ENGINE_FULL  0.93
/* A few megabytes keep the disk busy, and are soon drained at the end of a file. */
#define CROWDED_SIZE (16 * SW_MB)
#define CROWDED_FILL 0.4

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
    gate->gaps = sw_map(sizeof(*gate->gaps), sw_gate_is_live(gate));
    return gate->gaps &&
           sw_labeller_init(&gate->labeller, &config->parse, &gate->setup.shared->key) &&
           sw_flow_table_init(&gate->table, memory - for_accounts, config->idle,
                              sw_gate_is_live(gate)) &&
           sw_accounts_init(&gate->accounts,
                            (uint32_t)SW_MIN(for_accounts / sizeof(SwAccount), SW_MAX_ACCOUNTS));
}

/* The buffers for the disk take an eighth of a gate's share of memory. */
static SwBlocksConfig blocks_for(const SwShared *shared)
{
    const uint64_t share = shared->memory_share;
    const uint64_t size =
        SW_CLAMP(share / 64, SW_MIN_BLOCK_SIZE, SW_MB) / SW_BLOCK_ALIGNMENT * SW_BLOCK_ALIGNMENT;

    return (SwBlocksConfig){
        .disk = shared->disk,
        .block_size = (uint32_t)size,
        .buffers = shared->disk ? (uint32_t)SW_CLAMP(share / 8 / size, 4, 16) : 0,
    };
}

bool sw_shared_allocate(SwShared *shared, unsigned gates, bool prefault, SwError *error)
{
    shared->gates = gates;
    shared->memory_share = SW_MAX(shared->config->spool_memory / gates, SW_MIN_SPOOL_MEMORY);

    const SwBlocksConfig blocks = blocks_for(shared);
    const uint64_t for_cells = shared->memory_share - (uint64_t)blocks.buffers * blocks.block_size;
    return sw_arena_init(&shared->arena, gates * for_cells, gates, prefault) ||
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
        .run_ms = sw_run_time_ms(config),
    };

    backlog.blocks.interface = gate->setup.interface;
    backlog.blocks.prefault = sw_gate_is_live(gate);
    backlog.blocks.synchronous = gate->setup.simulated;
    backlog.blocks.through_disk = config->forced_defer != SW_DEFER_NONE;
    return sw_backlog_init(&gate->backlog, &backlog);
}

static bool is_idle(const SwGate *gate)
{
    const SwConfig *config = gate->config;

    return gate->control.untimed && !sw_config_has(config, SW_FIXED_LIMIT) &&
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
        gate->top_flows.causes = setup->shared->causes;
        gate->standby = (SwStandby){ .ended = -SW_NEVER / 2, .not_before = now };
        gate->events.host = &gate->setup.host;
        gate->executor = gate->config->dry_run ? &sw_executor_dry : &sw_executor_real;
        sw_control_init(&gate->control, gate->config);
        if (gate->executor->start)
            gate->executor->start(gate);
        gate->idle = is_idle(gate);
        if (init_tracking(gate) && init_backlog(gate) && sw_suspects_init(gate) &&
            sw_context_init(gate) && sw_tap_init(gate) && sw_shipping_init(gate)) {
            sw_standby_tick(gate);
            return gate;
        }
        sw_gate_destroy(gate);
    }
    sw_fail(error, "cannot allocate flows.memory and the index for spool.max-size: out of memory");
    return NULL;
}

void sw_gate_destroy(SwGate *gate)
{
    sw_shipping_free(gate);
    sw_tap_free(gate);
    sw_context_free(gate);
    sw_unmap(gate->gaps, sizeof(*gate->gaps));
    sw_suspects_free(gate);
    sw_backlog_free(&gate->backlog);
    sw_accounts_free(&gate->accounts);
    sw_bloom_free(&gate->bloom);
    sw_flow_table_free(&gate->table);
    sw_labeller_free(&gate->labeller);
    free(gate);
}

static void follow_load(SwGate *gate, SwTime span)
{
    const SwShared *shared = gate->setup.shared;

    if (!gate->executor->measure(gate, span))
        return;

    const double fill = shared->engine_fill ? shared->engine_fill() : 0;
    gate->load.engine_short = fill > ENGINE_SHORT;
    gate->load.engine_full = fill > ENGINE_FULL;
    sw_suspects_tick(gate, span);
    gate->load.arrivals = gate->counts.seen.packets - gate->seen_before;
    gate->seen_before = gate->counts.seen.packets;
    /* The histogram misses the packets that take the short cut, so it starts with a backlog. */
    if (gate->idle && !gate->backlog.occupied)
        gate->control.controllers.histogram = (SwHistogram){ 0 };
    sw_control_update(&gate->control, &gate->load, gate->now);
}

bool sw_gate_tick(SwGate *gate, SwTime now)
{
    const SwTime span = now - gate->interval_start;
    const bool loaded = !gate->setup.offline;

    gate->now = now;
    sw_writeback_pump(&gate->backlog, now);
    /* First, or new flows would be refused for want of room that tails are about to give up. */
    if (loaded && gate->executor->tend)
        gate->executor->tend(gate, span >= INTERVAL);
    if (span < INTERVAL)
        return false;
    gate->interval_start = now;
    sw_follow_config(gate);
    if (loaded)
        follow_load(gate, span);
    gate->idle = is_idle(gate);
    sw_standby_tick(gate);
    sw_top_flows_tick(&gate->top_flows, now);
    sw_flow_events_flush(&gate->events, now);
    sw_settle_losses(gate);
    sw_report_losses(gate);
    if (gate->gaps->used > 0 && now >= gate->gaps_due && sw_report_gaps(gate, GAPS_A_TICK))
        gate->gaps_due = now + gate->config->gap_interval;
    if (gate->context)
        sw_context_tick(gate, false);
    if (gate->tap)
        sw_tap_tick(gate, false);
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

void sw_gate_note_strain(SwGate *gate, bool strained)
{
    gate->strained = strained;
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
    gate->backlog.eager = sw_gate_is_live(gate);
    if (gate->setup.shared->disk)
        sw_disk_hurry(gate->setup.shared->disk);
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
            .delay = sw_age_of_turn(gate, SW_BAND_URGENT),
            .oldest = sw_oldest_wait(gate),
            .taken_at = gate->now,
            .watermark = SW_MIN(gate->latest_timestamp, sw_backlog_earliest(&gate->backlog)),
        },
    };

    for (SwFate fate = 0; fate < SW_FATES; fate++)
        stats.counts.engine_ns += (uint64_t)gate->busy_ns[fate];
    stats.counts.flows += gate->flows_on_standby;
    stats.counts.capture_drops = gate->capture_drops;
    stats.counts.triage = gate->triage.counts;
    stats.counts.backlog = sw_backlog_amount(&gate->backlog);
    stats.counts.memory_used = sw_backlog_memory(&gate->backlog);
    if (gate->shipping)
        sw_shipping_amend(gate, &stats);
    if (gate->executor->amend)
        gate->executor->amend(gate, &stats);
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
