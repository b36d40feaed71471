/* SPDX-License-Identifier: GPL-2.0-only */
/* What the engine knows of a flow that bears on the order in which flows are discarded. */
#ifndef SW_ENGINE_MARKS_H
#define SW_ENGINE_MARKS_H

#include "suricata/engine/api.h"

/* Call once the outputs are set up. */
void sw_marks_init(void);

/* SW_MARK_* bits for a locked flow. */
unsigned sw_marks_of(Flow *flow);

#endif
