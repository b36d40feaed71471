/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What the gate remembers of a flow, and how a packet moves it on.
 *
 * Only what is new uses up a flow's head: a mirror's second copy, a retransmission and a packet
 * that cannot be placed add no depth.
 */
#ifndef SW_FLOW_H
#define SW_FLOW_H

#include "core/parse.h"

/* The queues, in the order they are served. serve.c says how each flow stays in order. */
typedef enum {
    SW_LANE_URGENT,
    SW_LANE_POSTPONED, /* heads of flows for which the urgent lane had no time */
    SW_LANE_TAILS,
    SW_LANE_QUARANTINE,
    SW_LANES,
} SwLane;

#define SW_MAX_LEDGERS ((1U << 24) - 1)

typedef struct {
    uint32_t name; /* a piece of the keyed hash, which stands in for the tuple */
    uint32_t seen_ms;
    uint64_t depth : 40;  /* payload bytes so far, both directions together */
    uint64_t ledger : 24; /* index, or 0 */
    uint32_t packets;     /* that count toward a limit */
    uint32_t waiting;     /* records in the spool; the entry is not evicted while there are any */
    uint16_t serial;      /* of the next packet */
    uint16_t next_serial; /* the packet that the engine expects; any other follows a hole */

    union {
        struct {
            uint32_t next_seq[2];
            uint16_t gap_span;    /* bytes from the start of an open gap up to next_seq */
            uint16_t gap_missing; /* those of them that have yet to come */
        };
        /* For protocols other than TCP: each side's latest packet, and how often it came again. */
        struct {
            uint32_t print[2];
            uint16_t copies[2];
        };
    };

    /* Following the connection. */
    uint16_t segment_print;
    unsigned syn : 14;     /* the low bits of the latest SYN's number */
    unsigned spoke : 2;    /* a bit for each sender */
    unsigned anchored : 2; /* next_seq is known */
    unsigned finished : 2;
    unsigned gap_side : 1;
    bool reset : 1;
    bool challenged : 1; /* a new SYN has come in the middle of the connection */
    bool tcp : 1;

    /* What the policy made of it. */
    bool cut : 1;
    bool refused : 1; /* cut before the engine had any of it */
    bool flushed : 1; /* the engine was told to finish with the head */
    bool quarantined : 1;
    bool known : 1; /* the engine has had a packet on these ports */
    bool memory_only : 1;
    bool ledger_sent : 1;
    bool offloaded : 1; /* the host discards its packets */
    unsigned traffic_class : 5;
    unsigned lane : 2; /* the lowest that holds packets of it */
    bool promoted : 1; /* eviction has moved some of them to an earlier lane */

    bool client : 1;         /* the side that opened it */
    unsigned generation : 7; /* tells apart the successive users of an entry */
} SwFlow;

_Static_assert(sizeof(SwFlow) == 48, "with all else that it needs, a flow must fit 64 bytes");

/* Where a packet stands in its flow. */
typedef struct {
    uint64_t depth;   /* payload bytes before it */
    uint32_t packets; /* before it, of those that count */
    bool advances;    /* it carries payload, so a limit may apply from here */
    bool extends;     /* the flow now ends where its payload does */
    bool control;     /* the engine needs it to open or close the connection */
    bool stray;       /* its sequence number does not fit the connection */
} SwPosition;

static inline bool sw_flow_closed(const SwFlow *flow)
{
    return flow->reset || flow->finished == 3;
}

/* It has had just one packet. */
static inline bool sw_flow_is_new(const SwFlow *flow)
{
    return flow->serial == 1 && flow->packets == 1;
}

/* Starts a new flow in the entry. A successor keeps its place in line, and overtakes nothing. */
void sw_flow_restart(SwFlow *flow, uint32_t name);

SwPosition sw_flow_advance(SwFlow *flow, const SwHeaders *headers);

/* For a later fragment, whose `payload` continues that of the packet before. */
SwPosition sw_flow_extend(SwFlow *flow, unsigned side, uint32_t payload);

/* Moves the flow past packets of which only the sums, and where the `sides` stopped, are known. */
void sw_flow_skip(SwFlow *flow, unsigned sides, uint32_t packets, uint64_t payload,
                  const uint32_t next_seq[2]);

#endif
