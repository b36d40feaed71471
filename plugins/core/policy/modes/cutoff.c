/* SPDX-License-Identifier: GPL-2.0-only */
/* Discards each flow past a fixed size, at any load. */
#include "core/policy/mode.h"

static SwTreatment treat(const SwCase *packet, const SwLimits *limits)
{
    (void)limits;
    return !packet->opens && sw_is_past_cutoff(packet) ? SW_AS_CUTOFF : SW_AS_HEAD;
}

const SwModeOps sw_mode_cutoff = { SW_FIXED_LIMIT, NULL, treat };
