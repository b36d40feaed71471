/* SPDX-License-Identifier: GPL-2.0-only */
#include "core/discard.h"

#include <math.h>

/* The paper's two thresholds. Between them the limit rests. */
#define HIGH 0.95
#define LOW  0.80
/* A backlog beyond the target is paid back over this many target delays. */
#define PAYBACK 4.0
/* With next to nothing admitted, t says little about how much more would fit. */
#define MAX_GROWTH 2.0

/* The factor by which the admitted packets should change; 1 to leave the limit alone. */
static double correction(const SwDiscardState *state, double delay, double target)
{
    const double t = fmax(state->demand, 1e-9);
    const double s = state->span;
    const double cpu = state->busy / s;
    /* The time on offer, scaled so that at the target delay the band is centred on s. */
    const double offer =
        s * fmax(1 + (target - delay) / (PAYBACK * target), 0.5) * 2 / (HIGH + LOW);
    const double aim = offer * (HIGH + LOW) / 2;
    /* The queue rides out a burst, so a busy engine alone does not start the shedding. */
    const bool pressed = delay > target || (cpu > HIGH && state->limit != SW_NO_LIMIT);

    if (pressed && t > HIGH * offer)
        return fmin(aim / t, 1 - state->drop_share);
    if (state->drop_share > 0 && cpu > LOW)
        return 1 - state->drop_share;
    if (t < LOW * offer && (cpu < LOW || delay < target))
        return fmin(aim / t, MAX_GROWTH);
    return 1;
}

uint64_t sw_discard_update(SwDiscardState *state, const SwDiscardParams *params, const SwLoad *load,
                           double target, const SwHistogram *histogram)
{
    state->span += load->span;
    state->demand += load->demand;
    state->busy += load->utilisation * load->span;
    state->drop_share = fmax(state->drop_share, load->drop_share);
    if (state->span < sw_seconds(params->window))
        return state->limit;

    uint64_t limit = state->limit;
    double factor = correction(state, load->delay, target);
    if (factor != 1) {
        /* The lower bound lets the limit climb out of a range that holds no traffic. */
        double share = fmax(sw_histogram_share(histogram, limit), 0.01);

        limit = sw_histogram_limit(histogram, factor * share);
    }
    *state = (SwDiscardState){ .limit = SW_MAX(limit, params->floor) };
    return state->limit;
}
