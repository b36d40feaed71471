/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The gate's way into Suricata: a capture thread's own slots from decode onward, and then, in
 * autofp, the queues to the workers. It is the gate's SwHost.
 */
#ifndef SW_PIPELINE_H
#define SW_PIPELINE_H

#include "suricata/engine/bypass.h"
#include "suricata/engine/events.h"
#include "suricata/engine/packet_meta.h"

typedef struct {
    ThreadVars *tv;
    TmSlot *decode;
    void (*output)(ThreadVars *tv, Packet *packet); /* the thread's own, which ours replaces */
    LiveDevice *device;
    uint16_t device_id;
    SwBypass bypass;
    SwOutlet outlet;
    SwEventWriter events;
    uint32_t sent; /* packets and notices */

    /* The packet being admitted; NULL once it has been delivered. */
    Packet *arrival;
    const SwFrame *arrival_frame;

    const SwAdvice *delivering; /* or NULL */

    /* While the gate stands by. */
    bool skipping; /* the latest packet does */
    uint32_t skips_left;
    SwTime skips_from; /* these two bound their timestamps */
    SwTime skips_span;
    SwSkipped skipped;
} SwPipeline;

/* Lets the next few packets skip the gate, if it allows that. */
void sw_pipeline_allow_skips(SwPipeline *pipeline, SwTime timestamp, SwTime span);

/* If true, the packet is counted, and goes straight on to the decoder. */
static inline bool sw_pipeline_skips(SwPipeline *pipeline, const Packet *packet)
{
    const SwTime timestamp = sw_time_from_sc(packet->ts);

    pipeline->skipping = pipeline->skips_left > 0 && (uint64_t)(timestamp - pipeline->skips_from) <
                                                         (uint64_t)pipeline->skips_span;
    if (pipeline->skipping) {
        pipeline->skips_left--;
        pipeline->skipped.latest_timestamp = timestamp;
        sw_amount_add(&pipeline->skipped.amount, 1,
                      GET_PKT_LEN(packet) + (packet->vlan_id[0] != 0 ? SW_VLAN_TAG_SIZE : 0));
    }
    return pipeline->skipping;
}

/* Before any call of the gate. */
void sw_pipeline_end_skipping(SwPipeline *pipeline);

SwHost sw_pipeline_host(SwPipeline *pipeline);

/* For each packet that reaches the end of the thread's slots. */
void sw_pipeline_output(SwPipeline *pipeline, Packet *packet);

/* In autofp, returns once the workers have finished with all that they were sent. */
void sw_pipeline_await_workers(const SwPipeline *pipeline);

/* Offers a captured packet to the gate, and takes it over. */
void sw_pipeline_admit(SwPipeline *pipeline, Packet *packet, const SwFrame *frame, SwTime now,
                       bool hurry);

/* Posts a gate's figures on the board, and logs any news of an overload. */
void sw_pipeline_post(SwPipeline *pipeline, unsigned gate, const SwStats *stats, SwTime wall_now,
                      SwPostKind kind);

#endif
