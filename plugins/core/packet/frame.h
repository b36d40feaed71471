/* SPDX-License-Identifier: GPL-2.0-only */
/* A captured frame, and all that capture knew of it. */
#ifndef SW_FRAME_H
#define SW_FRAME_H

#include "core/base/base.h"

/* Link types, as numbered in capture files. */
enum {
    SW_LINK_NULL = 0,
    SW_LINK_ETHERNET = 1,
    SW_LINK_PPP = 9,
    SW_LINK_RAW = 101,
    SW_LINK_HDLC = 104,
    SW_LINK_SLL = 113,
    SW_LINK_IPV4 = 228,
    SW_LINK_IPV6 = 229,
    SW_LINK_SLL2 = 276,
};

/* SwOrigin.host_flags; docs/spool-format.md lists them. */
enum {
    SW_FRAME_IGNORE_CHECKSUM = 1 << 0,
    SW_FRAME_IP_CHECKSUM_BAD = 1 << 1, /* as the card reported */
    SW_FRAME_L4_CHECKSUM_BAD = 1 << 2,
    SW_FRAME_TRUNCATED = 1 << 3,
    SW_FRAME_NULL_VLAN = 1 << 4,        /* capture took out a tag that was all zero */
    SW_FRAME_STREAM_UNCHECKED = 1 << 5, /* the engine reassembles TCP whatever its checksums */
    SW_FRAME_PORT_SHIFT = 8, /* the high byte says which of a gate's interfaces it came by */
};

/* Stored with a waiting frame and handed back unchanged. Part of the spool format. */
typedef struct {
    SwTime timestamp; /* since the epoch */
    uint64_t number;  /* position in a capture file, or 0 */
    uint32_t tenant;
    uint16_t link_type;
    uint16_t host_flags;
} SwOrigin;

typedef struct {
    const uint8_t *data;
    uint32_t length;
    uint16_t vlan_tci;  /* a tag that capture took out of the frame, or 0 */
    uint16_t vlan_tpid; /* its type; 0 for 802.1Q, or if capture does not say */
    SwOrigin origin;
} SwFrame;

#define SW_VLAN_TAG_SIZE 4

/* The length with the VLAN tag back in place. */
uint32_t sw_frame_length(const SwFrame *frame);

/* Copies the first `length` bytes of the frame as it was on the wire, VLAN tag included. */
void sw_frame_copy(const SwFrame *frame, uint8_t *to, uint32_t length);

#endif
