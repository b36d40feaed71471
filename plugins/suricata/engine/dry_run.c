/* SPDX-License-Identifier: GPL-2.0-only */
#include "suricata/engine/dry_run.h"

#include "suricata/engine/rule_kinds.h"

static uint64_t end_of(const TcpStream *stream)
{
    return StreamingBufferGetConsecutiveDataRightEdge(&stream->sb);
}

void sw_dry_run_note_cut(Flow *flow, unsigned sides)
{
    const TcpSession *session = flow->proto == IPPROTO_TCP ? flow->protoctx : NULL;
    SwFlowState *state = session ? sw_flow_state_ensure(flow) : NULL;

    if (!state)
        return;

    const uint8_t fresh = sw_directions_of(flow, sides) & ~state->would_cut;
    if (fresh & STREAM_TOSERVER)
        state->head_end[0] = end_of(&session->client);
    if (fresh & STREAM_TOCLIENT)
        state->head_end[1] = end_of(&session->server);
    /* A request that is yet to be parsed opens one more. */
    if (fresh)
        state->head_transactions =
            (flow->alstate ? AppLayerParserGetTxCnt(flow, flow->alstate) : 0) +
            (end_of(&session->client) > STREAM_APP_PROGRESS(&session->client));
    state->would_cut |= fresh;
    state->would_miss = true;
}

void sw_dry_run_note_packet(Flow *flow, SwPacketAdvice *advice)
{
    SwFlowState *state = sw_flow_state(flow);

    /* The Bloom tracker also spares the closing packets of flows that it never cut. */
    if ((advice->flags & SW_ADVICE_SPARED) && !(state && (state->would_miss || state->would_cut)))
        advice->flags &= (uint16_t)~SW_ADVICE_WOULD_MISS;

    const bool would_miss = advice->flags & SW_ADVICE_WOULD_MISS;
    if (would_miss)
        state = sw_flow_state_ensure(flow);
    if (!state)
        return;
    state->would_miss = would_miss;
    if (!would_miss)
        state->would_cut &= sw_directions_of(flow, advice->cut);
}

static bool holds(const uint8_t *data, size_t size, const DetectContentData *literal)
{
    const bool any_case = literal->flags & DETECT_CONTENT_NOCASE;

    for (size_t at = 0; at + literal->content_len <= size; at++) {
        if ((any_case ? SCMemcmpLowercase(literal->content, data + at, literal->content_len)
                      : memcmp(literal->content, data + at, literal->content_len)) == 0)
            return true;
    }
    return false;
}

static bool literals_lie_before(const Signature *rule, const TcpStream *stream, uint64_t end)
{
    const uint64_t start = STREAM_BASE_OFFSET(stream);
    const uint8_t *data = NULL;
    uint32_t size = 0;

    if (end <= start || !StreamingBufferGetDataAtOffset(&stream->sb, &data, &size, start))
        return false;
    for (const SigMatchData *match = rule->sm_arrays[DETECT_SM_LIST_PMATCH]; match;
         match = match->is_last ? NULL : match + 1) {
        const DetectContentData *literal = (const DetectContentData *)match->ctx;

        if (match->type == DETECT_CONTENT && !(literal->flags & DETECT_CONTENT_NEGATED) &&
            !holds(data, SW_MIN(size, end - start), literal))
            return false;
    }
    return true;
}

/* Where a match in a body lay is not known, so that counts as missed. */
static bool is_from_head(const Packet *packet, const PacketAlert *alert, const SwFlowState *state)
{
    const TcpSession *session = packet->flow->protoctx;
    const bool to_client = PKT_IS_TOCLIENT(packet);

    if (!state->would_cut || !session || !sw_rule_reads_flow(alert->s))
        return false;
    if (!(state->would_cut & STREAM_FLAGS_FOR_PACKET(packet)) || alert->s->type == SIG_TYPE_PDONLY)
        return true;
    if (alert->s->app_inspect)
        return alert->tx_id < state->head_transactions &&
               !sw_rule_reads_http_body(alert->s, to_client);
    return (alert->flags & PACKET_ALERT_FLAG_STREAM_MATCH) &&
           literals_lie_before(alert->s, to_client ? &session->server : &session->client,
                               state->head_end[to_client]);
}

bool sw_dry_run_would_miss(const Packet *packet, uint32_t sid, const SwPacketAdvice *advice)
{
    const SwFlowState *state = packet->flow ? sw_flow_state(packet->flow) : NULL;
    const bool discarded =
        advice ? advice->flags & SW_ADVICE_WOULD_MISS : state && state->would_miss;

    /* A bare ACK may be kept on a side that is cut, and raise an alert on that side's data. */
    if (!discarded && !(state && (state->would_cut & STREAM_FLAGS_FOR_PACKET(packet))))
        return false;
    for (uint16_t i = 0; state && i < packet->alerts.cnt; i++) {
        const PacketAlert *alert = &packet->alerts.alerts[i];

        if (alert->s && alert->s->id == sid)
            return (discarded || sw_rule_reads_flow(alert->s)) &&
                   !is_from_head(packet, alert, state);
    }
    return discarded;
}
