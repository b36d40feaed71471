/* SPDX-License-Identifier: GPL-2.0-only */
#include "core/gate/dry_run.h"

#include "core/gate/quarantine.h"

#include <string.h>

/* An alert that would have waited longer than this counts as late. */
#define LATE_SECONDS 1.0

void sw_dry_run_deliver(SwGate *gate, const SwArrival *arrival, const SwVerdict *verdict)
{
    const SwRecord *record = &arrival->record;
    const bool behind_tail = arrival->flow && arrival->flow->has_tail && gate->load.backlog;
    SwAdvice advice = { .fate = SW_FATE_URGENT };

    if (verdict->discard)
        advice.fate = SW_FATE_DISCARDED;
    else if (verdict->band != SW_BAND_URGENT || behind_tail ||
             sw_check_quarantine(gate, arrival->flow, record, arrival->frame))
        advice.fate = SW_FATE_DEFERRED;

    /* Any alert on a spared packet would come from the data that was cut before it. */
    if (verdict->discard || verdict->spared)
        advice.flags = SW_ADVICE_WOULD_MISS;
    else if (advice.fate == SW_FATE_DEFERRED || gate->load.delay > LATE_SECONDS)
        advice.flags = SW_ADVICE_WOULD_BE_LATE;
    if (advice.flags == SW_ADVICE_WOULD_BE_LATE)
        sw_amount_add(&gate->counts.would_defer, 1, record->length);
    gate->modelled[advice.fate].bytes += record->length;
    sw_deliver(gate, arrival->flow, record, arrival->frame, advice);
}

bool sw_dry_run_is_due(SwGate *gate)
{
    gate->modelled_until = SW_MIN(gate->modelled_until, gate->latest_timestamp);
    return gate->latest_timestamp - gate->modelled_until >= SW_MS;
}

void sw_dry_run_measure(SwGate *gate, const double busy[SW_FATES])
{
    for (SwFate fate = 0; fate < SW_FATES; fate++)
        gate->modelled[fate].seconds = busy[fate];
    sw_model_update(&gate->model, gate->modelled,
                    sw_seconds(gate->latest_timestamp - gate->modelled_until), &gate->load);
    memset(gate->modelled, 0, sizeof(gate->modelled));
    gate->modelled_until = gate->latest_timestamp;
}
