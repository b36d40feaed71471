/* SPDX-License-Identifier: GPL-2.0-only */
#include "core/witness.h"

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

static void report(SwWitness *witness, SwWatchedFlow *watched)
{
    if (watched->name != 0)
        witness->host->report(witness->host->context, &watched->event);
    watched->name = 0;
}

void sw_witness_refusal(SwWitness *witness, const SwFlow *flow, const SwFrame *frame,
                        const SwHeaders *headers, SwReason reason, SwTime now)
{
    SwWatchedFlow *watched = &witness->watched[flow->name % SW_WITNESS_SLOTS];
    SwFlowEvent event = {
        .kind = SW_EVENT_REFUSED,
        .tuple = headers->tuple,
        .client = headers->sender,
        .start = frame->origin.timestamp,
        .reason = reason,
    };

    if (!allow(&witness->refusals, REFUSAL_BURST, &event, now))
        return;
    report(witness, watched);
    *watched = (SwWatchedFlow){ flow->name, now + WATCH_TIME, event };
}

void sw_witness_packet(SwWitness *witness, const SwFlow *flow, const SwFrame *frame)
{
    SwFlowEvent *event = &witness->watched[flow->name % SW_WITNESS_SLOTS].event;

    if (!sw_witness_is_watching(witness, flow))
        return;
    /* A stored packet may be discarded after a later one. */
    event->end = SW_MAX(event->end, frame->origin.timestamp);
    sw_amount_add(&event->amount, 1, sw_frame_length(frame));
}

bool sw_witness_is_watching(const SwWitness *witness, const SwFlow *flow)
{
    return witness->watched[flow->name % SW_WITNESS_SLOTS].name == flow->name;
}

void sw_witness_quarantined(SwWitness *witness, SwFlowEvent *event, SwTime now)
{
    if (allow(&witness->quarantines, QUARANTINE_BURST, event, now))
        witness->host->report(witness->host->context, event);
}

void sw_witness_flush(SwWitness *witness, SwTime now)
{
    for (size_t i = 0; i < SW_WITNESS_SLOTS; i++) {
        if (witness->watched[i].report_at <= now)
            report(witness, &witness->watched[i]);
    }
}
