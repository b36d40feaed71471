/* SPDX-License-Identifier: GPL-2.0-only */
#include "relay/checksum.h"

#include "core/packet/parse.h"

#include <netinet/in.h>

#define IPV6_HEADER  40
#define TCP_CHECKSUM 16
#define UDP_CHECKSUM 6

/* Of big-endian words, as in RFC 1071. */
static uint64_t sum_of(const uint8_t *bytes, size_t length)
{
    uint64_t sum = length % 2 ? (unsigned)bytes[length - 1] << 8 : 0;

    for (size_t at = 0; at + 1 < length; at += 2)
        sum += (unsigned)bytes[at] << 8 | bytes[at + 1];
    return sum;
}

/* Cards take no IPv6 options but these two kinds. 0 if there are others. */
static size_t transport_offset(const SwHeaders *headers)
{
    const uint8_t *ip = headers->ip;
    size_t at = IPV6_HEADER;
    uint8_t next = ip[6];

    if (headers->tuple.ip_version == 4)
        return (size_t)(ip[0] & 15) * 4;
    while ((next == IPPROTO_HOPOPTS || next == IPPROTO_DSTOPTS) && at + 2 <= headers->ip_length) {
        next = ip[at];
        at += ((size_t)ip[at + 1] + 1) * 8;
    }
    return next == headers->tuple.protocol ? at : 0;
}

void sw_checksum_complete(const SwFrame *frame, uint8_t *copy)
{
    SwHeaders headers;

    if (!sw_parse(frame, &sw_parse_defaults, &headers) || headers.fragment ||
        (frame->origin.host_flags & SW_FRAME_TRUNCATED))
        return;

    const uint8_t protocol = headers.tuple.protocol;
    const size_t start = transport_offset(&headers);
    const size_t field = protocol == IPPROTO_TCP ? TCP_CHECKSUM : UDP_CHECKSUM;
    if ((protocol != IPPROTO_TCP && protocol != IPPROTO_UDP) || start == 0 ||
        start + field + 2 > headers.ip_length)
        return;

    uint8_t *segment = copy + (headers.ip - frame->data) + start;
    const size_t length = headers.ip_length - start;
    segment[field] = segment[field + 1] = 0;

    uint64_t sum = sum_of(headers.tuple.address[0], 16) + sum_of(headers.tuple.address[1], 16) +
                   protocol + length + sum_of(segment, length);
    while (sum > UINT16_MAX)
        sum = (sum & UINT16_MAX) + (sum >> 16);
    /* In UDP, zero means that there is none. */
    sum = sum == UINT16_MAX && protocol == IPPROTO_UDP ? sum : ~sum;
    segment[field] = (uint8_t)(sum >> 8);
    segment[field + 1] = (uint8_t)sum;
}
