/* SPDX-License-Identifier: GPL-2.0-only */
#include "preprocessor/convert.h"

/* SwOrigin.host_flags; docs/spool-format.md lists them. */
enum {
    IGNORE_CHECKSUM = 1 << 0,
    IP_CHECKSUM_BAD = 1 << 1, /* as the card reported */
    L4_CHECKSUM_BAD = 1 << 2,
    TRUNCATED = 1 << 3,
    NULL_VLAN = 1 << 4, /* capture took out a tag that was all zero */
};

/* Suricata keeps libpcap's in-memory number for raw IP, which differs from the one in files. */
static uint16_t link_type_of(int datalink)
{
    return datalink == DLT_RAW ? SW_LINK_RAW : (uint16_t)datalink;
}

static uint16_t stripped_tag(const Packet *packet)
{
#ifdef AF_PACKET
    if (packet->vlan_idx > 0 && SCRunmodeGet() == RUNMODE_AFP_DEV)
        return packet->afp_v.vlan_tci;
#endif
    return packet->vlan_idx > 0 ? packet->vlan_id[0] : 0;
}

SwFrame sw_frame_of_packet(const Packet *packet)
{
    const uint16_t tag = stripped_tag(packet);
    const unsigned flags =
        (packet->flags & PKT_IGNORE_CHECKSUM ? IGNORE_CHECKSUM : 0) |
        (packet->l3.csum_set ? IP_CHECKSUM_BAD : 0) | (packet->l4.csum_set ? L4_CHECKSUM_BAD : 0) |
        (packet->events.cnt > 0 && packet->events.events[0] == AFP_TRUNC_PKT ? TRUNCATED : 0) |
        (packet->vlan_idx > 0 && tag == 0 ? NULL_VLAN : 0);

    return (SwFrame){
        .data = GET_PKT_DATA(packet),
        .length = GET_PKT_LEN(packet),
        .vlan_tci = tag,
        .origin = {
            .timestamp = sw_time_from_sc(packet->ts),
            .number = packet->pcap_cnt,
            .tenant = packet->pcap_cnt != 0 ? packet->pcap_v.tenant_id : 0,
            .link_type = link_type_of(packet->datalink),
            .host_flags = (uint16_t)flags,
        },
    };
}

static void restore_flags(Packet *packet, unsigned flags)
{
    if (flags & IGNORE_CHECKSUM)
        packet->flags |= PKT_IGNORE_CHECKSUM;
    packet->l3.csum_set = flags & IP_CHECKSUM_BAD;
    packet->l4.csum_set = flags & L4_CHECKSUM_BAD;
    if (flags & TRUNCATED)
        ENGINE_SET_INVALID_EVENT(packet, AFP_TRUNC_PKT);
    packet->vlan_idx = flags & NULL_VLAN ? 1 : 0;
}

/* Any other VLAN tag is back inside the frame, where the decoder finds it. */
Packet *sw_packet_of_frame(const SwFrame *frame, LiveDevice *device, bool borrow)
{
    const SwOrigin *origin = &frame->origin;
    Packet *packet = PacketGetFromQueueOrAlloc();

    if (!packet)
        return NULL;
    if ((borrow ? PacketSetData : PacketCopyData)(packet, frame->data, frame->length) != 0) {
        TmqhOutputPacketpool(NULL, packet);
        return NULL;
    }
    memset(packet->plugin_v, 0, sizeof(packet->plugin_v));
    packet->pcap_v.tenant_id = origin->tenant;
    packet->pkt_src = PKT_SRC_WIRE;
    packet->ts = sw_time_to_sc(origin->timestamp);
    packet->pcap_cnt = origin->number;
    packet->datalink = origin->link_type == SW_LINK_RAW ? DLT_RAW : origin->link_type;
    packet->livedev = device;
    restore_flags(packet, origin->host_flags);
    return packet;
}
