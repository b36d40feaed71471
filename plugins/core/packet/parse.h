/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Finds the innermost flow of a frame, as the engine's decoder would. It never reads past the
 * frame, and gives up on whatever it is not sure of: such a frame belongs to no flow, so it is
 * never cut.
 */
#ifndef SW_PARSE_H
#define SW_PARSE_H

#include "core/packet/frame.h"

#include <netinet/in.h>
#include <string.h>

enum { SW_TCP_FIN = 0x01, SW_TCP_SYN = 0x02, SW_TCP_RST = 0x04, SW_TCP_ACK = 0x10 };

#define SW_MAX_VLANS 3

/*
 * The same for both directions: the lesser endpoint comes first. It is hashed as bytes. As in the
 * engine, ICMP has its types for ports, and ESP its SPI, with a flow for each direction.
 */
typedef struct {
    uint8_t address[2][16];
    uint16_t port[2];
    uint16_t vlan[SW_MAX_VLANS];
    uint8_t protocol;
    uint8_t ip_version : 4;
    uint8_t level : 4; /* tunnels around it, unless the engine ignores that */
} SwTuple;

_Static_assert(sizeof(SwTuple) == 44, "padding would make equal tuples hash apart");

static inline bool sw_tuple_has_ports(const SwTuple *tuple)
{
    return tuple->protocol == IPPROTO_TCP || tuple->protocol == IPPROTO_UDP ||
           tuple->protocol == IPPROTO_SCTP;
}

/* The client and the server. An address that is all zero is not known. */
typedef struct {
    uint8_t address[2][16];
    uint8_t ip_version; /* 0 if neither is */
} SwHosts;

static inline SwHosts sw_hosts_of(const SwTuple *tuple, unsigned client)
{
    SwHosts hosts = { .ip_version = tuple->ip_version };

    memcpy(hosts.address[0], tuple->address[client], sizeof(hosts.address[0]));
    memcpy(hosts.address[1], tuple->address[!client], sizeof(hosts.address[1]));
    return hosts;
}

typedef struct {
    SwTuple tuple;
    uint32_t ip_length; /* as far as this frame holds it */
    const uint8_t *ip;  /* the innermost IP packet */
    uint32_t payload;   /* transport payload bytes */
    uint32_t seq;
    uint32_t ack;
    uint16_t ip_id; /* these two tell a packet from its mirror's second copy */
    uint16_t checksum;
    uint8_t tcp_flags;
    uint8_t sender; /* index into the tuple */
    bool fragment;
    bool tunnelled;  /* sw_parse_tunnels() has more to say */
    bool quote;      /* an ICMP error, which the engine counts to the flow in the tuple */
    bool outer_flow; /* a tunnel around it is a flow to the engine too */
} SwHeaders;

/* Flows of tunnels that lie deeper than this are not followed. */
#define SW_MAX_TUNNELS 2

/* A frame's part in the flow of a tunnel that carries it. */
typedef struct {
    SwTuple tuple;
    uint32_t length; /* as the engine counts it; 0 if the engine has no flow for the tunnel */
    uint8_t sender;
} SwTunnel;

typedef struct {
    SwTunnel list[SW_MAX_TUNNELS]; /* the outermost first */
    uint32_t inner_length;         /* of the innermost packet, as the engine counts it */
} SwTunnels;

/* Where a fragment belongs. */
typedef struct {
    SwTuple datagram; /* as it was sent, with its identifier for ports */
    uint32_t offset;
    uint32_t length;
    bool last;
} SwFragment;

#define SW_MAX_TUNNEL_PORTS 4

typedef struct {
    uint16_t list[SW_MAX_TUNNEL_PORTS]; /* 0 for none */
    bool any;
} SwPorts;

typedef struct {
    bool ignore_vlans;
    bool ignore_levels;
    SwPorts vxlan;
    SwPorts geneve;
    SwPorts teredo;
} SwParseOptions;

/* Those of Suricata's stock configuration. */
extern const SwParseOptions sw_parse_defaults;

/*
 * Of a datagram's fragments, only the first has a flow. On failure the tuple holds the innermost
 * addresses that were found, and nothing else, unless the frame is a quote.
 */
bool sw_parse(const SwFrame *frame, const SwParseOptions *options, SwHeaders *headers);

/* For a frame whose headers say that it is a fragment. */
SwFragment sw_parse_fragment(const SwFrame *frame, const SwParseOptions *options);

SwTunnels sw_parse_tunnels(const SwFrame *frame, const SwParseOptions *options);

static inline const uint8_t *sw_payload_of(const SwHeaders *headers)
{
    return headers->ip + headers->ip_length - headers->payload;
}

/* Whether other packets on the flow's ports could hold flows of their own. */
bool sw_may_be_tunnel(const SwTuple *tuple, const SwParseOptions *options);

#endif
