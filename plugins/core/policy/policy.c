/* SPDX-License-Identifier: GPL-2.0-only */
#include "core/policy/policy.h"

#include "core/policy/rank.h"

/* A flow resumes only when the limit is far beyond it, or it would be cut again at once. */
#define RESUME_MARGIN 4

static SwVerdict discard(SwReason reason)
{
    return (SwVerdict){ .discard = true, .reason = (uint8_t)reason };
}

/* `droppable` is false for a packet at which no cut may begin. */
static SwVerdict judge(const SwControl *control, const SwCase *packet, const SwLimits *limits,
                       bool droppable)
{
    static const SwBand bands[] = { [SW_AS_HEAD] = SW_BAND_URGENT,
                                    [SW_AS_POSTPONED] = SW_BAND_POSTPONED,
                                    [SW_AS_TAIL] = SW_BAND_TAILS };
    SwTreatment treatment = control->mode->treat(packet, limits);

    if (treatment == SW_AS_CUTOFF)
        return discard(SW_REASON_CUTOFF);

    const SwRank rank = sw_rank(packet, limits);
    if (rank.prompt || (rank.kept && treatment == SW_AS_OVERLOAD))
        treatment = SW_AS_HEAD;
    if (treatment == SW_AS_OVERLOAD)
        return discard(SW_REASON_OVERLOAD);
    if (droppable && sw_should_drop(rank, limits))
        return discard(control->pressure_reason);
    if (control->config->forced_defer == SW_DEFER_TAILS && !packet->opens &&
        sw_is_past_cutoff(packet))
        treatment = SW_AS_TAIL;
    return (SwVerdict){ .band = (uint8_t)SW_MAX(bands[treatment], rank.band),
                        .tail = treatment == SW_AS_TAIL };
}

static SwVerdict judge_cut_side(const SwControl *control, const SwCase *packet)
{
    const SwLimits *strictest = &control->strictest;
    const SwFlow *flow = packet->flow;
    const bool calm = strictest->limit == SW_NO_LIMIT && strictest->pressure <= SW_VALUE_SURPLUS;
    if (flow->refused && !calm && !packet->suspect)
        return discard(flow->refusal);

    SwCase deeper = *packet;
    deeper.advances = true;
    deeper.opens = false;
    deeper.bytes *= RESUME_MARGIN;
    deeper.depth *= RESUME_MARGIN;

    const SwVerdict verdict = judge(control, &deeper, strictest, true);
    if (verdict.discard && !flow->refused)
        return verdict;
    if (verdict.discard || packet->position->stray || sw_flow_closed(flow))
        return discard(flow->refused                        ? flow->refusal
                       : (control->mode->traits & SW_PAGES) ? control->pressure_reason
                                                            : SW_REASON_OVERLOAD);
    return judge(control, packet, &control->now, false);
}

static bool acknowledges_head(const SwCase *packet, const SwLimits *limits)
{
    const uint32_t in_flight = packet->position->in_flight;
    const uint32_t sent = packet->flow->sent[!packet->position->side];

    return in_flight == 0 || sw_blur(sent - SW_MIN(in_flight, sent), packet->luck) >= limits->limit;
}

/* One side is cut, but its ACK lets the engine go on with the other. */
static bool is_needed_ack(const SwCase *packet)
{
    const SwFlow *flow = packet->flow;
    const SwPosition *position = packet->position;

    return !position->advances && !position->stray && !flow->offloaded &&
           (flow->unacked & ~flow->cut) >> !position->side & 1;
}

SwVerdict sw_policy_decide(const SwControl *control, const SwCase *packet)
{
    const SwFlow *flow = packet->flow;
    const SwPosition *position = packet->position;
    const bool closes = position->control && !packet->opens && !flow->refused;

    if (control->passing && !flow->offloaded)
        return closes && flow->cut ? (SwVerdict){ .spared = true }
                                   : (SwVerdict){ .sides = flow->cut };
    if (packet->group == SW_GROUP_JUNK && !flow->cut &&
        sw_should_drop(sw_rank(packet, &control->now), &control->now))
        return (SwVerdict){ .discard = true,
                            .junk = true,
                            .reason = (uint8_t)control->pressure_reason };

    /* A cut begins at new data, so the ACKs for the head still reach the engine. */
    SwVerdict verdict = flow->cut >> packet->side & 1 ? judge_cut_side(control, packet)
                                                      : judge(control, packet, &control->now,
                                                              packet->opens || packet->advances);
    const bool whole =
        packet->opens || flow->refused || packet->chatter ||
        ((control->mode->traits & SW_FIXED_LIMIT) && sw_is_past_packet_cutoff(packet));
    const unsigned sides = whole ? SW_BOTH_SIDES : 1U << packet->side;

    if (!verdict.discard)
        verdict.sides = sides & flow->cut;
    else if (closes)
        verdict = (SwVerdict){ .spared = flow->cut != 0 };
    else if (!whole && is_needed_ack(packet))
        verdict = (SwVerdict){ 0 };
    else
        verdict.sides = (uint8_t)sides;
    /* Later packets may be gone already, so none can resume the flow until the host lets go. */
    if (flow->offloaded && !verdict.discard && verdict.sides != 0)
        return discard(SW_REASON_OVERLOAD);
    verdict.acknowledges_head = acknowledges_head(packet, &control->now);
    return verdict;
}
