/* SPDX-License-Identifier: GPL-2.0-only */
/* How much is left of the memory that Suricata allows itself for flows. */
#ifndef SW_ENGINE_MEMCAPS_H
#define SW_ENGINE_MEMCAPS_H

/* Of the flow, stream and reassembly memcaps, the fullest. It is an SwEngineFill. */
double sw_memcaps_fill(void);

#endif
