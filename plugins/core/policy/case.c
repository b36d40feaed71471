/* SPDX-License-Identifier: GPL-2.0-only */
#include "core/policy/case.h"

#include "core/base/hash.h"

/* Packets that no payload explains count for so many bytes each, after an allowance. */
#define PACKETS_A_BYTE 3
#define SPARE_PACKETS  256
#define CHATTER_BYTES  16

/* Without this, a flood of empty packets in one flow would be a head that never ends. */
static uint64_t chatter_of(const SwPosition *position)
{
    const uint64_t explained = PACKETS_A_BYTE * position->depth + SPARE_PACKETS;

    return position->packets > explained ? (position->packets - explained) * CHATTER_BYTES : 0;
}

/* A packet with no data of its own goes the way of the side that is cut, or else of the deeper. */
static unsigned side_to_judge(const SwFlow *flow, const SwPosition *position)
{
    if (position->advances && !position->stray)
        return position->side;
    if (flow->cut != 0 && flow->cut != SW_BOTH_SIDES)
        return flow->cut >> 1;
    return flow->sent[1] > flow->sent[0];
}

static SwGroup group_of(const SwFlow *flow, const SwPosition *position)
{
    if (position->stray && !position->control)
        return SW_GROUP_JUNK;
    return flow->depth == 0 ? SW_GROUP_EMPTY : SW_GROUP_ORDINARY;
}

SwCase sw_case_of(const SwConfig *config, const SwFlow *flow, unsigned marks,
                  const SwPosition *position)
{
    const uint64_t chatter = chatter_of(position);
    SwCase packet = {
        .config = config,
        .traffic_class = &config->classes.list[flow->traffic_class],
        .flow = flow,
        .position = position,
        .marks = marks,
        .group = group_of(flow, position),
        .opens = position->packets == 0,
        .advances = position->advances || chatter > 0,
        .chatter = chatter > 0,
        .suspect = flow->suspect,
        .side = side_to_judge(flow, position),
        .luck = sw_rehash(flow->name, flow->generation),
    };

    packet.sent = position->advances && packet.side == position->side ? position->sent
                                                                      : flow->sent[packet.side];
    packet.depth = packet.bytes = sw_blur(packet.sent + chatter, packet.luck);
    if (sw_config_has(config, SW_COUNTS_PACKETS))
        packet.depth =
            packet.bytes < config->min_head ? 0 : sw_blur(position->packets, packet.luck);
    return packet;
}

/* A cutoff that both directions share must not let one of them use up the other's start. */
static bool in_own_head(const SwCase *packet)
{
    const uint64_t head = SW_MIN(packet->config->min_head, packet->traffic_class->cutoff.bytes);

    return packet->sent < (packet->flow->tcp ? head : 1);
}

bool sw_is_past_packet_cutoff(const SwCase *packet)
{
    return packet->position->packets >= packet->traffic_class->cutoff.packets;
}

bool sw_is_past_cutoff(const SwCase *packet)
{
    const SwCutoff *cutoff = &packet->traffic_class->cutoff;
    const bool to_client = packet->side != packet->flow->client;

    if (sw_is_past_packet_cutoff(packet))
        return true;
    if (!packet->position->advances && !packet->flow->cut)
        return false;
    if (cutoff->directed[to_client] != 0)
        return packet->sent >= cutoff->directed[to_client];
    if (cutoff->directed[!to_client] != 0)
        return packet->sent >= cutoff->bytes;
    return packet->position->depth >= cutoff->bytes && !in_own_head(packet);
}
