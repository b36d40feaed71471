/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Takes records out of the backlog before their turn. Each call does a bounded amount of work,
 * since capture may be waiting.
 */
#ifndef SW_EVICT_H
#define SW_EVICT_H

#include "core/gate/drop.h"

/* Those that have waited too long, or that the operator has dropped. */
void sw_expire(SwGate *gate);

/* Those whose value is below the pressure. Returns whether to call it again at once. */
bool sw_evict(SwGate *gate);

#endif
