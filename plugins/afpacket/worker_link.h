/* SPDX-License-Identifier: GPL-2.0-only */
/* One gate, and the channel from it to one engine. It is that gate's SwHost. */
#ifndef SW_WORKER_LINK_H
#define SW_WORKER_LINK_H

#include "afpacket/channel.h"
#include "afpacket/drop_leases.h"
#include "core/runtime/runtime.h"
#include "core/runtime/watermark.h"

#include <time.h>

typedef struct {
    SwChannel channel;
    SwGate *gate;
    atomic_bool attended; /* the consumer sets it while it can take packets */
    clockid_t cpu_clock;  /* the consumer's, which may set it before that; or 0 */

    /* The rest is the capture thread's. */
    bool was_attended;
    bool overloaded; /* as of the latest figures */
    bool drained;    /* the gate had nothing left to serve */
    const SwParseOptions *parse;
    SwRuntime *runtime;
    SwWatermark watermark;
    SwTime posted_watermark; /* that of the latest figures, or lower */
    uint64_t probe;          /* so many messages had been sent at `probe_time` */
    SwTime probe_time;
    unsigned worker;
    SwDropLeases *leases; /* NULL without a kernel filter */
    SwTime now;
    /* The packet being admitted. */
    const SwFrame *frame;
    const SwLabel *label;
    SwPort *port;
} SwWorkerLink;

/* The runtime, worker and leases must be set. The link must not move afterwards. */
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

/* The gate has taken over packets, of which the earliest has that timestamp. */
void sw_link_note_moved(SwWorkerLink *link, SwTime earliest);

/* The consumer's, since its start; 0 if that is not known. It takes a system call. */
SwTime sw_link_cpu_time(const SwWorkerLink *link);

/* How long the consumer is taking over a message that it was sent, as far as the calls can tell. */
SwTime sw_link_lag(SwWorkerLink *link, SwTime now);

/* The gate's figures. Unless they are `final`, the watermark waits for the consumer. */
SwStats sw_link_stats(SwWorkerLink *link, bool final);

/* It is an SwOnNews. */
void sw_link_pass_news(void *link, const SwNews *news);

#endif
