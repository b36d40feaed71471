/* SPDX-License-Identifier: GPL-2.0-only */
#include "suricata/artefacts.h"

#include "suricata/transactions.h"

typedef bool AlertTest(Packet *packet, const PacketAlert *alert);

static bool is_about_data(Packet *packet, const PacketAlert *alert)
{
    (void)packet;
    return alert->flags & (PACKET_ALERT_FLAG_STATE_MATCH | PACKET_ALERT_FLAG_STREAM_MATCH |
                           PACKET_ALERT_FLAG_FRAME);
}

static bool is_about_packet(Packet *packet, const PacketAlert *alert)
{
    /* Protocol detection hangs its events on whichever packet made it run. */
    const bool detection_event = alert->s && (alert->s->mask & SIG_MASK_REQUIRE_ENGINE_EVENT);

    return !detection_event && !is_about_data(packet, alert);
}

/* Whether more data could undo the match. A negation within a window is taken as settled. */
static bool relies_on_the_end(const SigMatchData *match)
{
    const DetectContentData *content = (const DetectContentData *)match->ctx;

    switch (match->type) {
    case DETECT_CONTENT:
        return (content->flags & DETECT_CONTENT_ENDS_WITH) ||
               ((content->flags & DETECT_CONTENT_NEGATED) &&
                !(content->flags & (DETECT_CONTENT_DEPTH | DETECT_CONTENT_WITHIN)));
    case DETECT_PCRE:
        return ((const DetectPcreData *)match->ctx)->flags & DETECT_PCRE_NEGATE;
    case DETECT_ISDATAAT:
        return ((const DetectIsdataatData *)match->ctx)->flags & ISDATAAT_NEGATED;
    default:
        return match->type == DETECT_BSIZE;
    }
}

static bool needs_whole_body(const Signature *rule, bool to_client, int body)
{
    for (const DetectEngineAppInspectionEngine *engine = rule->app_inspect; engine;
         engine = engine->next) {
        if (engine->alproto != ALPROTO_HTTP1 || engine->dir != to_client ||
            engine->progress != body)
            continue;
        for (const SigMatchData *match = engine->smd; match;
             match = match->is_last ? NULL : match + 1) {
            if (relies_on_the_end(match))
                return true;
        }
    }
    return false;
}

/* The engine notes a rule's match in the transaction, and would not try that rule again. */
static void forget_match(const AppLayerTxData *data, const Signature *rule, bool to_client)
{
    for (DeStateStore *store = data->de_state ? data->de_state->dir_state[to_client].head : NULL;
         store; store = store->next) {
        for (size_t i = 0; i < DE_STATE_CHUNK_SIZE; i++) {
            if (store->store[i].sid == rule->iid)
                store->store[i].flags = 0;
        }
    }
}

/* Takes back a match on what an unfinished body lacks. The rest, if it comes, will decide. */
static bool retract_if_premature(Packet *packet, const PacketAlert *alert)
{
    Flow *flow = packet->flow;
    const bool to_client = PKT_IS_TOCLIENT(packet);
    const int body = to_client ? (int)HTP_RESPONSE_PROGRESS_BODY : (int)HTP_REQUEST_PROGRESS_BODY;

    if (flow->alproto != ALPROTO_HTTP1 || !(alert->flags & PACKET_ALERT_FLAG_TX) ||
        !needs_whole_body(alert->s, to_client, body))
        return false;

    void *transaction =
        AppLayerParserGetTx(flow->proto, flow->alproto, flow->alstate, alert->tx_id);
    if (!transaction ||
        AppLayerParserGetStateProgress(flow->proto, flow->alproto, transaction,
                                       to_client ? STREAM_TOCLIENT : STREAM_TOSERVER) > body)
        return false;
    forget_match(AppLayerParserGetTxData(flow->proto, flow->alproto, transaction), alert->s,
                 to_client);
    return true;
}

static bool is_parser_event(Packet *packet, const PacketAlert *alert)
{
    const int events = DetectBufferTypeGetByName("app-layer-events");

    (void)packet;
    for (const DetectEngineAppInspectionEngine *engine = alert->s ? alert->s->app_inspect : NULL;
         engine; engine = engine->next) {
        if (engine->sm_list == events)
            return true;
    }
    return false;
}

/* After a hole, the HTTP parser takes whatever comes next for the first line of a message. */
static bool is_misparsed(Packet *packet, const PacketAlert *alert)
{
    const Flow *flow = packet->flow;

    if (flow->alproto != ALPROTO_HTTP1 || !(alert->flags & PACKET_ALERT_FLAG_TX) ||
        !(alert->flags & PACKET_ALERT_FLAG_STATE_MATCH))
        return false;

    const htp_tx_t *transaction =
        AppLayerParserGetTx(flow->proto, flow->alproto, flow->alstate, alert->tx_id);
    return transaction && (PKT_IS_TOCLIENT(packet)
                               ? htp_tx_response_protocol_number
                               : htp_tx_request_protocol_number)(transaction) < HTP_PROTOCOL_V1_0;
}

static void remove_alerts(Packet *packet, AlertTest *is_artefact)
{
    PacketAlert *alerts = packet->alerts.alerts;
    uint16_t kept = 0;

    for (uint16_t i = 0; i < packet->alerts.cnt; i++) {
        const PacketAlert alert = alerts[i];

        if (is_artefact(packet, &alert)) {
            PacketAlertRecycle(&alerts[i], 1);
        } else {
            alerts[i].json_info = NULL;
            alerts[kept++] = alert;
        }
    }
    packet->alerts.cnt = kept;
    if (kept == 0 && (packet->flags & PKT_FIRST_ALERTS)) {
        packet->flags &= ~PKT_FIRST_ALERTS;
        packet->flow->flags &= ~FLOW_HAS_ALERTS;
    }
}

void sw_artefacts_of_flush(Packet *packet)
{
    remove_alerts(packet, is_about_packet);
    remove_alerts(packet, retract_if_premature);
}

static bool clear_events(Flow *flow, void *transaction)
{
    AppLayerDecoderEventsResetEvents(
        AppLayerParserGetEventsByTx(flow->proto, flow->alproto, transaction));
    return false;
}

void sw_artefacts_of_hole(Packet *packet, const SwFlowState *state)
{
    Flow *flow = packet->flow;

    if (state->cut || state->severed) {
        remove_alerts(packet, is_about_data);
        return;
    }
    remove_alerts(packet, is_parser_event);
    remove_alerts(packet, is_misparsed);
    sw_visit_transactions(flow, clear_events);
    AppLayerDecoderEventsResetEvents(packet->app_layer_events);
    if (flow->alparser)
        AppLayerDecoderEventsResetEvents(AppLayerParserGetDecoderEvents(flow->alparser));
}
