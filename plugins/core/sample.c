/* SPDX-License-Identifier: GPL-2.0-only */
#include "core/sample.h"

#include <math.h>

#define MAX_MANUAL_LIMIT 4294967296.0
/* Heads cost more than tails, so shedding a tenth of the traffic frees less than a tenth. */
#define ELASTICITY 0.7
/* The loop's natural frequency, in radians per buffer time, and its damping. */
#define FREQUENCY 2.0
#define DAMPING   1.0
#define SMOOTHING 0.06 /* buffer times */

typedef struct {
    double constant;
    double kp;
    double ki;
    double kd;
} Gains;

/* The fill integrates the excess load, so PI control makes a second-order loop. */
static Gains derive_gains(double buffer)
{
    return (Gains){
        .kp = 2 * DAMPING * FREQUENCY / ELASTICITY,
        .ki = FREQUENCY * FREQUENCY / (ELASTICITY * buffer),
        .kd = 2 * DAMPING * FREQUENCY / ELASTICITY * SMOOTHING * buffer, /* cancels its lag */
    };
}

typedef struct {
    Gains gains;
    double alpha;
    double low;
    double high;
} Tuning;

static double step(SwSampleState *state, const Tuning *tuning, double error, double span)
{
    const Gains *gains = &tuning->gains;

    if (!state->started)
        *state = (SwSampleState){ .error = error, .output = gains->constant, .started = true };

    double direct = gains->constant + gains->kp * error + gains->kd * (error - state->error) / span;
    double integral = state->integral + gains->ki * error * span;
    /* Anti-windup: no integrating into the floor, and none past either end of the range. */
    if (error > 0 || direct + integral > tuning->low)
        state->integral = integral;
    state->integral =
        SW_CLAMP(state->integral, tuning->low - gains->constant, tuning->high - gains->constant);
    state->error = error;
    state->output += tuning->alpha * (direct + state->integral - state->output);
    return SW_CLAMP(state->output, tuning->low, tuning->high);
}

uint64_t sw_sample_update(SwSampleState *state, const SwSampleParams *params, const SwLoad *load,
                          double buffer, const SwHistogram *histogram, uint64_t floor)
{
    const double error = params->target - fmin(load->delay / buffer, 1);
    Tuning tuning = {
        .alpha = params->alpha > 0 ? params->alpha : -expm1(-load->span / (SMOOTHING * buffer)),
    };

    if (params->manual) {
        tuning.gains = (Gains){ (double)params->constant, params->kp, params->ki, params->kd };
        tuning.low = (double)floor;
        tuning.high = fmax(MAX_MANUAL_LIMIT, tuning.low);
        return (uint64_t)step(state, &tuning, error, load->span);
    }

    tuning.gains = derive_gains(buffer);
    tuning.low = log(fmax(sw_histogram_share(histogram, floor), 1e-3));
    double output = step(state, &tuning, error, load->span);
    /* Where all flows are shorter than the floor, the two ends of the range meet. */
    if (state->output < tuning.low)
        return floor;
    uint64_t limit = sw_histogram_limit(histogram, exp(output));
    return SW_MAX(limit, floor);
}
