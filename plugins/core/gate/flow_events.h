/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Reports flows that leave no other trace in the logs, at a bounded rate. A refused flow is
 * watched for a while, so that its event can say how long it lasted and what it carried.
 */
#ifndef SW_FLOW_EVENTS_H
#define SW_FLOW_EVENTS_H

#include "core/gate/engine.h"

#define SW_WATCHED_FLOWS 64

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
    bool no_refusals; /* are reported */
    SwRateLimit refusals;
    SwRateLimit quarantines;
    SwWatchedFlow watched[SW_WATCHED_FLOWS];
} SwFlowEvents;

/* Call the first with a refused flow's first packet, and the second with each, that one too. */
void sw_flow_events_refusal(SwFlowEvents *events, const SwFlow *flow, const SwFrame *frame,
                            const SwHeaders *headers, SwReason reason, SwTime now);
void sw_flow_events_packet(SwFlowEvents *events, const SwFlow *flow, const SwFrame *frame);

bool sw_flow_events_is_watching(const SwFlowEvents *events, const SwFlow *flow);

void sw_flow_events_quarantined(SwFlowEvents *events, SwFlowEvent *event, SwTime now);

/* Reports the watched flows whose time has come; all of them for SW_NEVER. */
void sw_flow_events_flush(SwFlowEvents *events, SwTime now);

#endif
