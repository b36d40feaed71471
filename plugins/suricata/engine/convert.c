/* SPDX-License-Identifier: GPL-2.0-only */
#include "suricata/engine/convert.h"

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
        (packet->flags & PKT_IGNORE_CHECKSUM ? SW_FRAME_IGNORE_CHECKSUM : 0) |
        (packet->l3.csum_set ? SW_FRAME_IP_CHECKSUM_BAD : 0) |
        (packet->l4.csum_set ? SW_FRAME_L4_CHECKSUM_BAD : 0) |
        (packet->events.cnt > 0 && packet->events.events[0] == AFP_TRUNC_PKT ? SW_FRAME_TRUNCATED
                                                                             : 0) |
        (packet->vlan_idx > 0 && tag == 0 ? SW_FRAME_NULL_VLAN : 0);

    return (SwFrame){
        .data = GET_PKT_DATA(packet),
        .length = GET_PKT_LEN(packet),
        .vlan_tci = tag,
        .origin = {
            .timestamp = sw_time_from_sc(packet->ts),
            .number = sw_packet_number(packet),
            .tenant = sw_packet_number(packet) != 0 ? packet->pcap_v.tenant_id : 0,
            .link_type = link_type_of(packet->datalink),
            .host_flags = (uint16_t)flags,
        },
    };
}

static void restore_flags(Packet *packet, unsigned flags)
{
    if (flags & SW_FRAME_IGNORE_CHECKSUM)
        packet->flags |= PKT_IGNORE_CHECKSUM;
    packet->l3.csum_set = flags & SW_FRAME_IP_CHECKSUM_BAD;
    packet->l4.csum_set = flags & SW_FRAME_L4_CHECKSUM_BAD;
    if (flags & SW_FRAME_TRUNCATED)
        ENGINE_SET_INVALID_EVENT(packet, AFP_TRUNC_PKT);
    packet->vlan_idx = flags & SW_FRAME_NULL_VLAN ? 1 : 0;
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
    sw_packet_set_number(packet, origin->number);
    packet->datalink = origin->link_type == SW_LINK_RAW ? DLT_RAW : origin->link_type;
    sw_packet_set_device(packet, device);
    restore_flags(packet, origin->host_flags);
    return packet;
}

SwTuple sw_tuple_of_packet(const Packet *packet)
{
    SwTuple tuple = { .protocol = packet->proto, .ip_version = PacketIsIPv6(packet) ? 6 : 4 };
    const int order =
        memcmp(packet->src.addr_data8, packet->dst.addr_data8, sizeof(tuple.address[0]));
    const unsigned sender = order > 0 || (order == 0 && packet->sp > packet->dp);

    memcpy(tuple.address[sender], packet->src.addr_data8, sizeof(tuple.address[0]));
    memcpy(tuple.address[!sender], packet->dst.addr_data8, sizeof(tuple.address[0]));
    tuple.port[sender] = packet->sp;
    tuple.port[!sender] = packet->dp;
    return tuple;
}
