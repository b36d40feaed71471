/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Keeps the kernel filter's table for one capture thread, and brings its counts back to the gates.
 *
 * Each flow in the table is on a lease, which ends when the flow falls silent, shows a SYN, FIN or
 * RST, or should be inspected again. Should the thread hang, the kernel lets the lease run out.
 */
#ifndef SW_DROP_LEASES_H
#define SW_DROP_LEASES_H

#include "afpacket/drop_table.h"
#include "afpacket/port.h"
#include "core/flow/affinity.h"
#include "core/gate/offload.h"

typedef struct {
    SwGate *gate;
    SwPort *port;
    SwOffload offload;
    SwTime active; /* when it last dropped a packet */
    uint32_t place;
    uint64_t hash; /* these two as in its label */
    uint64_t control;
    unsigned worker;
} SwLease;

typedef struct {
    SwDropEntry *table;
    uint64_t seed;
    SwLease *leases;
    uint32_t count;
    uint32_t cursor;
    SwAffinity *affinity; /* the owner may set it */
    /* The owner keeps these up to date. */
    SwTime now;
    SwTime wall_offset;
} SwDropLeases;

bool sw_leases_init(SwDropLeases *leases, SwDropEntry *table, uint64_t seed);
void sw_leases_free(SwDropLeases *leases);

/* `label` and `timestamp` are those of the packet that the worker's gate has just discarded. */
bool sw_leases_add(SwDropLeases *leases, SwGate *gate, unsigned worker, SwPort *port,
                   const SwOffload *offload, const SwLabel *label, SwTime timestamp);

/* Ends the flow's lease, if it has one, so that its gate is up to date. */
void sw_leases_recall(SwDropLeases *leases, const SwTuple *tuple);

/* Collects the counts of a tenth of the leases, and renews or ends them. */
void sw_leases_sweep(SwDropLeases *leases);

/* Ends every lease, once no socket runs the filter. Counts that belong to none go to `gate`. */
void sw_leases_finish(SwDropLeases *leases, SwGate *gate, SwPort *port);

#endif
