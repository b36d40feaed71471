/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Keeps the kernel filter's table for one capture thread, and brings its counts back to the gates.
 *
 * Each flow in the table is on a lease, which ends when the flow falls silent, shows a SYN, FIN or
 * RST, or should be inspected again. Should the thread hang, the kernel lets the lease run out.
 */
#ifndef SW_DROPPER_H
#define SW_DROPPER_H

#include "core/offload.h"
#include "intake/drop_table.h"
#include "intake/port.h"

typedef struct {
    SwGate *gate;
    SwPort *port;
    SwOffload offload;
    SwTime active; /* when it last dropped a packet */
    uint32_t place;
} SwLease;

typedef struct {
    SwDropEntry *table;
    uint64_t seed;
    SwLease *leases;
    uint32_t count;
    uint32_t cursor;
    /* The owner keeps these up to date. */
    SwTime now;
    SwTime wall_offset;
} SwDropper;

bool sw_dropper_init(SwDropper *dropper, SwDropEntry *table, uint64_t seed);
void sw_dropper_free(SwDropper *dropper);

/* `tuple` and `timestamp` are those of the packet that the gate has just discarded. */
bool sw_dropper_add(SwDropper *dropper, SwGate *gate, SwPort *port, const SwOffload *offload,
                    const SwTuple *tuple, SwTime timestamp);

/* Ends the flow's lease, if it has one, so that its gate is up to date. */
void sw_dropper_recall(SwDropper *dropper, const SwTuple *tuple);

/* Collects the counts of a tenth of the leases, and renews or ends them. */
void sw_dropper_sweep(SwDropper *dropper);

/* Ends every lease, once no socket runs the filter. Counts that belong to none go to `gate`. */
void sw_dropper_finish(SwDropper *dropper, SwGate *gate, SwPort *port);

#endif
