/* SPDX-License-Identifier: GPL-2.0-only */
/* Discards each flow past a limit in bytes, which a PID controller sets. */
#include "core/policy/mode.h"

static void update(SwControllers *state, const SwConfig *config, const SwLoad *load, double target,
                   SwLimits *limits)
{
    limits->limit =
        sw_pid_update(&state->pid, &config->sample, load, target / config->sample.target,
                      &state->histogram, config->min_head);
}

static SwTreatment treat(const SwCase *packet, const SwLimits *limits)
{
    return sw_is_past_limit(packet, limits) && !sw_is_high(packet) ? SW_AS_OVERLOAD : SW_AS_HEAD;
}

const SwModeOps sw_mode_sample = { 0, update, treat };
