/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Reports flows that leave no other trace in the logs, at a bounded rate. A refused flow is
 * watched for a while, so that its event can say how long it lasted and what it carried.
 */
#ifndef SW_WITNESS_H
#define SW_WITNESS_H

#include "core/host.h"

#define SW_WITNESS_SLOTS 64

typedef struct {
    SwTime full_at; /* when the allowance is whole again */
    uint64_t suppressed;
} SwRateLimit;

typedef struct {
    uint32_t name; /* 0 if vacant */
    SwTime report_at;
    SwFlowEvent event;
} SwWatchedFlow;

typedef struct {
    const SwHost *host;
    SwRateLimit refusals;
    SwRateLimit quarantines;
    SwWatchedFlow watched[SW_WITNESS_SLOTS];
} SwWitness;

/* Call the first with a refused flow's first packet, and the second with each, that one too. */
void sw_witness_refusal(SwWitness *witness, const SwFlow *flow, const SwFrame *frame,
                        const SwHeaders *headers, SwReason reason, SwTime now);
void sw_witness_packet(SwWitness *witness, const SwFlow *flow, const SwFrame *frame);

bool sw_witness_is_watching(const SwWitness *witness, const SwFlow *flow);

void sw_witness_quarantined(SwWitness *witness, SwFlowEvent *event, SwTime now);

/* Reports the watched flows whose time has come; all of them for SW_NEVER. */
void sw_witness_flush(SwWitness *witness, SwTime now);

#endif
