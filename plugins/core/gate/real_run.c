/* SPDX-License-Identifier: GPL-2.0-only */
/* Carries verdicts out: packets wait in the backlog, and the load is what that shows. */
#include "core/gate/evict.h"
#include "core/gate/executor.h"
#include "core/gate/shipping.h"

/* With `debug.defer`, how long a block stays open before it is sent through the disk. */
#define FORCED_SEAL_INTERVAL (200 * SW_MS)
/* A sweep that found nothing is repeated once pressure has risen by so much. */
#define SWEEP_STEP 2

static bool dispatch(SwGate *gate, const SwArrival *arrival, const SwVerdict *verdict)
{
    SwFlow *flow = arrival->flow;

    gate->interval.offered +=
        sw_work_of_packet(arrival->record.length, flow && sw_flow_is_new(flow));
    if (verdict->discard)
        return true;
    if (flow)
        flow->has_tail = verdict->tail || (flow->has_tail && flow->waiting > 0);
    return sw_enqueue(gate, arrival, verdict->band);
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

    if (disk && sw_gate_is_live(gate))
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

static void tend(SwGate *gate, bool due)
{
    if (due) {
        follow_commands(gate);
        tend_backlog(gate);
    }
    /* First, so that what can be shipped is not evicted. */
    if (gate->shipping)
        sw_shipping_tick(gate, due);
    if (gate->backlog.occupied)
        follow_pressure(gate);
}

static bool measure(SwGate *gate, SwTime span)
{
    const SwBacklog *backlog = &gate->backlog;
    SwInterval *interval = &gate->interval;
    SwLoad *load = &gate->load;

    interval->span = span;
    interval->busy = (SwTime)(sw_take_busy_time(gate, SW_FATE_URGENT) * SW_SECOND);
    interval->urgent = backlog->bands[SW_BAND_URGENT].amount;
    interval->urgent_age = gate->engine_absent ? 0 : sw_age_of_turn(gate, SW_BAND_URGENT);
    interval->saturated &= !gate->engine_absent;
    sw_load_measure(&gate->speed, interval, gate->setup.shared->memory_share, load);
    load->drop_share = gate->drop_share;
    load->memory_fill = sw_backlog_fill(backlog);
    load->head_wait =
        sw_seconds(SW_MAX(interval->urgent_age, sw_age_of_turn(gate, SW_BAND_POSTPONED)));
    load->oldest = gate->engine_absent ? 0 : sw_seconds(sw_oldest_wait(gate));
    load->backlog = (backlog->occupied & ~(1U << SW_BAND_URGENT | 1U << SW_BAND_OVERDUE)) != 0;
    *interval = (SwInterval){ .saturated = interval->urgent.packets > 0 };
    gate->drop_share = 0;
    return true;
}

const SwExecutor sw_executor_real = {
    .dispatch = dispatch,
    .announce_cut = sw_enqueue_cut,
    .tend = tend,
    .measure = measure,
};
