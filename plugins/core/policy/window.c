/* SPDX-License-Identifier: GPL-2.0-only */
#include "core/policy/window.h"

#include <math.h>

/* The paper's two thresholds. Between them the limit rests. */
#define HIGH 0.95
#define LOW  0.80
/* A backlog beyond the target is paid back over this many target delays. */
#define PAYBACK     10.0
#define LEAST_OFFER 0.75
/* With next to nothing admitted, t says little about how much more would fit. */
#define MAX_GROWTH 2.0
/* A slight correction moves the limit little, even where that admits little more or less. */
#define LEAST_REACH  3.0
#define REACH_GROWTH 40.0
/* One window is too short to tell chance from change, so each counts for this much. */
#define WINDOW_WEIGHT 0.4
/* The longer t holds still, the less a window counts, until one is this far from the average. */
#define SURPRISE         0.4
#define SETTLING_SECONDS 1.5
#define LEAST_WEIGHT     0.05

static void follow_demand(SwWindow *state)
{
    const double change = state->demand / state->span - state->demand_share;

    state->steady =
        state->limit == SW_NO_LIMIT || fabs(change) > SURPRISE ? 0 : state->steady + state->span;
    state->demand_share +=
        fmax(WINDOW_WEIGHT * exp(-state->steady / SETTLING_SECONDS), LEAST_WEIGHT) * change;
}

/* The factor by which the admitted packets should change; 1 to leave the limit alone. */
static double correction(const SwWindow *state, double delay, double target)
{
    const double t = fmax(state->demand_share, 1e-9);
    const double cpu = state->busy_share;
    /* The time on offer, scaled so that at the target delay the band is centred on the span. */
    const double s =
        fmax(1 + (target - delay) / (PAYBACK * target), LEAST_OFFER) * 2 / (HIGH + LOW);
    /* The queue rides out a burst, so a busy engine alone does not start the shedding. */
    const bool pressed = delay > target || (cpu > HIGH && state->limit != SW_NO_LIMIT);

    if (pressed && t > HIGH * s)
        return fmin(HIGH * s / t, 1 - state->drop_share);
    if (state->drop_share > 0 && cpu > LOW)
        return 1 - state->drop_share;
    /* An engine that works off its queue is busy, however little arrives, so t alone decides. */
    if (t < LOW * s)
        return fmin(LOW * s / t, MAX_GROWTH);
    return 1;
}

uint64_t sw_window_update(SwWindow *state, const SwDiscardParams *params, const SwLoad *load,
                          double target, const SwHistogram *histogram)
{
    state->span += load->span;
    /* What is withheld will come back as new flows grow, unless the engine would idle till then. */
    state->demand += load->demand + (state->busy_share > LOW + 0.05 ? load->withheld : 0);
    state->busy += load->utilisation * load->span;
    state->drop_share = fmax(state->drop_share, load->drop_share);
    if (state->span < sw_seconds(params->window))
        return state->limit;

    follow_demand(state);
    state->busy_share += WINDOW_WEIGHT * (state->busy / state->span - state->busy_share);

    const double factor = correction(state, load->delay, target);
    if (factor != 1) {
        const double before = sw_histogram_share(histogram, state->limit);
        const uint64_t limit = sw_histogram_scale(histogram, state->limit, factor,
                                                  LEAST_REACH + REACH_GROWTH * fabs(log(factor)));

        state->limit = SW_MAX(limit, params->floor);
        /* The average is of windows under the old limit. */
        if (before > 0)
            state->demand_share *= sw_histogram_share(histogram, state->limit) / before;
    }
    state->span = state->demand = state->busy = state->drop_share = 0;
    return state->limit;
}
