/* SPDX-License-Identifier: GPL-2.0-only */
#include "core/gate/flow_events.h"

#define EVENT_INTERVAL   (100 * SW_MS)
#define REFUSAL_BURST    20
#define QUARANTINE_BURST 1000
#define WATCH_TIME       (3 * SW_SECOND)

static bool allow(SwRateLimit *limit, SwTime burst, SwFlowEvent *event, SwTime now)
{
    if (limit->full_at - now >= burst * EVENT_INTERVAL) {
        limit->suppressed++;
        return false;
    }
    limit->full_at = SW_MAX(limit->full_at, now) + EVENT_INTERVAL;
    event->suppressed = limit->suppressed;
    limit->suppressed = 0;
    return true;
}

static void report(SwFlowEvents *events, SwWatchedFlow *watched)
{
    if (watched->name != 0)
        events->host->report(events->host->context, &watched->event);
    watched->name = 0;
}

void sw_flow_events_refusal(SwFlowEvents *events, const SwFlow *flow, const SwFrame *frame,
                            const SwHeaders *headers, SwReason reason, SwTime now)
{
    SwWatchedFlow *watched = &events->watched[flow->name % SW_WATCHED_FLOWS];
    SwFlowEvent event = {
        .kind = SW_EVENT_REFUSED,
        .tuple = headers->tuple,
        .client = headers->sender,
        .start = frame->origin.timestamp,
        .reason = reason,
    };

    if (events->no_refusals || !allow(&events->refusals, REFUSAL_BURST, &event, now))
        return;
    report(events, watched);
    *watched = (SwWatchedFlow){ flow->name, now + WATCH_TIME, event };
}

void sw_flow_events_packet(SwFlowEvents *events, const SwFlow *flow, const SwFrame *frame)
{
    SwFlowEvent *event = &events->watched[flow->name % SW_WATCHED_FLOWS].event;

    if (!sw_flow_events_is_watching(events, flow))
        return;
    /* A stored packet may be discarded after a later one. */
    event->end = SW_MAX(event->end, frame->origin.timestamp);
    sw_amount_add(&event->amount, 1, sw_frame_length(frame));
}

bool sw_flow_events_is_watching(const SwFlowEvents *events, const SwFlow *flow)
{
    return events->watched[flow->name % SW_WATCHED_FLOWS].name == flow->name;
}

void sw_flow_events_quarantined(SwFlowEvents *events, SwFlowEvent *event, SwTime now)
{
    if (allow(&events->quarantines, QUARANTINE_BURST, event, now))
        events->host->report(events->host->context, event);
}

void sw_flow_events_flush(SwFlowEvents *events, SwTime now)
{
    for (size_t i = 0; i < SW_WATCHED_FLOWS; i++) {
        if (events->watched[i].report_at <= now)
            report(events, &events->watched[i]);
    }
}
