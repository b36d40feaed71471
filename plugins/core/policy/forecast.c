/* SPDX-License-Identifier: GPL-2.0-only */
#include "core/policy/forecast.h"

#include <math.h>

/* A thread's time for a packet, over the part of it that is timed as inspection. */
#define WHOLE_COST 1.15
/*
 * Far more waits than was dropped: storing takes the engine's time too, and what is left goes to
 * heads, which are few of the bytes. From this share of drops on, all traffic is taken to wait.
 */
#define ALL_WAIT 0.1
/* What the spool stores beside each frame. */
#define RECORD_BYTES 70

static double stored_size(SwAmount amount)
{
    return (double)amount.bytes / (double)amount.packets + RECORD_BYTES;
}

void sw_forecast_update(SwForecast *forecast, const SwForecastSample *sample, double room,
                        SwTime max_delay)
{
    const SwForecastSample *before = &forecast->latest;
    SwForecastCounts *counts = &forecast->counts;
    SwAmount seen = sample->seen;

    sw_amount_take(&seen, before->seen.packets, before->seen.bytes);
    if (sample->seen.packets == 0 || sample->engine_ns == 0)
        return;

    const double span = sw_seconds(sample->time - before->time);
    const double dropped = (double)(sample->dropped - before->dropped);
    const double offered = (double)(sample->offered - before->offered);
    const double queued = fmax(dropped, fmin(dropped / ALL_WAIT, offered));
    const double busy = WHOLE_COST * (double)(sample->engine_ns - before->engine_ns) / 1e9;
    const double cost = WHOLE_COST * (double)sample->engine_ns / 1e9 / (double)sample->seen.packets;
    const double size = stored_size(seen.packets > 0 ? seen : sample->seen);
    const double served = fmax(span - busy, 0) / cost;

    const double packets = (double)counts->waiting.packets + queued;
    const double left = packets > served ? 1 - served / packets : 0;
    counts->waiting =
        (SwAmount){ (uint64_t)(left * packets),
                    (uint64_t)(left * ((double)counts->waiting.bytes + queued * size)) };
    forecast->delay = (SwTime)(left * packets * cost * SW_SECOND);
    forecast->peak_delay = SW_MAX(forecast->peak_delay, forecast->delay);
    if (counts->waiting.bytes > counts->peak.bytes)
        counts->peak = counts->waiting;
    if (dropped > 0)
        counts->peak_rate = SW_MAX(counts->peak_rate, (uint64_t)(offered * size / fmax(span, 1)));

    const double wanted = fmax(forecast->kept + queued - served, 0);
    forecast->kept = fmin(wanted, fmin(room / size, sw_seconds(max_delay) / cost));
    counts->overflow += (uint64_t)(wanted - forecast->kept);
    forecast->latest = *sample;
}
