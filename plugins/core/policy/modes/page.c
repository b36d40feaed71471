/* SPDX-License-Identifier: GPL-2.0-only */
/* Inspects everything, in the order of arrival. */
#include "core/policy/mode.h"

static SwTreatment treat(const SwCase *packet, const SwLimits *limits)
{
    (void)packet;
    (void)limits;
    return SW_AS_HEAD;
}

const SwModeOps sw_mode_page = { SW_PAGES, NULL, treat };
