/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What the gate remembers of a flow, and how a packet moves it on.
 *
 * Only what is new uses up a flow's head: a mirror's second copy, a retransmission and a packet
 * that cannot be placed add no depth.
 */
#ifndef SW_FLOW_H
#define SW_FLOW_H

#include "core/packet/parse.h"

#define SW_MAX_ACCOUNTS ((1U << 22) - 1)
#define SW_MAX_DEPTH    ((UINT64_C(1) << 40) - 1)
#define SW_BOTH_SIDES   3U

/* What a flow carries, as far as triage has seen. */
typedef enum {
    SW_CONTENT_PLAIN,
    SW_CONTENT_HANDSHAKE, /* of TLS, QUIC or SSH */
    SW_CONTENT_ENCRYPTED,
    SW_CONTENT_SIP,
    SW_CONTENT_MEDIA,
} SwContent;

typedef struct {
    uint32_t name; /* a piece of the keyed hash, which stands in for the tuple */
    uint32_t seen_ms;
    uint64_t depth : 40;   /* payload bytes so far, both directions together */
    uint64_t account : 22; /* of losses that the engine has yet to hear of; an index, or 0 */
    uint64_t classed : 2;  /* senders of which a packet has been tried on the classes */
    uint32_t sent[2];      /* each side's part of `depth`, up to UINT32_MAX */
    uint32_t packets;      /* that count toward a limit */
    uint32_t waiting;      /* records in the spool; the entry is not evicted while there are any */
    uint16_t serial;       /* of the next packet */
    uint16_t next_serial;  /* the packet that the engine expects; any other follows a hole */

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

    uint32_t queue; /* an SwQueue, for its own packets */
    uint16_t segment_print;
    uint8_t shared_queue;    /* the one that its packets go to instead while any wait, or 0 */
    bool client : 1;         /* the side that opened it */
    unsigned generation : 7; /* tells apart the successive users of an entry */

    /* Following the connection. */
    unsigned syn : 14;     /* the low bits of the latest SYN's number */
    unsigned spoke : 2;    /* a bit for each sender */
    unsigned anchored : 2; /* next_seq is known */
    unsigned finished : 2;
    unsigned gap_side : 1;
    bool reset : 1;
    bool challenged : 1; /* a new SYN has come in the middle of the connection */
    bool tcp : 1;

    /* What the policy made of it. */
    unsigned cut : 2; /* a bit for each sender */
    bool refused : 1; /* cut before the engine had any of it */
    bool flushed : 1; /* the engine was told of a cut, and has had nothing since */
    bool holed : 1;   /* a loss has been entered for it */
    bool has_tail : 1;
    bool quarantined : 1;
    bool known : 1; /* the engine has had a packet on these ports */
    bool memory_only : 1;
    bool ftp : 1;
    bool tunnel : 1;        /* the entry stands for a tunnel's own flow */
    unsigned offloaded : 2; /* senders whose packets the host discards */
    unsigned unacked : 2;   /* head.c: senders whose head the engine has yet to parse, */
    unsigned unread : 2;    /* or to inspect, */
    unsigned overtime : 4;  /* and the packets that the head has run over for that */
    unsigned traffic_class : 5;
    unsigned controls : 5; /* packets that opened or closed it, up to the most that this holds */
    unsigned refusal : 3;  /* the SwReason for which it was refused */
    bool lead_dropped : 1; /* the stored piece that led its latest datagram was discarded */
    unsigned content : 3;  /* an SwContent */
    bool suspect : 1;      /* until the engine has had what follows a hit */
    bool promoted : 1;     /* it has been a suspect */
} SwFlow;

_Static_assert(sizeof(SwFlow) == 64, "an entry is one cache line");

/* Where a packet stands in its flow. */
typedef struct {
    uint64_t depth;     /* payload bytes before it */
    uint32_t sent;      /* those of them that its own side sent */
    uint32_t packets;   /* before it, of those that count */
    uint32_t in_flight; /* the peer's bytes that it leaves unacknowledged */
    uint8_t side;
    bool advances; /* it carries payload, so a limit may apply from here */
    bool extends;  /* the flow now ends where its payload does */
    bool control;  /* the engine needs it to open or close the connection */
    bool stray;    /* its sequence number does not fit the connection */
} SwPosition;

/* Where a TCP connection stands, as another observer has it. */
typedef struct {
    uint32_t syn;
    uint32_t next_seq[2];
    unsigned anchored; /* a bit for each side of which that is known */
    bool closed;
} SwConnection;

static inline bool sw_flow_closed(const SwFlow *flow)
{
    return flow->reset || flow->finished == 3;
}

static inline void sw_flow_deepen(SwFlow *flow, unsigned side, uint64_t bytes)
{
    flow->depth += bytes;
    flow->sent[side] = (uint32_t)SW_MIN(flow->sent[side] + bytes, UINT32_MAX);
}

/* The position of a packet of `side`, before the flow has taken it in. */
static inline SwPosition sw_flow_position(const SwFlow *flow, unsigned side, bool advances)
{
    return (SwPosition){ flow->depth, flow->sent[side], flow->packets, .side = (uint8_t)side,
                         .advances = advances };
}

/* The engine ignores a connection whose start it missed, so no later packet is of any use. */
static inline bool sw_flow_is_lost(const SwFlow *flow)
{
    return flow->refused && flow->tcp;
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

/* Moves the flow past packets of one side, of which only the sums and the end are known. */
void sw_flow_skip(SwFlow *flow, unsigned side, uint32_t packets, uint64_t payload,
                  uint32_t next_seq);

#endif
