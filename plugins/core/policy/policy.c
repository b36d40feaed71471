/* SPDX-License-Identifier: GPL-2.0-only */
#include "core/policy/policy.h"

#include "core/base/hash.h"

/* A flow resumes only when the limit is far beyond it, or it would be cut again at once. */
#define RESUME_MARGIN 4
/* A new flow costs the engine about this many packets. Left out, each cut would fall short. */
#define START_PACKETS 15

/* Packets that no payload explains count for so many bytes each, after an allowance. */
#define PACKETS_A_BYTE 3
#define SPARE_PACKETS  256
#define CHATTER_BYTES  16

typedef struct {
    const SwControl *control;
    const SwFlow *flow;
    const SwClass *traffic_class;
    const SwPosition *position;
    unsigned marks;
    bool advances;
    unsigned side;  /* whose depth it is judged by */
    uint32_t sent;  /* that depth */
    uint64_t luck;  /* fixed for the flow, and unknown to its senders */
    uint64_t bytes; /* the same, as the adaptive limits count it */
    uint64_t depth; /* the same in the controller's unit */
} Case;

static const SwVerdict urgent = { .lane = SW_BAND_URGENT };

static SwVerdict discard(SwReason reason)
{
    return (SwVerdict){ .discard = true, .reason = (uint8_t)reason };
}

/* Each flow's depth counts for between half and all of itself, so its limit is 1 to 2 times N. */
static uint64_t blur(uint64_t depth, uint64_t luck)
{
    return depth * (1024 + (luck & 1023)) / 2048;
}

/* Without this, a flood of empty packets in one flow would be a head that never ends. */
static uint64_t chatter_of(const SwPosition *position)
{
    const uint64_t explained = PACKETS_A_BYTE * position->depth + SPARE_PACKETS;

    return position->packets > explained ? (position->packets - explained) * CHATTER_BYTES : 0;
}

/* A cutoff that both directions share must not let one of them use up the other's start. */
static bool in_own_head(const Case *packet)
{
    const uint64_t head =
        SW_MIN(packet->control->config->min_head, packet->traffic_class->cutoff.bytes);

    return packet->sent < (packet->flow->tcp ? head : 1);
}

static bool past_packet_cutoff(const Case *packet)
{
    return packet->position->packets >= packet->traffic_class->cutoff.packets;
}

static bool past_cutoff(const Case *packet)
{
    const SwCutoff *cutoff = &packet->traffic_class->cutoff;
    const bool to_client = packet->side != packet->flow->client;

    if (past_packet_cutoff(packet))
        return true;
    if (!packet->position->advances && !packet->flow->cut)
        return false;
    if (cutoff->directed[to_client] != 0)
        return packet->sent >= cutoff->directed[to_client];
    if (cutoff->directed[!to_client] != 0)
        return packet->sent >= cutoff->bytes;
    return packet->position->depth >= cutoff->bytes && !in_own_head(packet);
}

static bool refused(const Case *packet, const SwThresholds *thresholds)
{
    const SwPriority priority = packet->traffic_class->priority;

    if (priority == SW_PRIORITY_NORMAL)
        return (double)(packet->luck >> 32) < thresholds->refuse * 0x1p32;
    return priority == SW_PRIORITY_LOW && thresholds->drop_low;
}

static bool not_worth_keeping(const Case *packet, const SwThresholds *thresholds, uint64_t margin)
{
    if (packet->marks & SW_MARK_PRECIOUS)
        return packet->bytes * margin >= thresholds->keep_precious;
    if ((packet->marks & SW_MARK_WORTHLESS) && thresholds->drop_worthless)
        return true;
    if (packet->traffic_class->priority == SW_PRIORITY_LOW && thresholds->drop_low)
        return true;
    return packet->bytes * margin >= thresholds->keep;
}

static SwVerdict shed_or_keep(const Case *packet, const SwThresholds *thresholds, uint64_t margin)
{
    if (packet->traffic_class->priority == SW_PRIORITY_HIGH)
        return urgent;
    if (!sw_config_pages(packet->control->config) && packet->depth * margin >= thresholds->limit)
        return discard(SW_REASON_OVERLOAD);
    if (not_worth_keeping(packet, thresholds, margin))
        return discard(packet->control->pressure_reason);
    return urgent;
}

static SwVerdict judge_cut_side(const Case *packet)
{
    const SwControl *control = packet->control;
    const SwFlow *flow = packet->flow;
    const bool calm = control->strictest.limit == SW_NO_LIMIT && !control->strictest.drop_worthless;

    if (packet->position->stray || sw_flow_closed(flow) || (flow->refused && !calm))
        return discard(sw_config_pages(control->config) || flow->refused ? control->pressure_reason
                                                                         : SW_REASON_OVERLOAD);
    return shed_or_keep(packet, &control->strictest, RESUME_MARGIN);
}

static SwVerdict judge(const Case *packet)
{
    const SwControl *control = packet->control;

    if (control->config->mode == SW_MODE_CUTOFF && packet->position->packets > 0 &&
        past_cutoff(packet))
        return discard(SW_REASON_CUTOFF);
    if (packet->flow->cut >> packet->side & 1)
        return judge_cut_side(packet);
    if (packet->position->packets == 0)
        return refused(packet, &control->now) ? discard(control->pressure_reason) : urgent;
    /* A cut begins at new data, so the ACKs for the head still reach the engine. */
    return packet->advances ? shed_or_keep(packet, &control->now, 1) : urgent;
}

/* A packet with no data of its own goes the way of the side that is cut, or else of the deeper. */
static unsigned side_to_judge(const SwFlow *flow, const SwPosition *position)
{
    if (position->advances && !position->stray)
        return position->side;
    if (flow->cut != 0 && flow->cut != SW_BOTH_SIDES)
        return flow->cut >> 1;
    return flow->sent[1] > flow->sent[0];
}

static bool acknowledges_head(const Case *packet)
{
    const uint32_t in_flight = packet->position->in_flight;
    const uint32_t sent = packet->flow->sent[!packet->position->side];

    return in_flight == 0 ||
           blur(sent - SW_MIN(in_flight, sent), packet->luck) >= packet->control->now.limit;
}

/* One side is cut, but its ACK lets the engine go on with the other. */
static bool is_needed_ack(const Case *packet)
{
    const SwFlow *flow = packet->flow;
    const SwPosition *position = packet->position;

    return !position->advances && !position->stray && !flow->offloaded &&
           (flow->unacked & ~flow->cut) >> !position->side & 1;
}

static SwVerdict choose_lane(const Case *packet)
{
    const SwControl *control = packet->control;
    const SwConfig *config = control->config;
    const bool high = packet->traffic_class->priority == SW_PRIORITY_HIGH;

    if (packet->position->packets == 0)
        return control->postpone && !high ? (SwVerdict){ .lane = SW_BAND_POSTPONED } : urgent;
    if (config->forced_defer == SW_DEFER_TAILS && past_cutoff(packet))
        return (SwVerdict){ .lane = SW_BAND_TAILS, .tail = true };
    if (config->mode != SW_MODE_AUTO || !packet->advances || packet->depth < control->now.limit)
        return urgent;
    /* The lane of tails is the one that is emptied to make room. */
    return (SwVerdict){ .lane = high ? SW_BAND_POSTPONED : SW_BAND_TAILS, .tail = true };
}

SwVerdict sw_policy_decide(SwControl *control, const SwFlow *flow, unsigned marks,
                           const SwPosition *position, SwAmount amount)
{
    const SwConfig *config = control->config;
    Case packet = {
        .control = control,
        .flow = flow,
        .side = side_to_judge(flow, position),
        .traffic_class = &config->classes.list[flow->traffic_class],
        .position = position,
        .marks = marks,
        .luck = sw_rehash(flow->name, flow->generation),
    };

    if (position->packets == 0)
        sw_amount_add(&amount, START_PACKETS, START_PACKETS * SW_KB);

    float weight = (float)sw_work(amount);
    const uint64_t chatter = chatter_of(position);
    packet.advances = position->advances || chatter > 0;
    packet.sent = position->advances && packet.side == position->side ? position->sent
                                                                      : flow->sent[packet.side];
    packet.depth = packet.bytes = blur(packet.sent + chatter, packet.luck);
    if (config->mode == SW_MODE_DISCARD) {
        packet.depth = packet.bytes < config->min_head ? 0 : blur(position->packets, packet.luck);
        weight = (float)amount.packets;
    }
    sw_histogram_add(&control->histogram, packet.depth, weight);
    if (packet.depth < control->now.limit) {
        const bool held_back = flow->cut || (flow->waiting > 0 && flow->lane != SW_BAND_URGENT);

        *(held_back ? &control->withheld : &control->taken) += weight;
    }

    SwVerdict verdict = judge(&packet);
    const bool whole = position->packets == 0 || flow->refused || chatter > 0 ||
                       (config->mode == SW_MODE_CUTOFF && past_packet_cutoff(&packet));
    const unsigned sides = whole ? SW_BOTH_SIDES : 1U << packet.side;

    if (!verdict.discard) {
        verdict = choose_lane(&packet);
        verdict.sides = sides & flow->cut;
    } else if (position->control && position->packets > 0 && !flow->refused) {
        verdict = (SwVerdict){ .spared = flow->cut != 0 };
    } else if (!whole && is_needed_ack(&packet)) {
        verdict = urgent;
    } else {
        verdict.sides = (uint8_t)sides;
    }
    verdict.acknowledges_head = acknowledges_head(&packet);
    return verdict;
}

SwVerdict sw_policy_decide_junk(const SwControl *control)
{
    /* A little of it may be worth an alert, but a flood must not cost open flows their tails. */
    const bool drop = control->mostly_junk ? control->now.drop_worthless : control->now.refuse > 0;

    return drop ? discard(control->pressure_reason) : urgent;
}
