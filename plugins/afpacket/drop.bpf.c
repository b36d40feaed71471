/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The socket filter that drops the packets of cut flows before they are copied to the ring (the
 * "subzero copy" of Papadogiannakis 2014, chapter 7).
 *
 * It knows fewer headers than core/packet/parse.c, and passes whatever it is not sure of. Where it
 * does find a flow, it must find the same one.
 */
#include "afpacket/drop_table.h"

#include <linux/bpf.h>
#include <linux/if_ether.h>
#include <linux/if_packet.h>
#include <linux/in.h>

#include <bpf/bpf_endian.h>
#include <bpf/bpf_helpers.h>

#define PASS (-1) /* the whole frame */
#define DROP 0

enum { FIN = 0x01, SYN = 0x02, RST = 0x04, ACK = 0x10 };
/* The widest reach in core/flow/tcp.c. */
enum { PLAUSIBLE_DISTANCE = 16 << 20 };

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(map_flags, BPF_F_MMAPABLE);
    __uint(max_entries, SW_DROP_ENTRIES);
    __uint(key_size, sizeof(__u32));
    __uint(value_size, sizeof(SwDropEntry));
} flows SEC(".maps");

const volatile SwDropSettings settings;

typedef struct {
    struct __sk_buff *frame;
    __u32 at;
    __u32 end; /* of the IP packet */
    __u32 vlans;
    SwDropKey key;
    __u32 sender;
    __u32 seq;
    __u32 ack;
    __u32 tcp_flags;
} Parser;

static __always_inline int take(Parser *parser, void *header, __u32 size)
{
    parser->at += size;
    return parser->at <= parser->end &&
           bpf_skb_load_bytes(parser->frame, parser->at - size, header, size) == 0;
}

static __always_inline int is_tag(__u16 type)
{
    return type == bpf_htons(ETH_P_8021Q) || type == bpf_htons(ETH_P_8021AD);
}

static __always_inline void note_vlan(Parser *parser, __u16 tci)
{
    if (parser->vlans++ == 0)
        parser->key.vlan[0] = tci & settings.vlan_mask;
    else
        parser->key.vlan[1] = tci & settings.vlan_mask;
}

static __always_inline int parse_ipv4(Parser *parser)
{
    __u32 header[5];
    const __u8 *bytes = (const __u8 *)header;

    if (!take(parser, header, sizeof(header)) || bytes[0] != 0x45 ||
        (header[1] & bpf_htonl(0x3fff)))
        return 0;
    parser->key.address[0][0] = header[3];
    parser->key.address[1][0] = header[4];
    parser->key.protocol = bytes[9];
    parser->key.ip_version = 4;

    const __u32 end = parser->at - sizeof(header) + (bpf_ntohl(header[0]) & 0xffff);
    if (end > parser->end)
        return 0;
    parser->end = end;
    return 1;
}

static __always_inline int parse_ipv6(Parser *parser)
{
    __u8 header[8];

    if (!take(parser, header, sizeof(header)) || header[0] >> 4 != 6 ||
        !take(parser, parser->key.address, sizeof(parser->key.address)))
        return 0;
    parser->key.protocol = header[6];
    parser->key.ip_version = 6;

    const __u32 end = parser->at + (header[4] << 8 | header[5]);
    if (end > parser->end)
        return 0;
    parser->end = end;
    return 1;
}

/* From an Ethernet header to the end of the IP header. */
static __always_inline int parse_frame(Parser *parser)
{
    __u16 tag[2];

    parser->at += 2 * ETH_ALEN;
    if (!take(parser, &tag[1], sizeof(tag[1])))
        return 0;
#pragma unroll
    for (int i = 0; i < 2; i++) {
        if (!is_tag(tag[1]))
            break;
        if (parser->vlans == 2 || !take(parser, tag, sizeof(tag)))
            return 0;
        note_vlan(parser, bpf_ntohs(tag[0]));
    }
    if (tag[1] == bpf_htons(ETH_P_IP))
        return parse_ipv4(parser);
    return tag[1] == bpf_htons(ETH_P_IPV6) && parse_ipv6(parser);
}

static __always_inline int is_vxlan(const __u16 *udp)
{
    const __u16 port = bpf_ntohs(udp[1]);

    return port != 0 && (udp[4] & bpf_htons(0x0800)) && !(udp[7] & bpf_htons(0x00ff)) &&
           (port == settings.vxlan_ports[0] || port == settings.vxlan_ports[1] ||
            port == settings.vxlan_ports[2] || port == settings.vxlan_ports[3]);
}

/*
 * The size of the headers before a mirrored frame, in ERSPAN, GRE or VXLAN; 0 for no such thing.
 * Any other tunnel passes, as its outer flow is never in the table.
 */
static __always_inline __u32 tunnel_size(const Parser *parser, __u16 *vlan)
{
    enum { SEQUENCE = 0x1000, KEY = 0x2000 };
    __u16 header[10];

    if ((parser->key.protocol != IPPROTO_GRE && parser->key.protocol != IPPROTO_UDP) ||
        bpf_skb_load_bytes(parser->frame, parser->at, header, sizeof(header)) != 0)
        return 0;

    const __u16 first = bpf_ntohs(header[0]);
    const __u16 second = bpf_ntohs(header[1]);
    if (parser->key.protocol == IPPROTO_UDP)
        return is_vxlan(header) ? 16 : 0;
    if (second == ETH_P_TEB)
        return first == 0 ? 4 : first == KEY ? 8 : 0;
    if (second == ETH_P_ERSPAN && first == SEQUENCE) {
        *vlan = bpf_ntohs(header[4]) & 0x0fff;
        return 16;
    }
    if (second == ETH_P_ERSPAN && first == 0)
        return 4;
    if (second == ETH_P_ERSPAN2 && first == SEQUENCE)
        return header[9] & bpf_htons(1) ? 28 : 20;
    return 0;
}

static __always_inline int parse_transport(Parser *parser)
{
    __u32 header[5];
    const __u8 *bytes = (const __u8 *)header;
    const int tcp = parser->key.protocol == IPPROTO_TCP;

    if (tcp) {
        if (!take(parser, header, 20) || bytes[12] >> 4 < 5)
            return 0;
        parser->at += 4 * (bytes[12] >> 4) - 20;
        parser->seq = bpf_ntohl(header[1]);
        parser->ack = bpf_ntohl(header[2]);
        parser->tcp_flags = bytes[13];
    } else if (parser->key.protocol != IPPROTO_UDP || !take(parser, header, 8)) {
        return 0;
    }
    parser->key.port[0] = bpf_ntohl(header[0]) >> 16;
    parser->key.port[1] = bpf_ntohl(header[0]) & 0xffff;
    return parser->at <= parser->end;
}

static __always_inline void order_endpoints(Parser *parser)
{
    SwDropKey *key = &parser->key;

    parser->sender = key->port[0] > key->port[1];
#pragma unroll
    for (int i = 3; i >= 0; i--) {
        if (key->address[0][i] != key->address[1][i])
            parser->sender = bpf_ntohl(key->address[0][i]) > bpf_ntohl(key->address[1][i]);
    }
    if (!parser->sender)
        return;
#pragma unroll
    for (int i = 0; i < 4; i++) {
        const __u32 word = key->address[0][i];

        key->address[0][i] = key->address[1][i];
        key->address[1][i] = word;
    }
    const __u16 port = key->port[0];
    key->port[0] = key->port[1];
    key->port[1] = port;
}

static __always_inline int parse(Parser *parser)
{
    if (parser->frame->vlan_present)
        note_vlan(parser, parser->frame->vlan_tci);
    if (!parse_frame(parser))
        return 0;

    __u16 vlan = 0;
    const __u32 tunnel = tunnel_size(parser, &vlan);
    if (tunnel > 0) {
        parser->at += tunnel;
        parser->vlans = 0;
        __builtin_memset(&parser->key, 0, sizeof(parser->key));
        if (vlan != 0)
            note_vlan(parser, vlan);
        if (!parse_frame(parser))
            return 0;
        parser->key.ip_version |= 1 << 4 & settings.level_mask;
    }
    if (!parse_transport(parser))
        return 0;
    order_endpoints(parser);
    return 1;
}

static __always_inline int holds(const SwDropEntry *entry, const SwDropKey *key)
{
    __u32 difference = 0;

    if (entry->expires == 0)
        return 0;
#pragma unroll
    for (int i = 0; i < SW_DROP_WORDS; i++)
        difference |= entry->key.word[i] ^ key->word[i];
    return difference == 0;
}

/* False if the gate must see the segment. */
static __always_inline int follow_segment(SwDropEntry *entry, const Parser *parser, __u32 payload)
{
    __u32 *own = parser->sender ? &entry->next_seq[1] : &entry->next_seq[0];
    const __u32 peer = parser->sender ? entry->next_seq[0] : entry->next_seq[1];
    const __s32 offset = (__s32)(parser->seq - *own);

    if ((parser->tcp_flags & (FIN | RST)) || offset <= -PLAUSIBLE_DISTANCE ||
        offset >= PLAUSIBLE_DISTANCE)
        return 0;
    /* It may be the last of the connection, acknowledging a FIN that the gate has yet to read. */
    if (payload == 0)
        return (__s32)(parser->ack - peer) <= 0;
    if (offset + (__s32)payload > 0)
        *own = parser->seq + payload;
    return 1;
}

SEC("socket")
int drop_cut_flows(struct __sk_buff *frame)
{
    Parser parser = { .frame = frame, .end = frame->len };

    /* A loopback interface shows each frame twice, and only one may be counted. */
    if (frame->pkt_type == PACKET_OUTGOING || !parse(&parser))
        return PASS;

    const __u32 hash = sw_drop_hash(&parser.key, settings.seed);
    __u32 place = hash % SW_DROP_ENTRIES;
    SwDropEntry *entry = bpf_map_lookup_elem(&flows, &place);
    if (!entry)
        return PASS;
    if (parser.tcp_flags & SYN) {
        entry->syn_time = bpf_ktime_get_ns();
        entry->syn_hash = hash;
    }
    if (!holds(entry, &parser.key)) {
        place ^= 1;
        entry = bpf_map_lookup_elem(&flows, &place);
        if (!entry || !holds(entry, &parser.key))
            return PASS;
    }
    if (parser.tcp_flags & SYN) {
        entry->expires = 0;
        return PASS;
    }

    const __u64 now = bpf_ktime_get_ns();
    const __u32 payload = parser.end - parser.at;
    const int tcp = parser.key.protocol == IPPROTO_TCP;
    const __u32 sides = tcp && payload == 0 ? entry->sides : entry->cut;
    if (now > entry->expires || !(sides & (parser.sender ? 2 : 1)) ||
        (tcp && !follow_segment(entry, &parser, payload)))
        return PASS;
    entry->latest = now;
    __sync_fetch_and_add(parser.sender ? &entry->payload[1] : &entry->payload[0], payload);
    __sync_fetch_and_add(parser.sender ? &entry->bytes[1] : &entry->bytes[0],
                         frame->len + (frame->vlan_present && frame->vlan_tci ? 4 : 0));
    __sync_fetch_and_add(parser.sender ? &entry->packets[1] : &entry->packets[0], 1);
    return DROP;
}

char LICENSE[] SEC("license") = "GPL";
