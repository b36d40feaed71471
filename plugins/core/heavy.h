/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Finds the flows that bring the most bytes, for an operator who asks what causes the load.
 *
 * It is the Space-Saving algorithm (Metwally and others, 2005) on a sample of the packets. It
 * finds every flow with over a sixteenth of the bytes, and its rates are estimates.
 */
#ifndef SW_HEAVY_H
#define SW_HEAVY_H

#include "core/parse.h"

#define SW_HEAVY_CANDIDATES 16
#define SW_HEAVY_FLOWS      5

typedef struct {
    SwTuple tuple;
    uint32_t sender; /* of a recent packet */
    uint64_t rate;   /* bytes a second; 0 for no flow */
} SwHeavyFlow;

/* The heaviest comes first. */
typedef struct {
    SwHeavyFlow list[SW_HEAVY_FLOWS];
} SwHeaviest;

typedef struct {
    uint32_t skip; /* packets until the next sample */
    uint64_t random;
    SwTime since;
    struct {
        uint64_t hash;
        uint64_t weight;  /* with what it inherited from the flow that it displaced */
        SwHeavyFlow flow; /* the rate is its own bytes so far */
    } candidates[SW_HEAVY_CANDIDATES];
    SwHeaviest latest;
} SwHeavy;

void sw_heavy_sample(SwHeavy *heavy, const SwHeaders *headers, uint64_t hash, uint32_t length);

static inline void sw_heavy_note(SwHeavy *heavy, const SwHeaders *headers, uint64_t hash,
                                 uint32_t length)
{
    if (heavy->skip-- == 0)
        sw_heavy_sample(heavy, headers, hash, length);
}

/* Renews `latest` once a second. */
void sw_heavy_tick(SwHeavy *heavy, SwTime now);

void sw_heaviest_offer(SwHeaviest *heaviest, const SwHeavyFlow *flow);

#endif
