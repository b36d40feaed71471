/* SPDX-License-Identifier: GPL-2.0-only */
#include "core/flow/tcp.h"

/* An unscaled window, and one wider than those in use: a blind guess hits that once in 128. */
#define MIN_REACH (64 << 10)
#define MAX_REACH (16 << 20)

/* The window of a young connection, which is how far a retransmission lags. */
#define MAX_GAP_SPAN (32 << 10)

static int32_t distance(uint32_t from, uint32_t to)
{
    return (int32_t)(to - from);
}

static unsigned low_bits(uint32_t seq)
{
    return seq & 0x3fff;
}

static bool anchored(const SwFlow *flow, unsigned side)
{
    return flow->anchored >> side & 1;
}

static bool answers_syn(const SwFlow *flow, const SwHeaders *headers)
{
    return (headers->tcp_flags & SW_TCP_ACK) && low_bits(headers->ack - 1) == flow->syn;
}

/* Anyone can forge a SYN, so where a head is at stake, it counts once something follows from it. */
bool sw_tcp_is_succeeded_by(const SwFlow *flow, const SwHeaders *headers)
{
    if (!(headers->tcp_flags & SW_TCP_SYN))
        return flow->challenged && low_bits(headers->seq - 1) == flow->syn &&
               (flow->spoke != SW_BOTH_SIDES || sw_flow_closed(flow));

    const bool past_head = flow->has_tail || (flow->cut && !flow->refused);
    if (sw_flow_closed(flow))
        return !past_head || (headers->tcp_flags & SW_TCP_ACK);
    return flow->challenged && answers_syn(flow, headers);
}

void sw_tcp_adopt(SwFlow *flow, const SwConnection *connection)
{
    flow->tcp = true;
    flow->syn = low_bits(connection->syn) & 0x3fff;
    flow->anchored = connection->anchored & SW_BOTH_SIDES;
    flow->finished = connection->closed ? SW_BOTH_SIDES : 0;
    for (unsigned side = 0; side < 2; side++)
        flow->next_seq[side] = connection->next_seq[side];
}

static void close_gap(SwFlow *flow, uint32_t passed)
{
    sw_flow_deepen(flow, flow->gap_side, passed);
    flow->gap_span = flow->gap_missing = 0;
}

static bool has_gap(const SwFlow *flow, unsigned side)
{
    return flow->gap_span > 0 && flow->gap_side == side;
}

/* What lies beyond a gap counts once that is filled, or a late piece of the head would be cut. */
void sw_tcp_append(SwFlow *flow, unsigned side, uint32_t gap, uint32_t size)
{
    flow->next_seq[side] += gap + size;
    if (gap > 0 && flow->gap_span == 0)
        flow->gap_side = side & 1;
    if ((gap == 0 && flow->gap_span == 0) || flow->gap_side != side) {
        sw_flow_deepen(flow, side, size);
    } else if (flow->gap_span + gap + size > MAX_GAP_SPAN) {
        close_gap(flow, flow->gap_span - flow->gap_missing + size);
    } else {
        flow->gap_span = (uint16_t)(flow->gap_span + gap + size);
        flow->gap_missing = (uint16_t)(flow->gap_missing + gap);
    }
}

static void fill_gap(SwFlow *flow, uint32_t size)
{
    if (size >= flow->gap_missing)
        close_gap(flow, flow->gap_span);
    else
        flow->gap_missing = (uint16_t)(flow->gap_missing - size);
}

void sw_tcp_pass(SwFlow *flow, unsigned side, uint32_t seq)
{
    const int32_t unseen = distance(flow->next_seq[side], seq);

    if (has_gap(flow, side) && unseen > -flow->gap_span) {
        const uint16_t left = (uint16_t)SW_MAX(-unseen, 0);
        sw_flow_deepen(flow, side, flow->gap_span - left);
        flow->gap_span = left;
        flow->gap_missing = SW_MIN(flow->gap_missing, left);
    }
    if (unseen > 0) {
        flow->next_seq[side] = seq;
        sw_flow_deepen(flow, side, (uint32_t)unseen);
    }
}

static void follow_syn(SwFlow *flow, const SwHeaders *headers, SwPosition *position)
{
    const unsigned side = headers->sender;
    const bool answer = headers->tcp_flags & SW_TCP_ACK;
    const bool opens = !answer || !anchored(flow, !side);
    const bool early =
        flow->depth == 0 && (flow->anchored != SW_BOTH_SIDES || answers_syn(flow, headers));

    position->control = true;
    position->stray = anchored(flow, side) && !early;
    if (opens) {
        flow->challenged |= position->stray && low_bits(headers->seq) != flow->syn;
        flow->syn = low_bits(headers->seq) & 0x3fff;
    }
    if (position->stray)
        return;
    /* Of several SYNs, the server says which was real. */
    if (!opens && flow->depth == 0)
        flow->next_seq[!side] = headers->ack;
    flow->anchored |= 1U << side;
    flow->next_seq[side] = headers->seq + 1 + headers->payload;
    sw_flow_deepen(flow, side, headers->payload);
}

/*
 * No connection has more in flight than it has sent. Past a greater loss, the peer's ACKs bring
 * the gate up to date; with no peer in sight, it must take the sender's word.
 */
static bool is_stray(const SwFlow *flow, const SwHeaders *headers, int32_t offset)
{
    const int32_t reach = flow->anchored == SW_BOTH_SIDES
                              ? (int32_t)SW_CLAMP((uint64_t)flow->depth, MIN_REACH, MAX_REACH)
                              : MAX_REACH;

    /* Hosts take a RST only at the very next number, with or without their peer's FIN. */
    if (headers->tcp_flags & SW_TCP_RST)
        return offset != 0 && offset != -1;
    return offset < -reach || offset > reach;
}

/* Returns whether any of it is new. */
static bool follow_data(SwFlow *flow, const SwHeaders *headers, int32_t offset, bool copy,
                        SwPosition *position)
{
    const unsigned side = headers->sender;
    const int32_t fresh = offset + (int32_t)headers->payload;

    if (fresh > 0) {
        const int32_t gap = SW_MAX(offset, 0);
        sw_tcp_append(flow, side, (uint32_t)gap, (uint32_t)(fresh - gap));
        position->extends = true;
        /* The connection goes on, so any end that it had was forged. */
        flow->finished &= ~(1U << side) & SW_BOTH_SIDES;
        flow->reset = false;
        return true;
    }
    if (has_gap(flow, side) && -offset <= flow->gap_span) {
        fill_gap(flow, copy ? 0 : headers->payload);
        return !copy;
    }
    /* A mirror may show data after its ACK, which has counted it. It stands where it belongs. */
    if (!(flow->cut >> side & 1)) {
        position->depth -= SW_MIN(position->depth, (uint32_t)-offset);
        position->sent -= SW_MIN(position->sent, (uint32_t)-offset);
    }
    return false;
}

/* Returns whether it carries new data. */
static bool follow_segment(SwFlow *flow, const SwHeaders *headers, bool copy, SwPosition *position)
{
    const unsigned side = headers->sender;
    const unsigned flags = headers->tcp_flags;

    if (!anchored(flow, side)) {
        flow->anchored |= 1U << side;
        flow->next_seq[side] = headers->seq;
    }
    const int32_t offset = distance(flow->next_seq[side], headers->seq);
    if (is_stray(flow, headers, offset)) {
        position->stray = true;
        return false;
    }
    position->control = (flags & (SW_TCP_FIN | SW_TCP_RST)) ||
                        (flow->finished == SW_BOTH_SIDES && !headers->payload);
    if (flags & SW_TCP_RST) {
        flow->reset = true;
        return false;
    }
    const bool fresh = headers->payload > 0 && follow_data(flow, headers, offset, copy, position);
    if ((flags & SW_TCP_FIN) && offset + (int32_t)headers->payload >= 0) {
        flow->finished |= 1U << side;
        flow->next_seq[side] = headers->seq + headers->payload + 1;
    }
    if ((flags & SW_TCP_ACK) && anchored(flow, !side) &&
        distance(flow->next_seq[!side], headers->ack) < MAX_REACH)
        sw_tcp_pass(flow, !side, headers->ack);
    return fresh;
}

static uint16_t print_of(const SwHeaders *headers)
{
    const uint32_t sum = headers->seq + 3 * headers->ack + headers->tcp_flags +
                         ((uint32_t)headers->ip_id << 16 | headers->checksum);
    return (uint16_t)(sum * 0x9e3779b1U >> 16);
}

static uint32_t in_flight(const SwFlow *flow, const SwHeaders *headers)
{
    if (!(headers->tcp_flags & SW_TCP_ACK))
        return flow->sent[!headers->sender];
    return (uint32_t)SW_MAX(distance(headers->ack, flow->next_seq[!headers->sender]), 0);
}

SW_RARE static SwPosition follow_any(SwFlow *flow, const SwHeaders *headers, bool copy)
{
    SwPosition position = sw_flow_position(flow, headers->sender, headers->payload > 0);
    bool fresh = false;

    if (headers->tcp_flags & SW_TCP_SYN) {
        follow_syn(flow, headers, &position);
    } else {
        fresh = follow_segment(flow, headers, copy, &position);
        /* With one side in sight, the very next segment would have confirmed the SYN. */
        if (flow->challenged && flow->spoke != SW_BOTH_SIDES)
            flow->challenged = false;
    }

    position.in_flight = in_flight(flow, headers);

    const bool bare = headers->payload == 0 || position.control;
    flow->packets += !position.stray && (fresh || (bare && !copy));
    return position;
}

/* The next segment of an open connection that has lost nothing. */
static bool is_expected(const SwFlow *flow, const SwHeaders *headers)
{
    const unsigned side = headers->sender;

    return !(headers->tcp_flags & (SW_TCP_SYN | SW_TCP_FIN | SW_TCP_RST)) &&
           flow->anchored == SW_BOTH_SIDES && !flow->finished && !flow->reset && !flow->gap_span &&
           headers->seq == flow->next_seq[side] &&
           distance(flow->next_seq[side ^ 1], headers->ack) <= 0;
}

SwPosition sw_tcp_follow(SwFlow *flow, const SwHeaders *headers)
{
    const uint16_t print = print_of(headers);
    const bool copy = print == flow->segment_print;
    const bool data = headers->payload > 0;

    /* A mirror shows a packet at most twice, so a third counts again. */
    flow->segment_print = copy ? (uint16_t)~print : print;
    if (!is_expected(flow, headers))
        return follow_any(flow, headers, copy && flow->packets > 0);

    SwPosition position = sw_flow_position(flow, headers->sender, data);
    position.extends = data;
    position.in_flight = in_flight(flow, headers);
    flow->next_seq[headers->sender] += headers->payload;
    sw_flow_deepen(flow, headers->sender, headers->payload);
    flow->packets += data || !copy;
    return position;
}
