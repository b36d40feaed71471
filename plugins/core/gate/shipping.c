/* SPDX-License-Identifier: GPL-2.0-only */
#include "core/gate/shipping.h"

#include "core/gate/account.h"
#include "core/gate/handover.h"

#include <sched.h>
#include <stdlib.h>

#define ROUND_PAUSE (100 * SW_MS)
/* Each job costs a file and a message, so one that is not full is kept open for so long. */
#define LONGEST_DRAFT (500 * SW_MS)
#define RETRY_AFTER   SW_SECOND
/* Runs that are looked at in an interval, and in one call: about 1% of a core, and 0.1 ms. */
#define INTERVAL_BUDGET 2048
#define CALL_BUDGET     64
/* Paging out begins at a half, and a flow is far cheaper to ship from memory. */
#define HURRIED_FILL 0.35
/* The backlog is at risk from this pressure, or after half of `max-delay`. */
#define RISKY_PRESSURE 600
/* The outbox may be full for so long without a change in the order of service. */
#define HELP_HOLD (3 * SW_SECOND)

typedef struct SwShipping {
    SwOutbox *outbox;
    SwJobTally tally;
    SwMpscList replies;
    SwOutboxBuffer *buffer; /* or NULL */
    enum { FILLING, SUBMITTED, FAILED } state;
    SwTime submit_at;
    SwHandover handover;

    SwBand band; /* that the round is in; SW_BANDS between rounds */
    SwTime next_round;
    unsigned budget;
    bool at_risk;
    SwTime had_room_until;
    SwAmount unwritten;
    SwAmount vanished; /* as far as reported */
} Shipping;

bool sw_shipping_init(SwGate *gate)
{
    if (!gate->setup.shared->outbox)
        return true;
    gate->shipping = calloc(1, sizeof(Shipping));
    if (!gate->shipping)
        return false;
    gate->shipping->outbox = gate->setup.shared->outbox;
    gate->shipping->band = SW_BANDS;
    return true;
}

void sw_shipping_free(SwGate *gate)
{
    free(gate->shipping);
}

/* The job in hand. */

static void put_buffer(Shipping *shipping)
{
    sw_outbox_put(shipping->outbox, shipping->buffer);
    shipping->buffer = NULL;
    shipping->state = FILLING;
}

static void take_reply(SwGate *gate)
{
    Shipping *shipping = gate->shipping;

    if (!sw_mpsc_take_all(&shipping->replies))
        return;
    shipping->state = FAILED;
    shipping->submit_at = gate->now + RETRY_AFTER;
    if (shipping->buffer->error == 0)
        put_buffer(shipping);
}

static void submit(SwGate *gate)
{
    Shipping *shipping = gate->shipping;

    if (shipping->buffer->draft.backlog.amount.packets == 0) {
        put_buffer(shipping);
        return;
    }
    shipping->state = SUBMITTED;
    sw_outbox_submit(shipping->outbox, shipping->buffer);
    for (; gate->setup.simulated && shipping->state == SUBMITTED; sched_yield())
        take_reply(gate);
}

static bool get_buffer(SwGate *gate)
{
    Shipping *shipping = gate->shipping;

    if (!shipping->buffer && (shipping->buffer = sw_outbox_get(shipping->outbox))) {
        shipping->buffer->reply_to = &shipping->replies;
        shipping->buffer->tally = &shipping->tally;
        shipping->submit_at = gate->now + LONGEST_DRAFT;
        sw_draft_begin(&shipping->buffer->draft, gate->setup.interface);
    }
    return shipping->buffer != NULL;
}

/* A round: through the postponed band and, at risk, through the tails. */

static bool is_hurried(const SwGate *gate)
{
    return sw_arena_fill(gate->backlog.cells.arena) > HURRIED_FILL;
}

static void enter_band(SwGate *gate, SwBand band)
{
    gate->shipping->band = band;
    if (band < SW_BANDS)
        gate->backlog.bands[band].outbound = sw_band_front(&gate->backlog, band);
    else
        gate->shipping->next_round = gate->now + ROUND_PAUSE;
}

static void look_at_next_run(SwGate *gate, SwTime least_age)
{
    Shipping *shipping = gate->shipping;
    SwBandList *band = &gate->backlog.bands[shipping->band];
    const SwRun *run = band->outbound;

    if (!run || sw_run_age(gate, run) < least_age) {
        enter_band(gate, shipping->band == SW_BAND_POSTPONED && shipping->at_risk ? SW_BAND_TAILS
                                                                                  : SW_BANDS);
        return;
    }
    band->outbound = TAILQ_NEXT(run, in_band);

    SwFlow *flow = run->simple ? sw_flow_at(&gate->table, run->slot) : NULL;
    if (!flow || !sw_handover_suits(gate, flow, shipping->at_risk) ||
        sw_queue_first(&gate->backlog, flow->queue)->band == SW_BAND_URGENT)
        return;
    if (get_buffer(gate))
        sw_handover_begin(gate, &shipping->handover, flow, &shipping->buffer->draft);
    else
        enter_band(gate, SW_BANDS);
}

static bool is_draft_due(const SwGate *gate)
{
    const Shipping *shipping = gate->shipping;

    return shipping->buffer &&
           (gate->now >= shipping->submit_at || sw_draft_is_full(&shipping->buffer->draft));
}

static void go_on_with_round(SwGate *gate)
{
    Shipping *shipping = gate->shipping;
    const SwTime least_age = is_hurried(gate) ? 0 : gate->config->outbox.delay;

    for (unsigned left = CALL_BUDGET;; left--, shipping->budget--) {
        if (shipping->handover.flow &&
            sw_handover_advance(gate, &shipping->handover, &shipping->buffer->draft) ==
                SW_HANDOVER_WAITS)
            return;
        if (is_draft_due(gate)) {
            submit(gate);
            return;
        }
        if (shipping->band == SW_BANDS || left == 0 || shipping->budget == 0)
            return;
        look_at_next_run(gate, least_age);
    }
}

/* Once in an interval. */

static void follow_backlog(SwGate *gate)
{
    Shipping *shipping = gate->shipping;
    const SwConfig *config = gate->config;
    const SwTime wait =
        SW_MAX(sw_age_of_turn(gate, SW_BAND_POSTPONED), sw_age_of_turn(gate, SW_BAND_TAILS));
    const bool outgrown =
        wait >= (gate->load.helped ? config->outbox.delay / 8 : config->outbox.delay) ||
        is_hurried(gate);

    if (sw_outbox_has_room(shipping->outbox))
        shipping->had_room_until = gate->now + HELP_HOLD;
    shipping->at_risk =
        gate->control.now.pressure > RISKY_PRESSURE || wait >= config->max_delay / 2;
    gate->load.helped = outgrown && wait > 0 && !shipping->at_risk && !gate->input_ended &&
                        gate->now < shipping->had_room_until;
    shipping->budget = INTERVAL_BUDGET;
    if (shipping->band == SW_BANDS && gate->now >= shipping->next_round && wait > 0 &&
        !gate->backlog.eager && !gate->control.passing && sw_outbox_has_room(shipping->outbox))
        enter_band(gate, SW_BAND_POSTPONED);
}

static SwAmount amount_of(const SwJobTally *tally, SwJobOutcome outcome)
{
    const uint64_t packets = tally->of[outcome].packets; /* which the thread writes last */

    return (SwAmount){ packets, tally->of[outcome].bytes };
}

static void report_vanished(SwGate *gate)
{
    Shipping *shipping = gate->shipping;
    const SwAmount total = amount_of(&shipping->tally, SW_JOB_VANISHED);
    SwGap gap = { .reason = SW_REASON_DISK_FAULT,
                  .amount = total,
                  shipping->tally.vanished_from,
                  gate->latest_timestamp };

    if (total.packets == shipping->vanished.packets)
        return;
    sw_amount_take(&gap.amount, shipping->vanished.packets, shipping->vanished.bytes);
    sw_enter_gap(gate, &gap);
    shipping->vanished = total;
}

void sw_shipping_tick(SwGate *gate, bool due)
{
    Shipping *shipping = gate->shipping;

    if (due) {
        follow_backlog(gate);
        report_vanished(gate);
    }
    if (shipping->state == SUBMITTED)
        take_reply(gate);
    if (shipping->state == FAILED && gate->now >= shipping->submit_at)
        submit(gate);
    else if (shipping->state == FILLING && (shipping->buffer || shipping->band < SW_BANDS))
        go_on_with_round(gate);
}

static void report_unwritten(void *gate, SwGap *gap)
{
    gap->reason = SW_REASON_DISK_FAULT;
    sw_enter_gap(gate, gap);
}

bool sw_shipping_finish(SwGate *gate)
{
    Shipping *shipping = gate->shipping;

    if (shipping->buffer && shipping->state == FILLING) {
        sw_handover_cancel(&shipping->handover, &shipping->buffer->draft);
        submit(gate);
    }
    take_reply(gate);
    if (shipping->state == FAILED) {
        sw_draft_list_flows(&shipping->buffer->draft, report_unwritten, gate);
        shipping->unwritten = shipping->buffer->draft.backlog.amount;
        put_buffer(shipping);
    }
    report_vanished(gate);
    return !shipping->buffer;
}

static void move(SwAmount *from, SwAmount *to, SwAmount amount)
{
    sw_amount_take(from, amount.packets, amount.bytes);
    sw_amount_add(to, amount.packets, amount.bytes);
}

void sw_shipping_amend(const SwGate *gate, SwStats *stats)
{
    const Shipping *shipping = gate->shipping;
    SwCounts *counts = &stats->counts;
    SwAmount *away = &counts->shipped.away;

    *away = counts->shipped.amount;
    counts->shipped.inspected = amount_of(&shipping->tally, SW_JOB_ELSEWHERE);
    move(away, &counts->inspected, counts->shipped.inspected);
    move(away, &counts->inspected, amount_of(&shipping->tally, SW_JOB_AT_HOME));
    move(away, &counts->lost, amount_of(&shipping->tally, SW_JOB_FAILED));
    move(away, &counts->lost, amount_of(&shipping->tally, SW_JOB_VANISHED));
    move(away, &counts->lost, shipping->unwritten);
    sw_amount_add(&counts->backlog, away->packets, away->bytes);

    SwTime *watermark = &stats->gauges.watermark;
    *watermark = SW_MIN(*watermark, sw_outbox_earliest(shipping->outbox));
    if (shipping->buffer)
        *watermark = SW_MIN(*watermark, shipping->buffer->draft.backlog.earliest);
}
