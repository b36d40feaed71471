/* SPDX-License-Identifier: GPL-2.0-only */
/* Discards each flow past a limit in packets, which follows the engine's time. */
#include "core/policy/mode.h"

static void update(SwControllers *state, const SwConfig *config, const SwLoad *load, double target,
                   SwLimits *limits)
{
    limits->limit =
        sw_window_update(&state->window, &config->discard, load, target, &state->histogram);
}

static SwTreatment treat(const SwCase *packet, const SwLimits *limits)
{
    return sw_is_past_limit(packet, limits) && !sw_is_high(packet) ? SW_AS_OVERLOAD : SW_AS_HEAD;
}

const SwModeOps sw_mode_discard = { SW_COUNTS_PACKETS | SW_ALWAYS_TIMED, update, treat };
