/* SPDX-License-Identifier: GPL-2.0-only */
/* How a running gate takes up other settings. What waits keeps its place, and its order. */
#ifndef SW_RECONFIGURE_H
#define SW_RECONFIGURE_H

#include "core/gate/state.h"

/* Call once in an interval. */
void sw_follow_config(SwGate *gate);

/* How long a run takes new records. */
uint32_t sw_run_time_ms(const SwConfig *config);

#endif
