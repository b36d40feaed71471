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
    SwBypass bypass;
    SwOutlet outlet;
    SwEventWriter events;
    uint32_t sent; /* packets and notices */

    /* The packet being admitted; NULL once it has been delivered. */
    Packet *arrival;
    const SwFrame *arrival_frame;

    const SwAdvice *delivering; /* or NULL */
} SwPipeline;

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
