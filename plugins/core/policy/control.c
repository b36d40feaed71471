/* SPDX-License-Identifier: GPL-2.0-only */
#include "core/policy/control.h"

#include <math.h>

/* A cut flow resumes after one to two of these without a reason to cut it. */
#define CALM_PERIOD (400 * SW_MS)
/* A step is left only after this long without need of it. */
#define STEP_HOLD (3 * SW_SECOND)
/* New flows are postponed while the urgent lane holds more than this many target delays. */
#define POSTPONE_DELAYS    2.0
#define LOW_CLASS_PRESSURE 0.83
#define DEEPEST_KEPT       (256.0 * SW_MB)

static const SwThresholds relaxed = {
    .limit = SW_NO_LIMIT,
    .keep = SW_NO_LIMIT,
    .keep_precious = SW_NO_LIMIT,
};

void sw_control_init(SwControl *control, const SwConfig *config)
{
    *control = (SwControl){
        .config = config,
        .sample = sw_pid_start(&config->sample),
        .discard = SW_WINDOW_START,
        .now = relaxed,
        .strictest = relaxed,
        .periods = { relaxed, relaxed },
        .pressure_reason = SW_REASON_SPOOL_FULL,
        .step = SW_STEP_CALM,
        .untimed = config->mode != SW_MODE_DISCARD,
    };
}

static double ramp(double pressure, double from, double to)
{
    return SW_CLAMP((pressure - from) / (to - from), 0, 1);
}

/* Falls by equal factors, as flow sizes spread evenly on a log scale. */
static uint64_t depth_to_keep(double progress, uint64_t floor)
{
    if (progress <= 0)
        return SW_NO_LIMIT;
    return (uint64_t)(pow(DEEPEST_KEPT, 1 - progress) * pow((double)floor, progress));
}

/*
 * Precious flows give way only once half of all new flows are refused. Sparing them to the very
 * end would let one noisy elephant blind the sensor.
 */
static SwThresholds by_worth(double pressure, uint64_t limit, uint64_t floor)
{
    return (SwThresholds){
        .limit = limit,
        .pressure = pressure,
        .drop_worthless = pressure > SW_WORTHLESS_PRESSURE,
        .keep = depth_to_keep(ramp(pressure, 0.78, SW_EVICTION_FILL), floor),
        .drop_low = pressure > LOW_CLASS_PRESSURE,
        .refuse = ramp(pressure, 0.90, SW_REFUSAL_FILL),
        .keep_precious = depth_to_keep(ramp(pressure, 0.935, SW_REFUSAL_FILL), floor),
    };
}

static void tighten(SwThresholds *thresholds, const SwThresholds *by, uint64_t floor)
{
    if (by->pressure > thresholds->pressure || by->limit < thresholds->limit)
        *thresholds = by_worth(fmax(thresholds->pressure, by->pressure),
                               SW_MIN(thresholds->limit, by->limit), floor);
}

static void remember(SwControl *control, const SwThresholds *thresholds, SwTime now)
{
    if (now >= control->period_end) {
        control->periods[1] =
            now < control->period_end + CALM_PERIOD ? control->periods[0] : relaxed;
        control->periods[0] = relaxed;
        control->period_end = now + CALM_PERIOD;
    }
    tighten(&control->periods[0], thresholds, control->config->min_head);
    control->strictest = control->periods[0];
    tighten(&control->strictest, &control->periods[1], control->config->min_head);
}

static uint64_t run_controller(SwControl *control, SwLoad load, double target)
{
    const SwConfig *config = control->config;

    load.withheld = control->taken > 0 ? load.demand * control->withheld / control->taken : 0;
    control->taken = control->withheld = 0;
    switch (config->mode) {
    case SW_MODE_DISCARD:
        return sw_window_update(&control->discard, &config->discard, &load, target,
                                &control->histogram);
    case SW_MODE_SAMPLE:
    case SW_MODE_AUTO:
        return sw_pid_update(&control->sample, &config->sample, &load,
                             target / config->sample.target, &control->histogram, config->min_head);
    default:
        return SW_NO_LIMIT;
    }
}

/* The limit trembles at its floor, and each flow let in meanwhile would delay all the others. */
static bool heads_are_too_much(const SwControl *control, const SwLoad *load, double target)
{
    const SwConfig *config = control->config;

    return config->mode == SW_MODE_AUTO && control->now.limit / 2 <= config->min_head &&
           load->delay > POSTPONE_DELAYS * target;
}

static SwStep step_called_for(const SwControl *control, const SwLoad *load, double target)
{
    const bool limited = control->now.limit != SW_NO_LIMIT;

    if (control->now.drop_worthless || (limited && !sw_config_pages(control->config)))
        return SW_STEP_DISCARDING;
    if (control->postpone)
        return SW_STEP_POSTPONING;
    if (limited || load->delay > target || (load->backlog && control->step > SW_STEP_CALM))
        return SW_STEP_DEFERRING;
    return SW_STEP_CALM;
}

static void follow_step(SwControl *control, SwStep needed, SwTime now)
{
    for (SwStep step = SW_STEP_CALM; step <= needed; step++)
        control->step_needed[step] = now;
    control->step = SW_MAX(control->step, needed);
    while (now - control->step_needed[control->step] > STEP_HOLD)
        control->step--;
    control->untimed = control->step == SW_STEP_CALM && control->config->mode != SW_MODE_DISCARD;
}

void sw_control_update(SwControl *control, const SwLoad *load, SwTime now)
{
    const SwConfig *config = control->config;
    const double lateness = load->head_wait / sw_seconds(config->max_delay);
    const double room =
        SW_WORTHLESS_PRESSURE * fmin(load->memory_time, sw_seconds(config->max_delay));
    const double target = fmin(sw_seconds(config->target_delay), config->sample.target * room);

    control->now = by_worth(fmax(load->memory_fill, lateness),
                            run_controller(control, *load, target), config->min_head);
    control->pressure_reason =
        lateness > load->memory_fill ? SW_REASON_MAX_DELAY : SW_REASON_SPOOL_FULL;
    control->postpone =
        load->untracked_postponed || load->flooded || heads_are_too_much(control, load, target);
    control->mostly_junk = load->mostly_junk;
    remember(control, &control->now, now);
    follow_step(control, step_called_for(control, load, target), now);
    sw_histogram_age(&control->histogram, (SwTime)(load->span * SW_SECOND));
}

void sw_control_surge(SwControl *control, double memory_fill, SwTime now)
{
    const SwThresholds fuller = { .limit = SW_NO_LIMIT, .pressure = memory_fill };

    control->pressure_reason = SW_REASON_SPOOL_FULL;
    tighten(&control->now, &fuller, control->config->min_head);
    remember(control, &control->now, now);
}

void sw_control_relieved(SwControl *control, SwTime now)
{
    follow_step(control, SW_STEP_DISCARDING, now);
}

void sw_control_overflow(SwControl *control, SwReason reason, SwTime now)
{
    control->pressure_reason = reason;
    follow_step(control, SW_STEP_DISCARDING, now);
    if (reason == SW_REASON_SPOOL_FULL && control->periods[0].pressure < 1) {
        const SwThresholds full = { .limit = SW_NO_LIMIT, .pressure = 1 };

        remember(control, &full, now);
    }
}
