/* SPDX-License-Identifier: GPL-2.0-only */
/* Inspects heads now and tails later. If heads alone are too much, new flows wait whole. */
#include "core/policy/mode.h"

#define POSTPONE_DELAYS 2.0

static void update(SwControllers *state, const SwConfig *config, const SwLoad *load, double target,
                   SwLimits *limits)
{
    limits->limit =
        sw_pid_update(&state->pid, &config->sample, load, target / config->sample.target,
                      &state->histogram, config->min_head);
    /* A flow that is too long to ship has no cause to wait, and its tail makes the engine begin it.
     */
    if (load->helped)
        limits->limit = SW_MIN(limits->limit, SW_MAX(SW_SHORT_FLOW, config->min_head));
    /* The limit trembles at its floor, and each flow let in meanwhile would delay all the others.
     */
    limits->postpone = load->helped || (limits->limit / 2 <= config->min_head &&
                                        load->delay > POSTPONE_DELAYS * target);
}

static SwTreatment treat(const SwCase *packet, const SwLimits *limits)
{
    if (packet->opens)
        return limits->postpone && !sw_is_high(packet) ? SW_AS_POSTPONED : SW_AS_HEAD;
    return sw_is_past_limit(packet, limits) ? SW_AS_TAIL : SW_AS_HEAD;
}

const SwModeOps sw_mode_auto = { SW_PAGES | SW_BY_FLOW | SW_PROMOTES, update, treat };
