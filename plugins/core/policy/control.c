/* SPDX-License-Identifier: GPL-2.0-only */
#include "core/policy/control.h"

#include <math.h>

/* A cut flow resumes after one to two of these without a reason to cut it. */
#define CALM_PERIOD (400 * SW_MS)
/* A step is left only after this long without need of it. */
#define STEP_HOLD (3 * SW_SECOND)
/* A wait of so many seconds, in any band, is an overload. */
#define LONG_WAIT 1.0
/* Times the target delay, around which the controller lets the delay swing. */
#define LATE_HEADS 1.5

static const SwLimits relaxed = { .limit = SW_NO_LIMIT };

static void follow_step(SwControl *control, SwStep needed, SwTime now)
{
    for (SwStep step = SW_STEP_CALM; step <= needed; step++)
        control->step_needed[step] = now;
    control->step = SW_MAX(control->step, needed);
    while (now - control->step_needed[control->step] > STEP_HOLD)
        control->step--;
    control->untimed = control->step == SW_STEP_CALM && now >= control->timed_until &&
                       !(control->mode->traits & SW_ALWAYS_TIMED);
}

static void start_mode(SwControl *control, const SwConfig *config)
{
    control->mode = sw_mode_of(config);
    control->controllers =
        (SwControllers){ .pid = sw_pid_start(&config->sample), .window = SW_WINDOW_START };
    control->now = control->strictest = control->periods[0] = control->periods[1] = relaxed;
}

void sw_control_init(SwControl *control, const SwConfig *config)
{
    *control = (SwControl){ .config = config, .pressure_reason = SW_REASON_SPOOL_FULL };
    start_mode(control, config);
    follow_step(control, SW_STEP_CALM, 0);
}

void sw_control_reconfigure(SwControl *control, const SwConfig *config)
{
    if (config->mode != control->config->mode ||
        config->sample.manual != control->config->sample.manual)
        start_mode(control, config);
    control->config = config;
}

void sw_control_observe(SwControl *control, const SwCase *packet, SwAmount amount, bool held_back)
{
    /* Left out, each cut would fall short. */
    if (packet->opens)
        sw_amount_add(&amount, SW_START_PACKETS, SW_START_PACKETS * SW_KB);

    const float weight =
        control->mode->traits & SW_COUNTS_PACKETS ? (float)amount.packets : (float)sw_work(amount);
    sw_histogram_add(&control->controllers.histogram, packet->depth, weight);
    if (packet->depth < control->now.limit)
        *(held_back ? &control->withheld : &control->taken) += weight;
    sw_shares_count(&control->shares, packet);
}

static void tighten(SwLimits *limits, const SwLimits *by)
{
    limits->limit = SW_MIN(limits->limit, by->limit);
    limits->pressure = SW_MAX(limits->pressure, by->pressure);
    limits->triage |= by->triage;
}

static void remember(SwControl *control, const SwLimits *limits, SwTime now)
{
    if (now >= control->period_end) {
        control->periods[1] =
            now < control->period_end + CALM_PERIOD ? control->periods[0] : relaxed;
        control->periods[0] = relaxed;
        control->period_end = now + CALM_PERIOD;
    }
    tighten(&control->periods[0], limits);
    control->strictest = control->periods[0];
    tighten(&control->strictest, &control->periods[1]);
    control->strictest.room_for_sip = control->now.room_for_sip;
}

static SwStep step_called_for(const SwControl *control, const SwLoad *load, double target)
{
    const bool limited = control->now.limit != SW_NO_LIMIT;

    if (control->now.pressure > SW_VALUE_SURPLUS ||
        (limited && !(control->mode->traits & SW_PAGES)))
        return SW_STEP_DISCARDING;
    if (control->now.postpone)
        return SW_STEP_POSTPONING;
    if (limited || load->delay > target || load->oldest > fmax(LONG_WAIT, target) ||
        (load->backlog && control->step > SW_STEP_CALM))
        return SW_STEP_DEFERRING;
    return SW_STEP_CALM;
}

void sw_control_update(SwControl *control, const SwLoad *load, SwTime now)
{
    const SwConfig *config = control->config;
    const double lateness = load->head_wait / sw_seconds(config->max_delay);
    /* The controllers' buffer ends where dropping by rank begins. */
    const double room =
        fmin(load->memory_time, sw_seconds(config->max_delay)) * SW_VALUE_IGNORED / SW_VALUE_FULL;
    const double target = fmin(sw_seconds(config->target_delay), config->sample.target * room);
    const unsigned surplus = sw_shares_update(&control->shares, load->arrivals, load->span);
    SwLoad whole = *load;

    whole.withheld = control->taken > 0 ? load->demand * control->withheld / control->taken : 0;
    control->taken = control->withheld = 0;
    control->now =
        (SwLimits){ SW_NO_LIMIT, .pressure = sw_pressure_of(fmax(load->memory_fill, lateness)) };
    if (control->mode->update)
        control->mode->update(&control->controllers, config, &whole, target, &control->now);
    control->pressure_reason =
        lateness > load->memory_fill ? SW_REASON_MAX_DELAY : SW_REASON_SPOOL_FULL;
    follow_step(control, step_called_for(control, load, target), now);
    control->now.triage = load->has_rules && control->step > SW_STEP_CALM;
    control->now.room_for_sip = load->room_for_sip;
    control->heads_are_late = control->step >= SW_STEP_POSTPONING || load->engine_short ||
                              load->delay > LATE_HEADS * target;
    remember(control, &control->now, now);
    if (control->step > SW_STEP_CALM || load->engine_short)
        control->now.surplus = surplus;
    sw_histogram_age(&control->controllers.histogram, (SwTime)(load->span * SW_SECOND));
}

void sw_control_surge(SwControl *control, unsigned pressure, SwTime now)
{
    sw_control_note_drop(control, SW_REASON_SPOOL_FULL, now);
    control->now.pressure = pressure;
    remember(control, &control->now, now);
}

void sw_control_note_drop(SwControl *control, SwReason reason, SwTime now)
{
    if (reason == SW_REASON_COMMAND)
        return;
    control->pressure_reason = reason;
    follow_step(control, SW_STEP_DISCARDING, now);
}

void sw_control_overflow(SwControl *control, SwTime now)
{
    sw_control_note_drop(control, SW_REASON_SPOOL_FULL, now);
    remember(control, &(SwLimits){ SW_NO_LIMIT, .pressure = SW_VALUE_FULL }, now);
}

void sw_control_time_until(SwControl *control, SwTime until)
{
    control->timed_until = SW_MAX(control->timed_until, until);
    control->untimed = false;
}
