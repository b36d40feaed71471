/* SPDX-License-Identifier: GPL-2.0-only */
#include "core/packet/label.h"

#include <isa-l/crc.h>
#include <netinet/in.h>
#include <nettle/sha1.h>
#include <stdlib.h>

bool sw_labeller_init(SwLabeller *labeller, const SwParseOptions *options, const SwHashKey *secret)
{
    *labeller = (SwLabeller){ options, sw_tuple_key(secret), calloc(1, sizeof(SwDatagrams)),
                              calloc(1, sizeof(SwFtp)) };
    return labeller->datagrams && labeller->ftp;
}

void sw_labeller_free(SwLabeller *labeller)
{
    free(labeller->datagrams);
    free(labeller->ftp);
}

uint32_t sw_flow_key(const SwTuple *tuple)
{
    struct {
        uint8_t addresses[32];
        uint16_t ports[2];
        uint32_t protocol;
    } named = { .protocol = tuple->protocol };

    memcpy(named.addresses, tuple->address, sizeof(named.addresses));
    if (sw_tuple_has_ports(tuple))
        memcpy(named.ports, tuple->port, sizeof(named.ports));
    return crc32_gzip_refl(0, (const uint8_t *)&named, sizeof(named));
}

/* As Suricata has it, where ICMP's types stand in for ports and other protocols have ports of 0. */
uint64_t sw_community_id(const SwTuple *tuple, uint16_t seed)
{
    const bool ports = tuple->protocol != IPPROTO_ESP;
    const uint16_t words[] = { htons(seed), htons((uint16_t)(tuple->protocol << 8)),
                               htons(ports ? tuple->port[0] : 0),
                               htons(ports ? tuple->port[1] : 0) };
    struct sha1_ctx hash;
    uint64_t start;

    sha1_init(&hash);
    sha1_update(&hash, sizeof(words[0]), (const uint8_t *)words);
    for (int side = 0; side < 2; side++)
        sha1_update(&hash, tuple->ip_version == 6 ? 16 : 4, tuple->address[side]);
    sha1_update(&hash, sizeof(words) - sizeof(words[0]), (const uint8_t *)&words[1]);
    sha1_digest(&hash, sizeof(start), (uint8_t *)&start);
    return start;
}

SW_RARE static void join_datagram(SwLabeller *labeller, const SwFrame *frame, SwLabel *label)
{
    const SwFragment fragment = sw_parse_fragment(frame, labeller->options);
    SwDatagram *datagram =
        sw_datagrams_find(labeller->datagrams, sw_tuple_hash(&labeller->key, &fragment.datagram),
                          frame->origin.timestamp);
    const SwPiece piece = sw_datagram_add(datagram, &fragment, label->hash);
    SwHeaders *headers = &label->headers;

    label->datagram = datagram;
    label->follows = piece != SW_PIECE_LEADS;
    if (label->follows) {
        /* The piece with the ports came late. The engine meets the flow with it, or after it. */
        if (label->parsed && !datagram->parsed)
            datagram->related = label->hash;
        label->related = datagram->related;
        label->control = datagram->control;
        label->hash = datagram->hash;
        label->parsed = datagram->parsed;
        headers->tuple = datagram->tuple;
        headers->sender = datagram->sender;
        headers->payload = piece == SW_PIECE_REPEATS ? 0 : fragment.length;
        headers->tcp_flags = 0;
    } else {
        datagram->hash = label->hash;
        datagram->related = label->related;
        datagram->control = label->control;
        datagram->parsed = label->parsed;
        datagram->tuple = headers->tuple;
        datagram->sender = headers->sender;
    }
}

SW_FLATTEN void sw_label(SwLabeller *labeller, const SwFrame *frame, SwLabel *label)
{
    label->parsed = sw_parse(frame, labeller->options, &label->headers);
    label->hash = sw_tuple_hash(&labeller->key, &label->headers.tuple);
    label->related = label->headers.quote ? label->hash : 0;
    label->control = label->parsed && label->headers.tuple.protocol == IPPROTO_TCP
                         ? sw_ftp_control_of(labeller->ftp, &labeller->key, &label->headers,
                                             label->hash, frame->origin.timestamp)
                         : 0;
    label->datagram = NULL;
    label->slot = SW_NO_SLOT;
    label->follows = false;
    if (label->headers.fragment)
        join_datagram(labeller, frame, label);
}
