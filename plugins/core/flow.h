/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What the gate remembers of a flow, and how a packet moves it on.
 *
 * TCP is followed only far enough to tell new data from old, and a real start or end from a stray
 * one. Nothing is reassembled. A packet that cannot be placed adds no depth.
 */
#ifndef SW_FLOW_H
#define SW_FLOW_H

#include "core/parse.h"

/* The queues, in the order they are served. A flow's waiting packets never move up. */
typedef enum {
    SW_LANE_URGENT,
    SW_LANE_POSTPONED, /* heads of flows for which the urgent lane had no time */
    SW_LANE_TAILS,
    SW_LANE_QUARANTINE,
    SW_LANES,
} SwLane;

/* The host's name for its own record of a flow; all zero while there is none. */
typedef struct __attribute__((packed, aligned(2))) {
    uint32_t hash;
    uint16_t check;
} SwEngineId;

typedef struct {
    uint64_t hash;  /* stands in for the tuple: 64 keyed bits do not collide in practice */
    uint64_t depth; /* payload bytes so far, both directions together */
    uint32_t packets;
    uint32_t seen_ms;
    uint32_t next_seq[2];
    uint32_t syn_seq; /* of the latest SYN, which may open a successor */
    uint32_t waiting; /* records in the spool; the entry is not evicted while there are any */
    uint32_t ledger;  /* index, or 0 */
    SwEngineId engine;
    uint16_t next_serial; /* the packet that the engine expects; any other follows a hole */

    /* Following the connection. */
    unsigned spoke : 2;    /* a bit for each sender */
    unsigned anchored : 2; /* next_seq is known */
    unsigned finished : 2;
    bool reset : 1;
    bool challenged : 1; /* a new SYN has come in the middle of the connection */
    bool tcp : 1;
    bool client : 1; /* the side that opened it */
    /* What the policy made of it. */
    unsigned traffic_class : 5;
    unsigned lane : 2; /* the lowest that holds packets of it */
    bool promoted : 1; /* eviction has moved some of them to the postponed lane */
    bool cut : 1;
    bool refused : 1; /* cut before its first packet */
    bool flushed : 1; /* the engine was told to finish with the head */
    bool quarantined : 1;
    bool memory_only : 1;
    bool ledger_sent : 1;
    bool offloaded : 1; /* the host discards its packets */
    /* Telling apart the successive users of an entry. */
    unsigned generation : 7;
} SwFlow;

_Static_assert(sizeof(SwFlow) == 56, "with its tag and marks, a flow must stay within 64 bytes");

/* Where a packet stands in its flow. */
typedef struct {
    uint64_t depth;  /* payload bytes before it */
    uint32_t serial; /* packets before it */
    bool advances;   /* it carries payload not seen before */
    bool control;    /* the engine needs it to open or close the connection */
    bool stray;      /* its sequence number does not fit the connection */
} SwPosition;

static inline bool sw_flow_closed(const SwFlow *flow)
{
    return flow->reset || flow->finished == 3;
}

/* True if the packet opens a new connection on the flow's port pair. */
bool sw_flow_is_succeeded_by(const SwFlow *flow, const SwHeaders *headers);

/* Starts a new flow in the entry. A successor keeps its place in line, and overtakes nothing. */
void sw_flow_restart(SwFlow *flow, uint64_t hash);

SwPosition sw_flow_advance(SwFlow *flow, const SwHeaders *headers);

/* Moves the flow past packets of which only the sums, and where the `sides` stopped, are known. */
void sw_flow_skip(SwFlow *flow, unsigned sides, uint32_t packets, uint64_t payload,
                  const uint32_t next_seq[2]);

#endif
