/* SPDX-License-Identifier: GPL-2.0-only */
/* Suricata's caps on its own memory, and what it loses at them. */
#ifndef SW_ENGINE_MEMCAPS_H
#define SW_ENGINE_MEMCAPS_H

#include "suricata/engine/api.h"

/* The fullest of the flow, stream and reassembly memcaps, 0 to 1. It is an SwEngineFill. */
double sw_memcaps_fill(void);

/* Each worker calls these, once the engine has registered its counters and before it ends. */
void sw_memcaps_add_worker(const ThreadVars *tv);
void sw_memcaps_remove_worker(const ThreadVars *tv);

/* Packets and segments for which the workers have had no memory, as of this instant. */
uint64_t sw_memcaps_drops(void);

/* Those of the last minute or two, provided that it is called as often as the counters are read. */
uint64_t sw_memcaps_recent_drops(uint64_t total, SwTime now);

#endif
