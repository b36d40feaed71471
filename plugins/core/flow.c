/* SPDX-License-Identifier: GPL-2.0-only */
#include "core/flow.h"

#include <netinet/in.h>

/* Wider than the windows in use, yet a blind guess lands inside only once in 128 tries. */
#define PLAUSIBLE_DISTANCE (16 << 20)

static int32_t distance(uint32_t from, uint32_t to)
{
    return (int32_t)(to - from);
}

static bool plausible(const SwFlow *flow, unsigned side, uint32_t seq)
{
    int32_t offset = distance(flow->next_seq[side], seq);

    return offset > -PLAUSIBLE_DISTANCE && offset < PLAUSIBLE_DISTANCE;
}

static bool anchored(const SwFlow *flow, unsigned side)
{
    return flow->anchored >> side & 1;
}

bool sw_flow_is_succeeded_by(const SwFlow *flow, const SwHeaders *headers)
{
    if (!(headers->tcp_flags & SW_TCP_SYN))
        return false;
    if (sw_flow_closed(flow))
        return true;
    /* The close went unseen. Anyone can forge a SYN, so wait for the server to accept it. */
    return flow->challenged && (headers->tcp_flags & SW_TCP_ACK) &&
           headers->ack == flow->syn_seq + 1;
}

void sw_flow_restart(SwFlow *flow, uint64_t hash)
{
    *flow = (SwFlow){
        .hash = hash,
        .engine = hash == flow->hash ? flow->engine : (SwEngineId){ 0 },
        .generation = (flow->generation + 1U) & 0x7f,
        .waiting = flow->waiting,
        .lane = flow->lane,
        .promoted = flow->promoted,
        .quarantined = flow->quarantined && flow->waiting > 0,
    };
}

/* Data that was acknowledged has passed, even if capture lost it. */
static void follow_ack(SwFlow *flow, unsigned side, uint32_t ack)
{
    int32_t unseen = distance(flow->next_seq[side], ack);

    if (anchored(flow, side) && unseen > 0 && unseen < PLAUSIBLE_DISTANCE) {
        flow->next_seq[side] = ack;
        flow->depth += (uint32_t)unseen;
    }
}

static void follow_syn(SwFlow *flow, const SwHeaders *headers, SwPosition *position)
{
    position->control = true;
    position->stray = flow->depth > 0 && anchored(flow, headers->sender);
    if (!(headers->tcp_flags & SW_TCP_ACK)) {
        flow->challenged |= flow->depth > 0 && headers->seq != flow->syn_seq;
        flow->syn_seq = headers->seq;
    }
    if (position->stray)
        return;
    flow->anchored |= 1U << headers->sender;
    flow->next_seq[headers->sender] = headers->seq + 1 + headers->payload;
    flow->depth += headers->payload;
}

static void follow_segment(SwFlow *flow, const SwHeaders *headers, SwPosition *position)
{
    const unsigned side = headers->sender;
    const bool fin = headers->tcp_flags & SW_TCP_FIN;
    const bool rst = headers->tcp_flags & SW_TCP_RST;

    if (!anchored(flow, side)) {
        flow->anchored |= 1U << side;
        flow->next_seq[side] = headers->seq;
    }
    /* Hosts take a RST only at the very next number, with or without their peer's FIN. */
    if (rst ? flow->next_seq[side] - headers->seq > 1 : !plausible(flow, side, headers->seq)) {
        position->stray = true;
        return;
    }
    position->control = fin || rst || (flow->finished == 3 && headers->payload == 0);
    if (rst) {
        flow->reset = true;
        return;
    }

    uint32_t end = headers->seq + headers->payload;
    int32_t fresh = distance(flow->next_seq[side], end);
    if (fresh > 0 && headers->payload > 0) {
        position->advances = true;
        flow->depth += SW_MIN((uint32_t)fresh, headers->payload);
        flow->next_seq[side] = end;
    }
    if (fin && fresh >= 0) {
        flow->finished |= 1U << side;
        flow->next_seq[side] = end + 1;
    }
    if (headers->tcp_flags & SW_TCP_ACK)
        follow_ack(flow, !side, headers->ack);
}

SwPosition sw_flow_advance(SwFlow *flow, const SwHeaders *headers)
{
    SwPosition position = { .depth = flow->depth, .serial = flow->packets };

    flow->packets++;
    flow->spoke |= 1U << headers->sender;
    flow->tcp = headers->tuple.protocol == IPPROTO_TCP;
    if (!flow->tcp) {
        position.advances = true;
        flow->depth += headers->payload;
    } else if (headers->tcp_flags & SW_TCP_SYN) {
        follow_syn(flow, headers, &position);
    } else {
        follow_segment(flow, headers, &position);
    }
    return position;
}

void sw_flow_skip(SwFlow *flow, unsigned sides, uint32_t packets, uint64_t payload,
                  const uint32_t next_seq[2])
{
    flow->packets += packets;
    if (!flow->tcp)
        flow->depth += payload;
    for (unsigned side = 0; side < 2; side++) {
        const int32_t skipped = distance(flow->next_seq[side], next_seq[side]);

        if (flow->tcp && (sides >> side & 1) && skipped > 0) {
            flow->next_seq[side] = next_seq[side];
            flow->depth += (uint32_t)skipped;
        }
    }
}
