/* SPDX-License-Identifier: GPL-2.0-only */
/* Holds one packet against the mode and its rank: inspect it now, later, or not at all. */
#ifndef SW_POLICY_H
#define SW_POLICY_H

#include "core/policy/control.h"
#include "core/policy/verdict.h"

/* It changes nothing. */
SwVerdict sw_policy_decide(const SwControl *control, const SwCase *packet);

#endif
