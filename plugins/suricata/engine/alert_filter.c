/* SPDX-License-Identifier: GPL-2.0-only */
#include "suricata/engine/alert_filter.h"

#include "suricata/engine/plugin.h"
#include "suricata/engine/rule_kinds.h"
#include "suricata/engine/transactions.h"

typedef bool AlertTest(Packet *packet, const PacketAlert *alert);

static bool is_about_data(Packet *packet, const PacketAlert *alert)
{
    (void)packet;
    return alert->flags & (PACKET_ALERT_FLAG_STATE_MATCH | PACKET_ALERT_FLAG_STREAM_MATCH |
                           PACKET_ALERT_FLAG_FRAME);
}

static bool escaped_veto(Packet *packet, const PacketAlert *alert)
{
    const Flow *flow = packet->flow;
    const bool to_client = PKT_IS_TOCLIENT(packet);

    if (!alert->s || !sw_rule_reads_flow(alert->s))
        return true;
    return flow->alproto == ALPROTO_HTTP1 && (alert->flags & PACKET_ALERT_FLAG_TX) &&
           sw_rule_needs_whole_body(alert->s, to_client) &&
           sw_body_is_unfinished(
               flow, AppLayerParserGetTx(flow->proto, flow->alproto, flow->alstate, alert->tx_id),
               to_client);
}

static bool is_parser_event(Packet *packet, const PacketAlert *alert)
{
    (void)packet;
    return alert->s && sw_rule_reads_parser_events(alert->s);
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
    if (kept < packet->alerts.cnt)
        sw_plugin.alerts_removed += packet->alerts.cnt - kept;
    packet->alerts.cnt = kept;
    if (kept == 0 && (packet->flags & PKT_FIRST_ALERTS)) {
        packet->flags &= ~PKT_FIRST_ALERTS;
        packet->flow->flags &= ~FLOW_HAS_ALERTS;
    }
}

void sw_filter_alerts_of_flush(Packet *packet)
{
    remove_alerts(packet, escaped_veto);
}

static bool clear_events(Flow *flow, void *transaction, void *unused)
{
    (void)unused;
    AppLayerDecoderEventsResetEvents(
        AppLayerParserGetEventsByTx(flow->proto, flow->alproto, transaction));
    return false;
}

void sw_filter_alerts_of_hole(Packet *packet, const SwFlowState *state)
{
    Flow *flow = packet->flow;

    if (state->in_hole || state->severed || (state->cut & STREAM_FLAGS_FOR_PACKET(packet)))
        remove_alerts(packet, is_about_data);
    if (state->in_hole || state->severed)
        return;
    remove_alerts(packet, is_parser_event);
    remove_alerts(packet, is_misparsed);
    sw_visit_transactions(flow, clear_events, NULL);
    AppLayerDecoderEventsResetEvents(packet->app_layer_events);
    if (flow->alparser)
        AppLayerDecoderEventsResetEvents(AppLayerParserGetDecoderEvents(flow->alparser));
}
