/* SPDX-License-Identifier: GPL-2.0-only */
/* Sends a packet that is kept to the engine, or else chooses its queue. */
#ifndef SW_ENQUEUE_H
#define SW_ENQUEUE_H

#include "core/gate/deliver.h"

/* Returns false if there is no room for it. */
bool sw_enqueue(SwGate *gate, const SwArrival *arrival, SwBand band);

/*
 * Tells the engine of a flow's cut once it has had the earlier packets. That makes it work, so it
 * is done `at_once` only in place of a packet that has just come.
 */
void sw_enqueue_cut(SwGate *gate, SwFlow *flow, SwTime timestamp, bool at_once);

/* While it is not known whether a packet is of a class that is kept off disks, it is kept off. */
bool sw_stays_in_memory(const SwGate *gate, const SwFlow *flow);

#endif
