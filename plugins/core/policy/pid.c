/* SPDX-License-Identifier: GPL-2.0-only */
#include "core/policy/pid.h"

#include <math.h>

#define MAX_MANUAL_LIMIT 0x1p32
/* Heads cost more than tails, so shedding a tenth of the traffic frees less than a tenth. */
#define ELASTICITY 0.7
/* The fill integrates the excess load, so the loop is of second order. Times are in buffers. */
#define FREQUENCY 1.2
#define DAMPING   2.0
#define SMOOTHING 0.06
#define TREND     0.2
/* A cut cannot be taken back, so once load and limit match, the buffer absorbs the noise. */
#define LOW_GEAR  0.05
#define GEAR_TIME 1.2
#define SURPRISE  0.4 /* an excess this far from zero means that the load has changed */
#define OWED_TIME 3.0
#define REACH     40
/* With this much of the engine to spare, the output rises at least at this rate. */
#define RELIEF      0.35
#define RELIEF_RATE 2.0
/* A higher limit brings its load late, so its logarithm rises no faster than this. */
#define RISE_RATE 7.0

SwPid sw_pid_start(const SwSampleParams *params)
{
    return (SwPid){
        .limit = SW_NO_LIMIT,
        .error = params->target,
        .output = (double)params->constant,
    };
}

static double weight(double span, double memory)
{
    return -expm1(-span / memory);
}

static uint64_t by_the_paper(SwPid *state, const SwSampleParams *params, double error,
                             double seconds, double alpha, uint64_t floor)
{
    const double high = fmax(MAX_MANUAL_LIMIT, (double)floor);
    const double output = (double)params->constant + params->kp * error +
                          params->ki * state->integral +
                          params->kd * (error - state->error) / seconds;

    /* Anti-windup: the integral stands still while it would push the output out of range. */
    if (error > 0 ? output < high : output > (double)floor)
        state->integral += error * seconds;
    state->error = error;
    state->output += alpha * (SW_CLAMP(output, (double)floor, high) - state->output);
    return (uint64_t)fmax(state->output, (double)floor);
}

static bool all_would_fit(const SwPid *state, const SwLoad *load, const SwHistogram *histogram)
{
    return load->demand < (1 - RELIEF) * load->span * sw_histogram_share(histogram, state->limit);
}

/*
 * A higher limit adds load only as new flows grow into it, and waiting for that would wind the
 * limit up far too high. So what it would have admitted counts as fill, unless the engine idles.
 */
static void follow_trend(SwPid *state, const SwLoad *load, double span, double target)
{
    const double excess = (load->demand + load->withheld) / load->span - 1;

    state->excess += weight(span, TREND) * (excess - state->excess);
    state->idle += weight(span, TREND) * (1 - load->utilisation - state->idle);
    state->owed += span * load->withheld / load->span - weight(span, OWED_TIME) * state->owed;
    state->owed = fmin(state->owed, target * fmax(1 - 4 * state->idle, 0));
}

static void shift_gear(SwPid *state, double error, double span, double target)
{
    const bool nearly_dry = error > 0.8 * target && state->idle > 0.15;
    const bool still_filling = error < -0.5 * target && state->excess > 0;

    if (fabs(state->excess) > SURPRISE)
        state->gear = 1;
    else
        state->gear +=
            weight(span, GEAR_TIME) * ((nearly_dry || still_filling ? 1 : LOW_GEAR) - state->gear);
}

/*
 * The paper's formula in steps of change. The gains can then shift without a jump, and nothing
 * winds up, as the only integral is the limit itself. The derivative serves for the first step:
 * the rate at which the buffer fills tells how much to shed.
 */
static double next_change(SwPid *state, double error, double span, double alpha)
{
    const double kp = state->gear * 2 * DAMPING * FREQUENCY / ELASTICITY;
    const double ki = state->gear * FREQUENCY * FREQUENCY / ELASTICITY;

    if (state->limit == SW_NO_LIMIT) {
        const double first = -log1p(fmax(state->excess, 0.01));

        *state = (SwPid){ .limit = SW_NO_LIMIT, .error = error, .gear = 1 };
        return first;
    }
    state->pending += kp * (error - state->error) + ki * error * span;
    state->error = error;

    const double change = alpha * state->pending;
    state->pending -= change;
    return change;
}

uint64_t sw_pid_update(SwPid *state, const SwSampleParams *params, const SwLoad *load,
                       double buffer, const SwHistogram *histogram, uint64_t floor)
{
    const double span = load->span / buffer;
    const double fill = load->delay / buffer;
    const double alpha = params->alpha > 0 ? params->alpha : weight(span, SMOOTHING);

    if (params->manual) {
        const double error = params->target - fmin(fill, 1);

        /* The paper's limit is always finite, so it holds only while there is an overload. */
        if (error > 0 && (state->limit == SW_NO_LIMIT || all_would_fit(state, load, histogram)))
            *state = sw_pid_start(params);
        else
            state->limit = by_the_paper(state, params, error, load->span, alpha, floor);
        return state->limit;
    }

    follow_trend(state, load, span, params->target);
    if (state->limit == SW_NO_LIMIT && fill < params->target)
        return SW_NO_LIMIT;

    const double error = params->target - fill - state->owed;
    shift_gear(state, error, span, params->target);
    double change = next_change(state, error, span, alpha);
    /* Deferred tails use up the room that the admitted load leaves. */
    if (state->excess < -RELIEF && (fill > 1 || !load->backlog))
        change = fmax(change, RELIEF_RATE * span);
    else if (fill > 1)
        change = fmin(change, 0); /* a load beyond the floor left a long queue to work off */

    const double reach =
        fmin(REACH * state->gear, change > 0 ? RISE_RATE * span / change : INFINITY);
    const uint64_t limit = sw_histogram_scale(histogram, state->limit, exp(change), reach);
    state->limit = SW_MAX(limit, floor);
    return state->limit;
}
