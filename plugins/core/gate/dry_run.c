/* SPDX-License-Identifier: GPL-2.0-only */
/* Stands in for the backlog in a dry run: every packet is inspected, and a model is charged. */
#include "core/gate/deliver.h"
#include "core/gate/executor.h"
#include "core/gate/quarantine.h"

#include <string.h>

/* An alert that would have waited longer than this counts as late. */
#define LATE_SECONDS 1.0
/* Shedding begins at this fill. */
#define USABLE 0.75

static void start(SwGate *gate)
{
    gate->setup.host.offload = NULL;
    gate->setup.host.report_gaps = NULL;
    gate->events.no_refusals = true;
    sw_control_time_until(&gate->control, SW_NEVER);
    gate->model.memory = (double)gate->setup.shared->memory_share;
    gate->forecast.latest.time = gate->now;
}

static bool dispatch(SwGate *gate, const SwArrival *arrival, const SwVerdict *verdict)
{
    const SwRecord *record = &arrival->record;
    SwFlow *flow = arrival->flow;
    SwAdvice advice = { .fate = SW_FATE_URGENT };

    if (flow)
        flow->has_tail |= verdict->tail && !verdict->discard;
    if (verdict->discard)
        advice.fate = SW_FATE_DISCARDED;
    else if (sw_band_is_suspect(verdict->band))
        advice.fate = SW_FATE_URGENT;
    else if (verdict->band != SW_BAND_URGENT || (flow && flow->has_tail && gate->load.backlog) ||
             sw_check_quarantine(gate, flow, record, arrival->frame))
        advice.fate = SW_FATE_DEFERRED;

    /* Any alert on a spared packet would come from the data that was cut before it. */
    if (verdict->discard || verdict->spared)
        advice.flags = SW_ADVICE_WOULD_MISS;
    else if (advice.fate == SW_FATE_DEFERRED ||
             (gate->load.delay > LATE_SECONDS && !sw_band_is_suspect(verdict->band)))
        advice.flags = SW_ADVICE_WOULD_BE_LATE;
    if (advice.flags == SW_ADVICE_WOULD_BE_LATE)
        sw_amount_add(&gate->counts.would_defer, 1, record->length);
    gate->modelled[advice.fate].bytes += record->length;
    sw_deliver(gate, flow, record, arrival->frame, advice);
    return true;
}

static void announce_cut(SwGate *gate, SwFlow *flow, SwTime timestamp, bool at_once)
{
    (void)timestamp;
    (void)at_once;
    sw_notify(gate, flow, (SwNotice){ SW_NOTICE_CUT | SW_NOTICE_RELEASE, .cut = flow->cut });
}

static double disk_share(const SwGate *gate)
{
    const SwConfig *config = gate->config;

    return config->disk.directory && sw_config_has(config, SW_PAGES)
               ? (double)config->disk.max_size / gate->setup.shared->gates
               : 0;
}

static void update_forecast(const SwGate *gate, SwForecast *forecast)
{
    const SwForecastSample sample = {
        gate->now,
        gate->capture_packets,
        gate->capture_drops,
        gate->counts.seen,
        (uint64_t)((double)gate->counts.engine_ns / gate->setup.engines),
    };

    sw_forecast_update(forecast, &sample, USABLE * gate->model.memory + disk_share(gate),
                       gate->config->max_delay);
}

/* Under overload, capture may report only after many seconds, and all drops at once. */
static void tend(SwGate *gate, bool due)
{
    const SwForecastSample *latest = &gate->forecast.latest;

    if (due && gate->now - latest->time >= SW_SECOND &&
        (gate->capture_packets != latest->offered ||
         gate->counts.seen.packets == latest->seen.packets))
        update_forecast(gate, &gate->forecast);
}

/* The model runs on packet time: by the clock, an engine that falls behind is merely busy. */
static bool measure(SwGate *gate, SwTime span)
{
    gate->modelled_until = SW_MIN(gate->modelled_until, gate->latest_timestamp);
    span = gate->latest_timestamp - gate->modelled_until;
    if (span < SW_MS)
        return false;
    for (SwFate fate = 0; fate < SW_FATES; fate++)
        gate->modelled[fate].seconds = sw_take_busy_time(gate, fate);
    gate->model.disk = disk_share(gate);
    sw_model_update(&gate->model, gate->modelled, sw_seconds(span), &gate->load);
    memset(gate->modelled, 0, sizeof(gate->modelled));
    gate->modelled_until = gate->latest_timestamp;
    return true;
}

static void amend(const SwGate *gate, SwStats *stats)
{
    SwForecast forecast = gate->forecast;

    if (gate->capture_drops != forecast.latest.dropped)
        update_forecast(gate, &forecast);
    stats->counts.forecast = forecast.counts;
    stats->gauges.forecast_delay = forecast.delay;
    stats->gauges.forecast_peak_delay = forecast.peak_delay;
    stats->counts.would_discard = stats->counts.discarded;
    stats->counts.discarded = (SwAmount){ 0 };
    stats->gauges.delay = (SwTime)(gate->load.delay * SW_SECOND);
}

const SwExecutor sw_executor_dry = { start, dispatch, announce_cut, tend, measure, amend };
