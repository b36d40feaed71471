/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A group beyond its share is served last and dropped first, so a flood costs others nothing. A
 * real connection leaves the empty group with its first payload, and takes its handshake along.
 */
#include "core/policy/rank.h"

/* For that round trip. */
#define HANDSHAKE_MS 100

void sw_signal_share(const SwCase *packet, const SwLimits *limits, SwRank *rank)
{
    if (!(limits->surplus >> packet->group & 1))
        return;
    /* To wait would hold a half-open connection, which the engine should let time out. */
    if (packet->group != SW_GROUP_EMPTY || !packet->flow->known)
        rank->band = SW_BAND_SURPLUS;
    if (packet->group != SW_GROUP_EMPTY || packet->waited_ms >= HANDSHAKE_MS)
        rank->value = SW_VALUE_SURPLUS;
}
