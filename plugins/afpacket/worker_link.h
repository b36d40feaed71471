/* SPDX-License-Identifier: GPL-2.0-only */
/* One gate, and the channel from it to one engine. It is that gate's SwHost. */
#ifndef SW_WORKER_LINK_H
#define SW_WORKER_LINK_H

#include "afpacket/channel.h"
#include "afpacket/drop_leases.h"
#include "core/runtime/runtime.h"
#include "core/runtime/watermark.h"

typedef struct {
    SwChannel channel;
    SwGate *gate;
    atomic_bool attended; /* the consumer sets it while it can take packets */

    /* The rest is the capture thread's. */
    bool was_attended;
    bool overloaded; /* as of the latest post */
    const SwParseOptions *parse;
    SwRuntime *runtime;
    SwWatermark watermark;
    unsigned index;       /* on the board */
    SwDropLeases *leases; /* NULL without a kernel filter */
    SwTime now;
    /* The packet being admitted. */
    const SwFrame *frame;
    const SwLabel *label;
    SwPort *port;
} SwWorkerLink;

/* The runtime, index and leases must be set. The link must not move afterwards. */
bool sw_link_init(SwWorkerLink *link, unsigned gates, SwGateSetup setup, SwWakeup *wakeup,
                  SwTime now, SwError *error);
void sw_link_free(SwWorkerLink *link);

bool sw_link_has_room(SwWorkerLink *link);

void sw_link_admit(SwWorkerLink *link, SwPort *port, const SwFrame *frame, const SwLabel *label,
                   SwTime now);

/*
 * Fills the channel from the backlog, for a bounded time, and wakes the consumer. Returns how soon
 * to come back; SW_NEVER with no backlog.
 */
SwTime sw_link_serve(SwWorkerLink *link, SwTime now);

/* Posts the gate's figures on the board, and passes on any news of an overload. */
void sw_link_post(SwWorkerLink *link, SwTime wall_now, bool final);

#endif
