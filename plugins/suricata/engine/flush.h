/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Has the engine inspect all that it holds of a TCP connection, now. It is only for a connection
 * that has lost packets: one that merely waits gets none of this.
 *
 * Left alone, it waits for an ACK, then for a full chunk or 40 kB of HTTP body, then for a further
 * packet. After a cut none of those come. So an empty pseudo packet goes each way, and for its
 * duration all data counts as acknowledged. Afterwards the connection's state is put back, and the
 * real packets, should they follow, find it as they expect.
 */
#ifndef SW_ENGINE_FLUSH_H
#define SW_ENGINE_FLUSH_H

#include "suricata/engine/veto.h"

#define SW_FLUSH_MAX_PACKETS 3

/* What was changed for one pseudo packet. */
typedef struct {
    bool active;
    TcpSession session;
    uint64_t raw_progress;
    const HTPCfgRec *http_config;
    HTPCfgRec eager_http_config;
    SwVeto veto;
} SwFlush;

/* Makes the pseudo packets for a locked flow, for the flow worker to run in order. */
unsigned sw_flush_packets(Flow *flow, SCTime_t timestamp, Packet *packets[SW_FLUSH_MAX_PACKETS]);

/* Call these with each of them: before the stream engine, and after the loggers of packets. */
void sw_flush_begin(SwFlush *flush, Flow *flow, Packet *packet);
void sw_flush_end(SwFlush *flush, Packet *packet);

#endif
