/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Finds the flows that bring the most bytes, for an operator who asks what causes the load.
 *
 * It is the Space-Saving algorithm (Metwally and others, 2005) on a sample of the packets. It
 * finds every flow with over a sixteenth of the bytes, and its rates are estimates.
 */
#ifndef SW_TOP_FLOWS_H
#define SW_TOP_FLOWS_H

#include "core/flow/causes.h"

#define SW_HEAVY_CANDIDATES 16
#define SW_TOP_FLOWS        5

typedef struct {
    SwTuple tuple;
    uint32_t sender; /* of a recent packet */
    uint64_t rate;   /* bytes a second; 0 for no flow */
} SwTopFlow;

/* The heaviest comes first. */
typedef struct {
    SwTopFlow list[SW_TOP_FLOWS];
} SwTopList;

typedef struct {
    uint32_t skip; /* packets until the next sample */
    uint64_t random;
    SwCauses *causes; /* gets the samples too; or NULL */
    SwTime since;
    struct {
        uint64_t hash;
        uint64_t weight; /* with what it inherited from the flow that it displaced */
        SwTopFlow flow;  /* the rate is its own bytes so far */
    } candidates[SW_HEAVY_CANDIDATES];
    SwTopList latest;
} SwTopFlows;

void sw_top_flows_sample(SwTopFlows *top_flows, const SwHeaders *headers, uint64_t hash,
                         uint32_t length);

static inline void sw_top_flows_note(SwTopFlows *top_flows, const SwHeaders *headers, uint64_t hash,
                                     uint32_t length)
{
    if (top_flows->skip-- == 0)
        sw_top_flows_sample(top_flows, headers, hash, length);
}

/* Renews `latest` once a second. */
void sw_top_flows_tick(SwTopFlows *top_flows, SwTime now);

void sw_top_list_offer(SwTopList *heaviest, const SwTopFlow *flow);

#endif
