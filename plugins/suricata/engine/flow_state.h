/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What Spillway keeps in a Suricata flow. Only flows that were held or cut have any, and the
 * flow's lock guards it.
 */
#ifndef SW_ENGINE_FLOW_STATE_H
#define SW_ENGINE_FLOW_STATE_H

#include "suricata/engine/api.h"

#include "core/flow/table.h"
#include "core/gate/engine.h"

/* Finds a flow in Suricata's table; all zero for none. */
typedef struct __attribute__((packed, aligned(2))) {
    uint32_t hash;
    uint16_t check;
} SwEngineId;

_Static_assert(sizeof(SwEngineId) <= SW_HOST_BYTES_A_SLOT, "one is kept for each slot");

typedef struct {
    /* hold.c */
    bool held;
    bool leased; /* held only for the lag of a queue, and not by the gate */
    SCTime_t true_lastts;

    /* stream_gap.c */
    bool in_hole;    /* a hole has begun, and nothing has come from beyond it */
    uint8_t cut;     /* STREAM_TOSERVER, STREAM_TOCLIENT: the directions that the gate discards */
    bool holed;      /* there was a hole at some time */
    bool suspended;  /* we switched the application layer off, and may switch it on again */
    bool severed;    /* nothing is reassembled any more */
    uint8_t unheard; /* directions silent since the hole */
    uint8_t raw_behind; /* directions whose raw inspection has yet to skip the hole */

    /* dry_run.c */
    bool would_miss;      /* the latest packet would have been discarded */
    uint8_t would_cut;    /* directions */
    uint64_t head_end[2]; /* of each stream, to the server first */
    uint64_t head_transactions;

    bool costly; /* found so on standby, for recall.c */
    SwLoss loss;
    bool netflow_reverse; /* annotate.c: the next netflow record is the second of its pair */
} SwFlowState;

void sw_flow_state_register(void);

/* On a calm sensor none has, and packets need no look-up. */
bool sw_any_flow_has_state(void);

SwFlowState *sw_flow_state(const Flow *flow);

/* NULL only if memory has run out. */
SwFlowState *sw_flow_state_ensure(Flow *flow);

/* The gate's index for the side that Suricata takes to be the client. */
unsigned sw_client_side(const Flow *flow);

/* From a bit for each of the gate's sides to STREAM_TOSERVER and STREAM_TOCLIENT. */
uint8_t sw_directions_of(const Flow *flow, unsigned sides);

/* For a packet that is decoded and not yet inspected. */
SwEngineId sw_engine_id(const Packet *packet);

/* The same from the gate's view of it. */
SwEngineId sw_engine_id_of_tuple(const SwTuple *tuple, LiveDevice *device, uint16_t device_id);

/* Returns the flow locked, or NULL if it has gone. */
Flow *sw_flow_lock(SwEngineId id);

#endif
