/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Spreads one capture thread's flows over its links: it picks the link for each packet, watches the
 * workers' load, and moves waiting flows. A flow that an engine has had keeps its worker.
 */
#ifndef SW_BALANCER_H
#define SW_BALANCER_H

#include "afpacket/worker_link.h"
#include "core/policy/balance.h"

typedef struct {
    SwWorkerLink *links;
    SwAffinity *affinity; /* NULL if the hash alone decides */
    unsigned thread;      /* among those that share it */
    SwBalance balance;
    bool any_behind;
    uint64_t steered; /* flows */
} SwBalancer;

typedef struct {
    SwWorkerLink *link;
    bool is_new; /* the packet is surely the first of its flow */
} SwRoute;

/* Set the first three fields, and zero the others, before. */
bool sw_balancer_init(SwBalancer *balancer, const SwConfig *config, unsigned workers, SwTime now);
void sw_balancer_free(SwBalancer *balancer);

/* With a batch, call this for all its frames first, so that their cache misses overlap. */
void sw_balancer_prefetch(const SwBalancer *balancer, const SwLabel *label);

/* Each frame that is routed must be admitted before the next sw_balancer_move(). */
SwRoute sw_balancer_route(SwBalancer *balancer, const SwLabel *label, SwTime timestamp);
void sw_balancer_admit(SwRoute route, SwPort *port, const SwFrame *frame, const SwLabel *label,
                       SwTime now);

/* Call every few tens of milliseconds. */
void sw_balancer_tick(SwBalancer *balancer, SwTime now);

/* Moves some flows from workers that are behind to those that have room. True if it did. */
bool sw_balancer_move(SwBalancer *balancer, SwTime now);

/* The figures of all its gates, as of one moment, since flows move between them. */
SwStats sw_balancer_stats(SwBalancer *balancer, bool final);

#endif
