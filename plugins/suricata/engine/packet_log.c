/* SPDX-License-Identifier: GPL-2.0-only */
#include "suricata/engine/packet_log.h"

static SW_THREAD_LOCAL struct {
    const Packet *packet;
    uint32_t flags;
    struct TCPSEG segments[2];
} saved;

static TcpSession *session_to_hide(const Packet *packet)
{
    return saved.flags & PKT_FIRST_ALERTS ? NULL : packet->flow->protoctx;
}

void sw_packet_log_suppress(Packet *packet)
{
    saved.packet = packet;
    saved.flags = packet->flags;
    packet->flags |= PKT_PSEUDO_STREAM_END | PKT_FIRST_ALERTS;
    packet->flags &= ~(PKT_HAS_TAG | PKT_FIRST_TAG);

    TcpSession *session = session_to_hide(packet);
    if (!session)
        return;
    saved.segments[0] = session->client.seg_tree;
    saved.segments[1] = session->server.seg_tree;
    session->client.seg_tree = session->server.seg_tree = (struct TCPSEG){ 0 };
}

void sw_packet_log_restore(Packet *packet)
{
    TcpSession *session = session_to_hide(packet);

    saved.packet = NULL;
    packet->flags = saved.flags;
    if (!session)
        return;
    session->client.seg_tree = saved.segments[0];
    session->server.seg_tree = saved.segments[1];
}

bool sw_packet_log_is_suppressed(const Packet *packet)
{
    return packet == saved.packet;
}
