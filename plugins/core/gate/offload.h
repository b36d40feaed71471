/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Lets a host discard a cut flow's packets before they reach the gate, and keeps the gate's books
 * and the engine's picture of the flow true meanwhile. All calls are for the gate's thread.
 *
 * While a flow is offloaded, none of its packets can resume it: later ones may be gone already.
 */
#ifndef SW_OFFLOAD_H
#define SW_OFFLOAD_H

#include "core/gate/gate.h"

/* Stays safe to use after the gate has forgotten the flow. */
typedef struct {
    uint32_t name;
    uint32_t slot;
    uint8_t generation;
} SwFlowHandle;

/* How one side's packets arrive. */
typedef struct {
    SwFlowHandle tunnel; /* the flow of the tunnel around them; SW_NO_SLOT for none */
    uint8_t tunnel_side;
    uint16_t overhead; /* bytes of each frame that the engine does not count to the inner flow */
} SwOffloadPath;

/* A second request for a flow adds to the first. */
typedef struct SwOffload {
    SwFlowHandle flow;
    uint8_t reason; /* an SwReason */
    uint8_t sides;  /* a bit for each sender whose empty packets may be discarded */
    uint8_t cut;    /* those of them whose data may be too */
    SwOffloadPath paths[2];
    uint32_t next_seq[2];
} SwOffload;

/* What the host has discarded of one side since it last said. */
typedef struct {
    SwAmount amount;
    uint64_t payload;
    uint32_t next_seq;
} SwOffloadedSide;

typedef struct {
    SwOffloadedSide sides[2];
    SwTime timestamp; /* of the latest packet */
    SwTuple tuple;
} SwOffloaded;

/* Returns false if the flow should no longer be discarded. */
bool sw_offload_report(SwGate *gate, const SwOffload *offload, const SwOffloaded *dropped);

void sw_offload_end(SwGate *gate, const SwFlowHandle *handle);

#endif
