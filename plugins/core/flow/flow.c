/* SPDX-License-Identifier: GPL-2.0-only */
#include "core/flow/flow.h"

#include "core/flow/tcp.h"

#include <netinet/in.h>

/* Enough for every retry, seen twice. More are junk, or they would pass every limit. */
#define MAX_CONTROLS 31

void sw_flow_restart(SwFlow *flow, uint32_t name)
{
    *flow = (SwFlow){
        .name = name,
        .known = flow->known && name == flow->name,
        .generation = (flow->generation + 1U) & 0x7f,
        .waiting = flow->waiting,
        .queue = flow->queue,
        .shared_queue = flow->shared_queue,
        .quarantined = flow->quarantined && flow->waiting > 0,
    };
}

static void count(SwFlow *flow, unsigned side, uint32_t payload)
{
    flow->packets++;
    sw_flow_deepen(flow, side, payload);
}

/* A mirror shows a packet at most twice. A third one means that the sender repeats itself. */
static SwPosition follow_datagram(SwFlow *flow, const SwHeaders *headers)
{
    const unsigned side = headers->sender;
    const uint32_t print = ((uint32_t)headers->ip_id << 16 | headers->checksum) + headers->payload;
    const bool again = print == flow->print[side] && (flow->spoke >> side & 1);
    const unsigned copies = again ? SW_MIN(flow->copies[side] + 1U, 3) : 0;

    flow->print[side] = print;
    flow->copies[side] = (uint16_t)copies;
    if (copies == 2)
        count(flow, side, headers->payload);

    SwPosition position = sw_flow_position(flow, side, true);
    position.extends = copies != 1;
    if (position.extends)
        count(flow, side, headers->payload);
    return position;
}

SwPosition sw_flow_advance(SwFlow *flow, const SwHeaders *headers)
{
    const bool tcp = headers->tuple.protocol == IPPROTO_TCP;
    SwPosition position = tcp ? sw_tcp_follow(flow, headers) : follow_datagram(flow, headers);

    if (position.control && flow->controls < MAX_CONTROLS) {
        flow->controls++;
    } else if (position.control) {
        position.control = false;
        position.stray = true;
    }
    flow->serial++;
    if (!(flow->spoke >> headers->sender & 1)) {
        flow->spoke |= 1U << headers->sender;
        flow->tcp = tcp;
    }
    return position;
}

SwPosition sw_flow_extend(SwFlow *flow, unsigned side, uint32_t payload)
{
    const SwPosition position = sw_flow_position(flow, side, true);

    flow->serial++;
    flow->packets += payload > 0;
    if (flow->tcp)
        sw_tcp_append(flow, side, 0, payload);
    else
        sw_flow_deepen(flow, side, payload);
    return position;
}

void sw_flow_skip(SwFlow *flow, unsigned side, uint32_t packets, uint64_t payload,
                  uint32_t next_seq)
{
    flow->packets += packets;
    flow->serial = (uint16_t)(flow->serial + packets);
    if (flow->tcp)
        sw_tcp_pass(flow, side, next_seq);
    else
        sw_flow_deepen(flow, side, payload);
}
