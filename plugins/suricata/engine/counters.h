/* SPDX-License-Identifier: GPL-2.0-only */
/* The `spillway.*` counters, in stats.log, EVE stats and the `spillway-status` command. */
#ifndef SW_ENGINE_COUNTERS_H
#define SW_ENGINE_COUNTERS_H

#include "status/reading.h"

void sw_counters_register(void);

SwReading sw_counters_read(void);

#endif
