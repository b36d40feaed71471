/* SPDX-License-Identifier: GPL-2.0-only */
/* The `spillway.*` counters, in stats.log, EVE stats and the `spillway-status` command. */
#ifndef SW_ENGINE_COUNTERS_H
#define SW_ENGINE_COUNTERS_H

#include <jansson.h>

void sw_counters_register(void);

/* Adds their values at this instant, nested as in EVE. */
void sw_counters_add_to(json_t *object);

#endif
