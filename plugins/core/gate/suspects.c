/* SPDX-License-Identifier: GPL-2.0-only */
#include "core/gate/suspects.h"

#include <math.h>

#define LEAST_SHARE 0.25
#define MOST_SHARE  0.9
/* The share is at its most from this precision. */
#define GOOD_PRECISION 0.3
#define MEMORY_SECONDS 2.0
#define LOAD_SECONDS   0.5
#define MAX_CREDIT     (256.0 * SW_KB)

#define MEMORY_PARTS 6  /* each band of suspects may take one */
#define LONG_FLOW    64 /* packets that wait */
#define MANY_FLAGS   8
/* As suspects come to wait, it takes more to become one. */
#define WAIT_FOR_DOUBTFUL (25 * SW_MS)
#define WAIT_FOR_UNTRIED  (250 * SW_MS)
/* Beyond this, some suspects must be late, or all would be. */
#define PROMPT_WAIT (500 * SW_MS)

/* One scan in so many is timed. It is prime, so as not to fall in step with the traffic. */
#define SAMPLE_GAP 61
/* A longer one was interrupted. */
#define LONGEST_SCAN_NS 100000

bool sw_suspects_init(SwGate *gate)
{
    SwShared *shared = gate->setup.shared;

    gate->suspects = (SwSuspects){ .credit = MAX_CREDIT, .share = MOST_SHARE };
    gate->triage.params = &gate->config->triage;
    gate->triage.shared = shared->triage;
    gate->triage.secret = &shared->key;
    gate->triage.table = &gate->table;
    return !shared->triage || sw_triage_init(&gate->triage);
}

void sw_suspects_free(SwGate *gate)
{
    sw_triage_free(&gate->triage);
}

static void follow_count(double *recent, uint64_t *before, uint64_t now, double kept)
{
    *recent = *recent * kept + (double)(now - *before);
    *before = now;
}

/* A small packet takes far more memory than its bytes. */
static double fill_of(const SwGate *gate, SwBand band)
{
    const SwAmount held = gate->backlog.bands[band].amount;

    return (double)SW_MAX(held.bytes, held.packets * SW_CELL_SIZE) * MEMORY_PARTS /
           (double)gate->setup.shared->memory_share;
}

void sw_suspects_tick(SwGate *gate, SwTime span)
{
    SwSuspects *suspects = &gate->suspects;
    SwAmount inspected = gate->counts.inspected;

    if (!gate->triage.shared)
        return;
    sw_amount_take(&inspected, suspects->inspected_before.packets,
                   suspects->inspected_before.bytes);
    suspects->inspected_before = gate->counts.inspected;
    suspects->offered =
        suspects->offered * exp(-sw_seconds(span) / LOAD_SECONDS) + gate->load.offered;
    suspects->done = suspects->done * exp(-sw_seconds(span) / LOAD_SECONDS) + gate->load.done;
    /* A hit in bulk data is of little use while the engine cannot keep up with those that it has.
     */
    sw_triage_tick(&gate->triage, gate->now,
                   sw_age_of_turn(gate, SW_BAND_SUSPECT) < WAIT_FOR_UNTRIED ? sw_work(inspected)
                                                                            : 0,
                   suspects->offered / fmax(suspects->done, 1e-9));
    gate->load.has_rules =
        sw_config_uses_triage(gate->config) && sw_triage_is_ready(&gate->triage) && !gate->strained;
    gate->load.room_for_sip = fill_of(gate, SW_BAND_LATE_SUSPECT) < 0.5;

    const SwWeights *weights = &gate->triage.shared->weights;
    const double kept = exp(-sw_seconds(span) / MEMORY_SECONDS);
    follow_count(&suspects->promoted, &suspects->promoted_before, weights->promoted, kept);
    follow_count(&suspects->confirmed, &suspects->confirmed_before, weights->confirmed, kept);

    /* With few flags there is little at stake, and they get the benefit of the doubt. */
    const double precision = (suspects->confirmed + 3) / (suspects->promoted + 3);
    suspects->share =
        LEAST_SHARE + (MOST_SHARE - LEAST_SHARE) * fmin(precision / GOOD_PRECISION, 1);
}

static double odds_of(double share)
{
    return share / (1 - share);
}

/* Late suspects pay more, so that alone they get only the least share. */
void sw_suspects_charge(SwGate *gate, SwBand band, uint32_t length)
{
    SwSuspects *suspects = &gate->suspects;
    const double work = sw_work((SwAmount){ 1, length });
    const double price =
        band == SW_BAND_SUSPECT ? 1 : odds_of(suspects->share) / odds_of(LEAST_SHARE);

    if (sw_band_is_suspect(band))
        suspects->credit = fmax(suspects->credit - price * work, -MAX_CREDIT);
    else if (suspects->credit < MAX_CREDIT)
        suspects->credit += work * odds_of(suspects->share);
}

static bool would_wait(SwGate *gate, SwFlow *flow, const SwVerdict *verdict)
{
    const SwRun *last = sw_queue_last(&gate->backlog, *sw_queue_of(gate, flow));

    return verdict->discard || verdict->spared || verdict->band != SW_BAND_URGENT ||
           gate->control.heads_are_late || (last && last->band != SW_BAND_URGENT);
}

static bool can_be_promoted(SwGate *gate, SwFlow *flow)
{
    const bool in_arrival_order =
        flow->waiting > 0 && flow->shared_queue != 0 && flow->shared_queue < SW_ARRIVAL_QUEUES;

    return !in_arrival_order && !flow->quarantined && !flow->offloaded &&
           !sw_queue_is_stalled(gate, *sw_queue_of(gate, flow)) &&
           !(sw_flow_marks(&gate->table, sw_flow_slot(&gate->table, flow)) & SW_MARK_WORTHLESS);
}

/* Returns false if the band takes no more. */
static bool least_weight_for(const SwGate *gate, SwBand band, SwWeight *least)
{
    const SwTime wait = sw_age_of_turn(gate, SW_BAND_SUSPECT);
    const SwTime longest = SW_MAX(wait, band == SW_BAND_SUSPECT ? 0 : sw_age_of_turn(gate, band));

    *least = wait < WAIT_FOR_DOUBTFUL && band == SW_BAND_SUSPECT ? SW_WEIGHT_DOUBTFUL
             : longest < WAIT_FOR_UNTRIED                        ? SW_WEIGHT_UNTRIED
                                                                 : SW_WEIGHT_PROVEN;
    return fill_of(gate, band) < 1;
}

static bool scan(SwGate *gate, const SwSubject *subject, SwWeight least, bool cut)
{
    int64_t (*const clock_ns)(void) = gate->setup.shared->clock_ns;

    if (!clock_ns || ++gate->suspects.scans % SAMPLE_GAP != 0)
        return sw_triage_scan(&gate->triage, subject, least, cut);

    /* The second interval is the clock's own part of the first. */
    const int64_t start = clock_ns();
    const bool hit = sw_triage_scan(&gate->triage, subject, least, cut);
    const int64_t end = clock_ns();
    const int64_t spent = end - start - (clock_ns() - end);
    gate->triage.counts.scan_ns += SAMPLE_GAP * (uint64_t)SW_CLAMP(spent, 0, LONGEST_SCAN_NS);
    return hit;
}

/* In the queue of an FTP session, the suspect's next run brings those before it along. */
static void promote(SwGate *gate, SwFlow *flow, SwBand band)
{
    SwBacklog *backlog = &gate->backlog;
    SwRun *first = NULL;

    for (SwRun *run = sw_queue_last(backlog, flow->queue); run && !sw_band_is_suspect(run->band);
         run = sw_run_before(backlog, run))
        first = run;
    if (first)
        sw_runs_move(backlog, first, band, sw_flow_time(gate->now));
    if (!flow->promoted)
        gate->triage.shared->weights.promoted++;
    flow->promoted = true;
}

bool sw_check_suspect(SwGate *gate, const SwSubject *subject, const SwVerdict *verdict,
                      SwBand *band)
{
    SwFlow *flow = subject->flow;
    SwWeight least;

    if ((!subject->note && subject->position->packets > 0) || verdict->junk ||
        !would_wait(gate, flow, verdict) || !can_be_promoted(gate, flow))
        return false;
    *band = flow->waiting > LONG_FLOW || (subject->note && subject->note->flags >= MANY_FLAGS) ||
                    sw_age_of_turn(gate, SW_BAND_SUSPECT) > PROMPT_WAIT
                ? SW_BAND_LATE_SUSPECT
                : SW_BAND_SUSPECT;
    if (!least_weight_for(gate, *band, &least) || !scan(gate, subject, least, verdict->discard))
        return false;
    if (gate->tap && !flow->promoted)
        sw_archive_mark(gate->setup.shared->archive, sw_flow_key(&subject->headers->tuple),
                        SW_KEPT_SUSPECT);
    promote(gate, flow, *band);
    return true;
}
