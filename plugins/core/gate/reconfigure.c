/* SPDX-License-Identifier: GPL-2.0-only */
#include "core/gate/reconfigure.h"

#include "core/gate/account.h"

/* A run takes records for no longer, or expiry would take its newest too early. */
#define MAX_RUN_TIME (2 * SW_SECOND)
#define RUNS_A_DELAY 16
/* So a table of the default size takes about a second, and the engine's queue is not flooded. */
#define SLOTS_A_TURN 16384
#define HOLDS_A_TURN 256

uint32_t sw_run_time_ms(const SwConfig *config)
{
    return (uint32_t)(SW_CLAMP(config->max_delay / RUNS_A_DELAY, SW_MS, MAX_RUN_TIME) / SW_MS);
}

/*
 * An open flow keeps a class that still exists, and is tried again at each side's next packet.
 * This reads the whole table: some milliseconds, which the ring absorbs.
 */
static void reclassify(SwGate *gate, const SwClasses *before, const SwClasses *after)
{
    unsigned successors[1 + SW_MAX_CLASSES] = { 0 };

    for (unsigned index = 1; index <= before->count; index++)
        successors[index] = sw_classes_find(after, &before->list[index]);
    for (uint32_t slot = 0; slot < sw_flow_table_capacity(&gate->table); slot++) {
        SwFlow *flow = sw_flow_at(&gate->table, slot);

        if (flow->classed == 0 && flow->traffic_class == 0)
            continue;
        flow->classed = 0;
        flow->traffic_class = successors[flow->traffic_class] & SW_MAX_CLASSES;
    }
}

/* The engine's holds last for the `max-delay` under which they began. */
static void renew_holds(SwGate *gate)
{
    for (unsigned slots = 0, holds = 0;
         gate->holds_to_renew > 0 && slots < SLOTS_A_TURN && holds < HOLDS_A_TURN; slots++) {
        SwFlow *flow = sw_flow_at(&gate->table, --gate->holds_to_renew);

        if (flow->waiting == 0 || !flow->known)
            continue;
        sw_notify(gate, flow, (SwNotice){ .flags = SW_NOTICE_HOLD });
        holds++;
    }
}

static void adopt(SwGate *gate, const SwConfig *config)
{
    const SwConfig *before = gate->config;

    if (!sw_classes_equal(&before->classes, &config->classes))
        reclassify(gate, &before->classes, &config->classes);
    if (config->max_delay > before->max_delay)
        gate->holds_to_renew = sw_flow_table_capacity(&gate->table);
    gate->config = config;
    gate->triage.params = &config->triage;
    gate->backlog.run_ms = sw_run_time_ms(config);
    sw_control_reconfigure(&gate->control, config);
}

/* Packets with no entry keep their order only by all going to one queue. */
static bool any_untracked_waits(const SwGate *gate)
{
    for (size_t i = 0; i < SW_COUNT(gate->untracked_waiting); i++) {
        if (gate->untracked_waiting[i] > 0)
            return true;
    }
    return false;
}

void sw_follow_config(SwGate *gate)
{
    const SwConfig *config = gate->setup.shared->config;
    const bool by_flow = sw_config_has(config, SW_BY_FLOW);

    if (config != gate->config)
        adopt(gate, config);
    if (by_flow != gate->by_flow && !any_untracked_waits(gate))
        gate->by_flow = by_flow;
    renew_holds(gate);
}
