/* SPDX-License-Identifier: GPL-2.0-only */
/* What the engine knows of a flow that bears on the order in which flows are discarded. */
#ifndef SW_ENGINE_MARKS_H
#define SW_ENGINE_MARKS_H

#include "suricata/engine/api.h"

/* Call once the outputs are set up. */
void sw_marks_init(void);

/* Call whenever rules have been loaded. */
void sw_marks_follow_rules(void);

/* The number of the flowbit by which a rule asks that its flow be kept; 0 if none does. */
uint32_t sw_marks_keep_bit(void);

/* SW_MARK_* bits for a locked flow. */
unsigned sw_marks_of(Flow *flow);

#endif
