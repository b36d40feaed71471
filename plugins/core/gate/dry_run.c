/* SPDX-License-Identifier: GPL-2.0-only */
/* Stands in for the backlog in a dry run: every packet is inspected, and a model is charged. */
#include "core/gate/deliver.h"
#include "core/gate/executor.h"
#include "core/gate/quarantine.h"

#include <string.h>

/* An alert that would have waited longer than this counts as late. */
#define LATE_SECONDS 1.0

static void start(SwGate *gate)
{
    const SwConfig *config = gate->config;
    const SwShared *shared = gate->setup.shared;

    gate->setup.host.offload = NULL;
    gate->setup.host.report_gaps = NULL;
    gate->events.no_refusals = true;
    sw_control_time_until(&gate->control, SW_NEVER);
    gate->model.memory = (double)shared->memory_share;
    if (config->disk.directory && sw_config_has(config, SW_PAGES))
        gate->model.disk = (double)config->disk.max_size / shared->gates;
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

/* The model runs on packet time: by the clock, an engine that falls behind is merely busy. */
static bool measure(SwGate *gate, SwTime span)
{
    gate->modelled_until = SW_MIN(gate->modelled_until, gate->latest_timestamp);
    span = gate->latest_timestamp - gate->modelled_until;
    if (span < SW_MS)
        return false;
    for (SwFate fate = 0; fate < SW_FATES; fate++)
        gate->modelled[fate].seconds = sw_take_busy_time(gate, fate);
    sw_model_update(&gate->model, gate->modelled, sw_seconds(span), &gate->load);
    memset(gate->modelled, 0, sizeof(gate->modelled));
    gate->modelled_until = gate->latest_timestamp;
    return true;
}

static void amend(const SwGate *gate, SwStats *stats)
{
    stats->counts.would_discard = stats->counts.discarded;
    stats->counts.discarded = (SwAmount){ 0 };
    stats->gauges.delay = (SwTime)(gate->load.delay * SW_SECOND);
}

const SwExecutor sw_executor_dry = { start, dispatch, announce_cut, NULL, measure, amend };
