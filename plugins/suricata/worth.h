/* SPDX-License-Identifier: GPL-2.0-only */
/* What the engine knows of a flow that bears on the order in which flows are discarded. */
#ifndef SW_WORTH_H
#define SW_WORTH_H

#include "suricata/api.h"

/* Call once the outputs are set up. */
void sw_worth_init(void);

/* SW_MARK_* bits for a locked flow. */
unsigned sw_worth_of(Flow *flow);

#endif
