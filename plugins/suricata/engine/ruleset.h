/* SPDX-License-Identifier: GPL-2.0-only */
/* The rules that a worker is about to apply to a locked flow. */
#ifndef SW_ENGINE_RULESET_H
#define SW_ENGINE_RULESET_H

#include "suricata/engine/api.h"

/* `worker` is the flow worker's data. Whether the flow's last packet met these same rules. */
bool sw_ruleset_is_current(void *worker, const Flow *flow);

/*
 * At a flow's first packet after a reload, Suricata forgets its flowbits. That costs it the flows
 * that are open at that instant, but would cost us all that wait. This moves the flow on to the new
 * rules first, and keeps its variables, whose numbers outlast a reload.
 */
void sw_ruleset_carry_over(void *worker, Flow *flow);

#endif
