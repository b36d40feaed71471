/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What Spillway keeps in a Suricata flow. Only flows that were held or cut have any, and the
 * flow's lock guards it.
 */
#ifndef SW_FLOW_STATE_H
#define SW_FLOW_STATE_H

#include "suricata/api.h"

#include "core/flow_table.h"
#include "core/host.h"

/* Finds a flow in Suricata's table; all zero for none. */
typedef struct __attribute__((packed, aligned(2))) {
    uint32_t hash;
    uint16_t check;
} SwEngineId;

_Static_assert(sizeof(SwEngineId) <= SW_HOST_BYTES_A_SLOT, "one is kept for each slot");

typedef struct {
    uint64_t packets;
    uint64_t bytes;
    uint64_t payload;
    uint64_t offset;
    SwReason reason;
} SwLosses;

typedef struct {
    /* hold.c */
    bool held;
    bool leased; /* held only for the lag of a queue, and not by the gate */
    SCTime_t true_lastts;

    /* mend.c */
    bool cut;           /* a hole has begun, and nothing has come from beyond it */
    bool holed;         /* there was a hole at some time */
    bool suspended;     /* we switched the application layer off, and may switch it on again */
    bool severed;       /* nothing is reassembled any more */
    uint8_t unheard;    /* STREAM_TOSERVER, STREAM_TOCLIENT: sides silent since the hole */
    uint8_t raw_behind; /* sides whose raw inspection has yet to skip the hole */

    bool would_miss; /* in a dry run: the latest packet would have been discarded */
    SwLedger *ledger;
    SwLosses earlier; /* of ledgers that the gate has replaced */
} SwFlowState;

void sw_flow_state_register(void);

SwFlowState *sw_flow_state(const Flow *flow);

/* NULL only if memory has run out. */
SwFlowState *sw_flow_state_ensure(Flow *flow);

/* Takes over the caller's reference. */
void sw_flow_state_adopt(SwFlowState *state, SwLedger *ledger);

/* False if the engine has missed nothing of the flow. */
bool sw_flow_state_losses(const SwFlowState *state, SwLosses *losses);

/* For a packet that is decoded and not yet inspected. One that holds another has none. */
SwEngineId sw_engine_id(const Packet *packet);

/* Returns the flow locked, or NULL if it has gone. */
Flow *sw_flow_lock(SwEngineId id);

#endif
