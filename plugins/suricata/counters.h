/* SPDX-License-Identifier: GPL-2.0-only */
/* The `spillway.*` counters, in stats.log, EVE stats and the `spillway-status` command. */
#ifndef SW_COUNTERS_H
#define SW_COUNTERS_H

void sw_counters_register(void);

/* Call once the command socket exists. Counters are refreshed only now and then; this is live. */
void sw_counters_register_command(void);

#endif
