/* SPDX-License-Identifier: GPL-2.0-only */
#include "core/packet/parse.h"

#include <endian.h>
#include <netinet/in.h>
#include <string.h>

/* Bounds the work that one crafted frame can cause. */
#define MAX_LAYERS 16

#define ETHERNET_SIZE 14

/* A layer is named by its EtherType; the small values are ours. */
typedef enum {
    LAYER_UNKNOWN = 0,
    LAYER_FOUND = 1,
    LAYER_ANY_IP = 2,
    LAYER_IPV4 = 0x0800,
    LAYER_ERSPAN3 = 0x22eb,
    LAYER_ETHERNET = 0x6558,
    LAYER_VLAN = 0x8100,
    LAYER_IPV6 = 0x86dd,
    LAYER_PPP = 0x880b,
    LAYER_MPLS = 0x8847,
    LAYER_MPLS_MULTICAST = 0x8848,
    LAYER_PPPOE = 0x8864,
    LAYER_QINQ = 0x88a8,
    LAYER_ERSPAN2 = 0x88be,
    LAYER_PROVIDER_BRIDGE = 0x88e7,
    LAYER_FABRIC_PATH = 0x8903,
    LAYER_VNTAG = 0x8926,
    LAYER_NSH = 0x894f,
    LAYER_OLD_QINQ = 0x9100,
} Layer;

/* IPv6 extension headers that netinet/in.h does not name. */
enum { NEXT_HIP = 139, NEXT_SHIM6 = 140 };

const SwParseOptions sw_parse_defaults = {
    .vxlan = { .list = { 4789 } },
    .geneve = { .list = { 6081 } },
    .teredo = { .list = { 3544 } },
};

typedef struct {
    const uint8_t *at;
    uint32_t left;
    unsigned vlans;
    unsigned level;
    uint32_t length;  /* of the packet at this level */
    uint32_t missing; /* of that, what is in later fragments */
    const SwParseOptions *options;
    SwHeaders *headers;
    SwFragment *fragment; /* or NULL */
    SwTunnels *tunnels;   /* or NULL */
} Parser;

static uint16_t be16(const uint8_t *at)
{
    uint16_t value;

    memcpy(&value, at, sizeof(value));
    return be16toh(value);
}

static uint32_t le32(const uint8_t *at)
{
    uint32_t value;

    memcpy(&value, at, sizeof(value));
    return value;
}

static uint32_t be32(const uint8_t *at)
{
    return be32toh(le32(at));
}

/* Steps over a header and returns it, or NULL if the frame ends first. */
static const uint8_t *take(Parser *parser, uint32_t size)
{
    const uint8_t *header = parser->at;

    if (size > parser->left)
        return NULL;
    parser->at += size;
    parser->left -= size;
    return header;
}

static Layer ether_type(const uint8_t *at)
{
    return be16(at) >= LAYER_IPV4 ? (Layer)be16(at) : LAYER_UNKNOWN;
}

static Layer skip_typed_header(Parser *parser, uint32_t size, uint32_t type_offset)
{
    const uint8_t *header = take(parser, size);

    return header ? ether_type(header + type_offset) : LAYER_UNKNOWN;
}

static void note_vlan(Parser *parser, uint16_t tci)
{
    parser->headers->tuple.vlan[parser->vlans++] = parser->options->ignore_vlans ? 0 : tci & 0x0fff;
}

/* Returns the sender's index. */
static uint8_t order_endpoints(SwTuple *tuple)
{
    const SwTuple sent = *tuple;
    const int order = memcmp(sent.address[0], sent.address[1], sizeof(sent.address[0]));
    const bool sender =
        sent.protocol != IPPROTO_ESP && (order > 0 || (order == 0 && sent.port[0] > sent.port[1]));

    for (int side = 0; side < 2; side++) {
        memcpy(tuple->address[side], sent.address[side ^ sender], sizeof(sent.address[0]));
        tuple->port[side] = sent.port[side ^ sender];
    }
    return sender;
}

/* The engine has a flow for each tunnel but GRE. */
static void note_outer_flow(Parser *parser)
{
    if (parser->headers->tuple.protocol == IPPROTO_GRE || parser->level >= SW_MAX_TUNNELS)
        return;
    parser->headers->outer_flow = true;
    if (!parser->tunnels)
        return;

    SwTunnel *tunnel = &parser->tunnels->list[parser->level];
    tunnel->tuple = parser->headers->tuple;
    tunnel->sender = order_endpoints(&tunnel->tuple);
    tunnel->length = parser->length + parser->missing;
}

/* The engine forgets outer tags inside a tunnel, so the gate must not split flows by them. */
static Layer enter_tunnel(Parser *parser, Layer inner)
{
    note_outer_flow(parser);
    parser->level++;
    parser->length = parser->left;
    parser->vlans = 0;
    parser->headers->tunnelled = true;
    parser->headers->tuple =
        (SwTuple){ .level = parser->options->ignore_levels ? 0 : parser->level & 15 };
    return inner;
}

static bool is_ip(Layer layer)
{
    return layer == LAYER_IPV4 || layer == LAYER_IPV6;
}

static bool is_tag(Layer layer)
{
    return layer == LAYER_VLAN || layer == LAYER_QINQ || layer == LAYER_OLD_QINQ;
}

static Layer parse_vlan(Parser *parser)
{
    const uint8_t *tag = take(parser, 4);

    if (!tag || parser->vlans == SW_MAX_VLANS)
        return LAYER_UNKNOWN;
    note_vlan(parser, be16(tag));
    return ether_type(tag + 2);
}

static Layer parse_mpls(Parser *parser)
{
    const uint8_t *label = take(parser, 4);

    if (!label)
        return LAYER_UNKNOWN;
    if (!(label[2] & 1))
        return LAYER_MPLS;
    /* A pseudowire has a control word, which begins unlike any IP header. */
    if (parser->left > 0 && parser->at[0] >> 4 == 0)
        return take(parser, 4) ? LAYER_ETHERNET : LAYER_UNKNOWN;
    return LAYER_ANY_IP;
}

/* The address and control bytes may be left out, and so may the protocol's leading zero. */
static Layer parse_ppp(Parser *parser)
{
    enum { IPV4 = 0x21, UNCOMPRESSED_TCP = 0x2f, IPV6 = 0x57 };

    if (parser->left >= 2 && parser->at[0] == 0xff)
        take(parser, 2);
    if (parser->left >= 1 && parser->at[0] == 0)
        take(parser, 1);

    const uint8_t *protocol = take(parser, 1);
    return protocol && (*protocol == IPV4 || *protocol == UNCOMPRESSED_TCP || *protocol == IPV6)
               ? LAYER_ANY_IP
               : LAYER_UNKNOWN;
}

static Layer parse_nsh(Parser *parser)
{
    static const Layer next[] = { LAYER_UNKNOWN,  LAYER_IPV4,    LAYER_IPV6,
                                  LAYER_ETHERNET, LAYER_UNKNOWN, LAYER_MPLS };
    const uint8_t *header = parser->at;

    if (parser->left < 8 || header[0] >> 6 != 0 || header[3] >= SW_COUNT(next) ||
        !take(parser, 4U * (header[1] & 0x3f)))
        return LAYER_UNKNOWN;
    return next[header[3]];
}

static Layer parse_erspan2(Parser *parser)
{
    const uint8_t *header = take(parser, 8);

    if (!header)
        return LAYER_UNKNOWN;
    if ((be16(header) & 0x0fff) && parser->vlans < SW_MAX_VLANS)
        note_vlan(parser, be16(header));
    return LAYER_ETHERNET;
}

static Layer parse_erspan3(Parser *parser)
{
    const uint8_t *header = take(parser, 12);

    if (!header || ((header[11] & 1) && !take(parser, 8)))
        return LAYER_UNKNOWN;
    return LAYER_ETHERNET;
}

static bool take_source_route(Parser *parser)
{
    const uint8_t *entry;

    while ((entry = take(parser, 4)) && take(parser, entry[3])) {
        if (be16(entry) == 0 && entry[3] == 0)
            return true;
    }
    return false;
}

static Layer parse_gre(Parser *parser)
{
    enum {
        CHECKSUM = 0x8000,
        ROUTE = 0x4000,
        KEY = 0x2000,
        SEQUENCE = 0x1000,
        STRICT = 0x0800,
        ACK = 0x0080,
        PPTP = 1
    };
    const uint8_t *header = take(parser, 4);

    if (!header)
        return LAYER_UNKNOWN;

    const uint16_t flags = be16(header);
    const unsigned allowed =
        KEY | SEQUENCE | (flags & PPTP ? ACK | PPTP : CHECKSUM | ROUTE | STRICT);
    const unsigned fields = (unsigned)__builtin_popcount(flags & (KEY | SEQUENCE | ACK)) +
                            ((flags & (CHECKSUM | ROUTE)) != 0);
    if ((flags & ~allowed) || !take(parser, 4 * fields) ||
        ((flags & ROUTE) && !take_source_route(parser)))
        return LAYER_UNKNOWN;

    Layer inner = ether_type(header + 2);
    /* ERSPAN I shares the type of ERSPAN II, but has no sequence number and no header. */
    if (inner == LAYER_ERSPAN2 && !(flags & SEQUENCE))
        inner = LAYER_ETHERNET;
    return enter_tunnel(parser, inner);
}

/* All four at once: a lane that equals the port becomes zero, and borrows from its top bit. */
static bool among(const SwPorts *ports, uint16_t port)
{
    const uint64_t ones = 0x0001000100010001;
    uint64_t lanes;

    memcpy(&lanes, ports->list, sizeof(lanes));
    lanes ^= ones * port;
    return (((lanes - ones) & ~lanes & ones << 15) && port != 0) || ports->any;
}

static bool either_among(const SwPorts *ports, const SwTuple *tuple)
{
    return among(ports, tuple->port[0]) || among(ports, tuple->port[1]);
}

bool sw_may_be_tunnel(const SwTuple *tuple, const SwParseOptions *options)
{
    return tuple->protocol == IPPROTO_UDP &&
           (either_among(&options->vxlan, tuple) || either_among(&options->geneve, tuple) ||
            either_among(&options->teredo, tuple));
}

/* These three say whether a UDP payload is their tunnel's. Other traffic may use the same ports. */

static bool take_teredo(Parser *parser)
{
    const uint32_t origin = parser->left >= 2 && be16(parser->at) == 0 ? 8 : 0;

    if (parser->left < origin + 40)
        return false;
    const uint8_t *ip = parser->at + origin;
    const uint32_t length = origin + 40 + be16(ip + 4);
    return ip[0] >> 4 == 6 && ip[7] != 0 && (ip[6] != IPPROTO_HOPOPTS || be16(ip + 4) >= 8) &&
           (length == parser->left || parser->headers->fragment) && take(parser, origin);
}

static bool take_geneve(Parser *parser)
{
    const uint8_t *header = parser->at;

    if (parser->left < 8 || header[0] >> 6 != 0 || (header[1] & 0x3f) || header[7] != 0)
        return false;
    const uint32_t size = 8 + 4U * header[0];
    uint32_t option = 8;
    while (option < size && size <= parser->left)
        option += 4 + 4U * (header[option + 3] & 0x1f);
    return option == size && take(parser, size);
}

static bool take_vxlan(Parser *parser)
{
    return parser->left >= 8 + ETHERNET_SIZE && (parser->at[0] & 0x08) && parser->at[7] == 0 &&
           take(parser, 8 + ETHERNET_SIZE);
}

static void note_ports(Parser *parser, const uint8_t *header)
{
    parser->headers->tuple.port[0] = be16(header);
    parser->headers->tuple.port[1] = be16(header + 2);
}

static Layer parse_tcp(Parser *parser)
{
    const uint8_t *header = take(parser, 20);

    if (!header || header[12] >> 4 < 5 || !take(parser, 4U * (header[12] >> 4) - 20))
        return LAYER_UNKNOWN;
    note_ports(parser, header);
    parser->headers->seq = be32(header + 4);
    parser->headers->ack = be32(header + 8);
    parser->headers->tcp_flags = header[13];
    parser->headers->checksum = be16(header + 16);
    return LAYER_FOUND;
}

static Layer parse_udp(Parser *parser)
{
    const SwParseOptions *options = parser->options;
    const SwTuple *tuple = &parser->headers->tuple;
    const uint8_t *header = take(parser, 8);

    if (!header)
        return LAYER_UNKNOWN;

    const uint32_t size = be16(header + 4);
    if (size < 8 || (size - 8 > parser->left && !parser->headers->fragment))
        return LAYER_UNKNOWN;
    note_ports(parser, header);
    parser->headers->checksum = be16(header + 6);
    if (!sw_may_be_tunnel(tuple, options))
        return LAYER_FOUND;

    const Parser whole = *parser;
    parser->missing = size - 8 - SW_MIN(parser->left, size - 8);
    parser->left = size - 8 - parser->missing;
    if (either_among(&options->teredo, tuple) && take_teredo(parser))
        return enter_tunnel(parser, LAYER_IPV6);
    if (either_among(&options->geneve, tuple) && take_geneve(parser)) {
        const Layer inner = ether_type(header + 8 + 2);

        return enter_tunnel(parser,
                            is_ip(inner) || inner == LAYER_ETHERNET ? inner : LAYER_UNKNOWN);
    }
    if (among(&options->vxlan, tuple->port[1]) && take_vxlan(parser)) {
        const Layer inner = ether_type(parser->at - 2);

        return enter_tunnel(parser, is_ip(inner) || is_tag(inner) ? inner : LAYER_UNKNOWN);
    }
    *parser = whole;
    return LAYER_FOUND;
}

static Layer parse_sctp(Parser *parser)
{
    const uint8_t *header = take(parser, 12);

    if (!header)
        return LAYER_UNKNOWN;
    note_ports(parser, header);
    parser->headers->checksum = be16(header + 8);
    return LAYER_FOUND;
}

/* The type that answers or asks for `type`, or 0. */
static uint8_t counterpart(bool v6, uint8_t type)
{
    static const uint8_t pairs[2][10][2] = {
        { { 8, 0 }, { 9, 10 }, { 13, 14 }, { 15, 16 }, { 17, 18 } },
        { { 128, 129 },
          { 130, 131 },
          { 133, 134 },
          { 135, 136 },
          { 139, 140 },
          { 144, 145 },
          { 146, 147 },
          { 148, 149 },
          { 151, 152 },
          { 157, 158 } },
    };

    for (size_t i = 0; i < SW_COUNT(pairs[v6]); i++) {
        if (pairs[v6][i][0] == type || pairs[v6][i][1] == type)
            return pairs[v6][i][pairs[v6][i][0] == type];
    }
    return 0;
}

/* Puts the flow that an "unreachable" quotes into the tuple, as if its other end had sent this. */
static void parse_quote(Parser *parser)
{
    SwTuple *tuple = &parser->headers->tuple;
    const uint8_t *ip = parser->at;

    if (parser->left < 20 || (ip[9] != IPPROTO_TCP && ip[9] != IPPROTO_UDP) ||
        memcmp(ip + 12, tuple->address[1], 4) != 0 || !take(parser, 4U * (ip[0] & 15)) ||
        parser->left < 4)
        return;
    memcpy(tuple->address[0], ip + 16, 4);
    tuple->port[0] = be16(parser->at + 2);
    tuple->port[1] = be16(parser->at);
    tuple->protocol = ip[9];
    parser->headers->quote = true;
}

/* An error of ICMPv4 starts no flow in the engine. */
static Layer parse_icmp(Parser *parser, bool v6)
{
    enum { UNREACHABLE = 3, ERRORS = 1 << 3 | 1 << 4 | 1 << 5 | 1 << 11 | 1 << 12 };
    SwTuple *tuple = &parser->headers->tuple;
    const uint8_t *header = take(parser, 8);

    if (!header || v6 != (tuple->ip_version == 6))
        return LAYER_UNKNOWN;
    if (!v6 && header[0] == UNREACHABLE)
        parse_quote(parser);
    if (!v6 && header[0] < 16 && (ERRORS >> header[0] & 1))
        return LAYER_UNKNOWN;
    tuple->port[0] = (uint16_t)(header[0] | (v6 ? header[1] << 8 : 0));
    tuple->port[1] = counterpart(v6, header[0]);
    parser->headers->checksum = be16(header + 2);
    return LAYER_FOUND;
}

static Layer parse_esp(Parser *parser)
{
    if (parser->left < 8)
        return LAYER_UNKNOWN;
    note_ports(parser, parser->at);
    parser->headers->checksum = be16(parser->at + 6); /* its counter serves as well */
    return LAYER_FOUND;
}

static Layer parse_transport(Parser *parser, uint8_t protocol)
{
    parser->headers->tuple.protocol = protocol;
    switch (protocol) {
    case IPPROTO_TCP:
        return parse_tcp(parser);
    case IPPROTO_UDP:
        return parse_udp(parser);
    case IPPROTO_SCTP:
        return parse_sctp(parser);
    case IPPROTO_ICMP:
    case IPPROTO_ICMPV6:
        return parse_icmp(parser, protocol == IPPROTO_ICMPV6);
    case IPPROTO_ESP:
        return parse_esp(parser);
    case IPPROTO_GRE:
        return parse_gre(parser);
    case IPPROTO_IPIP:
        return enter_tunnel(parser, LAYER_IPV4);
    case IPPROTO_IPV6:
        return enter_tunnel(parser, LAYER_IPV6);
    default:
        /* No checksum is known, so any two bytes must tell packets apart. */
        parser->headers->checksum = parser->left >= 8 ? be16(parser->at + 6) : 0;
        return LAYER_FOUND;
    }
}

/*
 * Trims link padding. A packet cut short is invalid to the engine, so it joins no flow, unless it
 * is in a tunnel whose next fragment has the rest.
 */
static bool enter_ip(Parser *parser, uint32_t length, uint32_t address_offset,
                     uint32_t address_size)
{
    SwHeaders *headers = parser->headers;

    if (length > parser->left && !headers->fragment)
        return false;
    headers->ip = parser->at;
    headers->ip_length = parser->left = SW_MIN(length, parser->left);
    headers->tuple.ip_version = (parser->at[0] >> 4) & 15;
    memcpy(headers->tuple.address[0], parser->at + address_offset, address_size);
    memcpy(headers->tuple.address[1], parser->at + address_offset + address_size, address_size);
    return true;
}

/* Returns whether further headers follow, and name the flow of the whole datagram. */
static bool enter_fragment(Parser *parser, uint32_t id, uint8_t protocol, uint32_t offset,
                           bool more)
{
    SwFragment *fragment = parser->fragment;

    if (parser->headers->fragment)
        return false;
    parser->headers->fragment = true;
    if (fragment) {
        *fragment = (SwFragment){ parser->headers->tuple, offset, parser->left, !more };
        memcpy(fragment->datagram.port, &id, sizeof(id));
        fragment->datagram.protocol = protocol;
    }
    return offset == 0;
}

static Layer parse_ipv4(Parser *parser)
{
    const uint8_t *header = parser->at;

    if (parser->left < 20 || header[0] >> 4 != 4 || (header[0] & 15) < 5 ||
        !enter_ip(parser, be16(header + 2), 12, 4) || !take(parser, 4U * (header[0] & 15)))
        return LAYER_UNKNOWN;

    const uint16_t place = be16(header + 6) & 0x3fff;
    parser->headers->ip_id = be16(header + 4);
    if (place != 0 &&
        !enter_fragment(parser, be16(header + 4), header[9], 8U * (place & 0x1fff), place >> 13))
        return LAYER_UNKNOWN;
    return parse_transport(parser, header[9]);
}

static bool is_extension(uint8_t next)
{
    return next == IPPROTO_HOPOPTS || next == IPPROTO_ROUTING || next == IPPROTO_FRAGMENT ||
           next == IPPROTO_AH || next == IPPROTO_DSTOPTS || next == IPPROTO_MH ||
           next == NEXT_HIP || next == NEXT_SHIM6;
}

static bool finish_extension(Parser *parser, uint8_t kind, const uint8_t *header)
{
    const uint16_t place = be16(header + 2) & 0xfff9;

    if (kind != IPPROTO_FRAGMENT)
        return take(parser, header[1] * (kind == IPPROTO_AH ? 4U : 8U));
    return place == 0 || enter_fragment(parser, be32(header + 4), 0, place & ~1U, place & 1);
}

static Layer parse_ipv6(Parser *parser)
{
    const uint8_t *header = parser->at;

    if (parser->left < 40 || header[0] >> 4 != 6 ||
        !enter_ip(parser, 40U + be16(header + 4), 8, 16))
        return LAYER_UNKNOWN;
    take(parser, 40);
    parser->headers->ip_id = 0;

    uint8_t next = header[6];
    while (is_extension(next)) {
        const uint8_t *extension = take(parser, 8);
        if (!extension || !finish_extension(parser, next, extension))
            return LAYER_UNKNOWN;
        next = extension[0];
    }
    return parse_transport(parser, next);
}

static Layer parse_layer(Parser *parser, Layer layer)
{
    switch (layer) {
    case LAYER_ETHERNET:
        return skip_typed_header(parser, ETHERNET_SIZE, 12);
    case LAYER_IPV4:
        return parse_ipv4(parser);
    case LAYER_IPV6:
        return parse_ipv6(parser);
    case LAYER_ANY_IP:
        return parser->left > 0 && parser->at[0] >> 4 == 6 ? LAYER_IPV6 : LAYER_IPV4;
    case LAYER_VLAN:
    case LAYER_QINQ:
    case LAYER_OLD_QINQ:
        return parse_vlan(parser);
    case LAYER_PROVIDER_BRIDGE:
        return skip_typed_header(parser, 18, 16);
    case LAYER_VNTAG:
        return skip_typed_header(parser, 6, 4);
    case LAYER_MPLS:
    case LAYER_MPLS_MULTICAST:
        return parse_mpls(parser);
    case LAYER_PPPOE:
        return take(parser, 6) ? LAYER_PPP : LAYER_UNKNOWN;
    case LAYER_PPP:
        return parse_ppp(parser);
    case LAYER_NSH:
        return parse_nsh(parser);
    case LAYER_FABRIC_PATH:
        return take(parser, 2) ? LAYER_ETHERNET : LAYER_UNKNOWN;
    case LAYER_ERSPAN2:
        return parse_erspan2(parser);
    case LAYER_ERSPAN3:
        return parse_erspan3(parser);
    default:
        return LAYER_UNKNOWN;
    }
}

static Layer parse_link(Parser *parser, uint16_t link_type)
{
    switch (link_type) {
    case SW_LINK_ETHERNET:
        return LAYER_ETHERNET;
    case SW_LINK_RAW:
    case SW_LINK_IPV4:
    case SW_LINK_IPV6:
        return LAYER_ANY_IP;
    case SW_LINK_NULL:
        return take(parser, 4) ? LAYER_ANY_IP : LAYER_UNKNOWN;
    case SW_LINK_PPP:
        return LAYER_PPP;
    case SW_LINK_HDLC:
        return skip_typed_header(parser, 4, 2);
    case SW_LINK_SLL:
        return skip_typed_header(parser, 16, 14);
    case SW_LINK_SLL2:
        return skip_typed_header(parser, 20, 0);
    default:
        return LAYER_UNKNOWN;
    }
}

SW_RARE SW_FLATTEN static bool parse_any(const SwFrame *frame, const SwParseOptions *options,
                                         SwHeaders *headers, SwFragment *fragment,
                                         SwTunnels *tunnels)
{
    Parser parser = {
        .at = frame->data,
        .left = frame->length,
        .length = sw_frame_length(frame),
        .options = options,
        .headers = headers,
        .fragment = fragment,
        .tunnels = tunnels,
    };

    *headers = (SwHeaders){ 0 };
    if (frame->vlan_tci != 0 || (frame->origin.host_flags & SW_FRAME_NULL_VLAN))
        note_vlan(&parser, frame->vlan_tci);

    Layer layer = parse_link(&parser, frame->origin.link_type);
    for (int depth = 0; depth < MAX_LAYERS && layer > LAYER_FOUND; depth++)
        layer = parse_layer(&parser, layer);
    if (layer == LAYER_FOUND)
        headers->payload = parser.left;
    else if (!headers->quote)
        headers->tuple.protocol = 0;
    if (tunnels)
        tunnels->inner_length = parser.length;
    headers->sender = order_endpoints(&headers->tuple);
    return layer == LAYER_FOUND;
}

/*
 * TCP or UDP straight after a plain IP header, which is nearly every frame. It gives what
 * parse_any() would, for a third of the work. False if the frame is not of that kind after all.
 */
__attribute__((always_inline)) static inline bool
parse_plain(const SwFrame *frame, const SwParseOptions *options, SwHeaders *headers, bool v4)
{
    const size_t address_size = v4 ? 4 : 16;
    const uint32_t ip_size = v4 ? 20 : 40;
    const uint8_t *ip = frame->data + ETHERNET_SIZE;
    const uint8_t *transport = ip + ip_size;
    const uint8_t *addresses = transport - 2 * address_size;
    const uint32_t length = v4 ? be16(ip + 2) : ip_size + be16(ip + 4);
    const uint8_t protocol = ip[v4 ? 9 : 6];
    const bool tcp = protocol == IPPROTO_TCP;

    if (length > frame->length - ETHERNET_SIZE || length < ip_size + (tcp ? 20 : 8) ||
        (v4 ? ip[0] != 0x45 || (be16(ip + 6) & 0x3fff) : ip[0] >> 4 != 6))
        return false;

    /* The branch predictor cannot guess the direction, so it only ever serves as an index. */
    const uint64_t last_of_source = (uint64_t)be32(addresses + address_size - 4) << 16;
    const uint64_t last_of_destination = (uint64_t)be32(transport - 4) << 16;
    const int order = v4 ? 0 : memcmp(addresses, addresses + address_size, 12);
    const size_t sender = order != 0 ? order > 0
                                     : (last_of_source | be16(transport)) >
                                           (last_of_destination | be16(transport + 2));

    /* Whole words, or the hash would stall on reading what had been written in pieces. */
    uint64_t words[2][2] = { 0 };
    const uint64_t vlan = options->ignore_vlans ? 0 : frame->vlan_tci & 0x0fff;
    const uint64_t ports = be16(transport + 2 * sender) | (uint64_t)be16(transport + 2 - 2 * sender)
                                                              << 16;
    const uint32_t kind = (uint32_t)protocol << 16 | (v4 ? 4U : 6U) << 24;
    uint8_t *tuple = (uint8_t *)&headers->tuple;

    for (size_t side = 0; side < 2; side++) {
        const uint8_t *address = addresses + (side ^ sender) * address_size;
        if (v4)
            words[side][0] = le32(address);
        else
            memcpy(words[side], address, address_size);
        memcpy(tuple + 16 * side, &words[side][0], 8);
        memcpy(tuple + 16 * side + 8, &words[side][1], 8);
    }
    memcpy(tuple + offsetof(SwTuple, port), &(uint64_t){ ports | vlan << 32 }, 8);
    memcpy(tuple + offsetof(SwTuple, vlan[2]), &kind, 4);

    const uint32_t transport_size = tcp ? 4U * (transport[12] >> 4) : 8;
    headers->ip = ip;
    headers->ip_length = length;
    headers->ip_id = v4 ? be16(ip + 4) : 0;
    headers->sender = (uint8_t)sender;
    headers->fragment = headers->tunnelled = headers->quote = headers->outer_flow = false;
    headers->payload = length - ip_size - transport_size;
    headers->seq = tcp ? be32(transport + 4) : 0;
    headers->ack = tcp ? be32(transport + 8) : 0;
    headers->tcp_flags = tcp ? transport[13] : 0;
    headers->checksum = be16(transport + (tcp ? 16 : 6));
    return tcp ? transport_size >= 20 && transport_size <= length - ip_size
               : protocol == IPPROTO_UDP && be16(transport + 4) == length - ip_size &&
                     !sw_may_be_tunnel(&headers->tuple, options);
}

bool sw_parse(const SwFrame *frame, const SwParseOptions *options, SwHeaders *headers)
{
    if (frame->origin.link_type == SW_LINK_ETHERNET && frame->length >= ETHERNET_SIZE + 28) {
        const uint16_t type = be16(frame->data + 12);
        if (type == LAYER_IPV4 ? parse_plain(frame, options, headers, true)
                               : type == LAYER_IPV6 && parse_plain(frame, options, headers, false))
            return true;
    }
    return parse_any(frame, options, headers, NULL, NULL);
}

SwFragment sw_parse_fragment(const SwFrame *frame, const SwParseOptions *options)
{
    SwHeaders headers;
    SwFragment fragment = { 0 };

    parse_any(frame, options, &headers, &fragment, NULL);
    return fragment;
}

SwTunnels sw_parse_tunnels(const SwFrame *frame, const SwParseOptions *options)
{
    SwHeaders headers;
    SwTunnels tunnels = { 0 };

    parse_any(frame, options, &headers, NULL, &tunnels);
    return tunnels;
}
