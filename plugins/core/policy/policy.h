/* SPDX-License-Identifier: GPL-2.0-only */
/* Holds one packet against the thresholds: inspect it now, later, or not at all. */
#ifndef SW_POLICY_H
#define SW_POLICY_H

#include "core/policy/control.h"
#include "core/policy/verdict.h"

/* `marks` are the flow's SW_MARK_* bits. Also enters the amount in the histogram. */
SwVerdict sw_policy_decide(SwControl *control, const SwFlow *flow, unsigned marks,
                           const SwPosition *position, SwAmount amount);

/* For a packet that is in no flow, or does not fit its own. Nothing else limits those. */
SwVerdict sw_policy_decide_junk(const SwControl *control);

#endif
