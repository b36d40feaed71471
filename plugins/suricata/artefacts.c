/* SPDX-License-Identifier: GPL-2.0-only */
#include "suricata/artefacts.h"

#include "suricata/transactions.h"

typedef bool AlertTest(const PacketAlert *alert);

static bool is_about_data(const PacketAlert *alert)
{
    return alert->flags & (PACKET_ALERT_FLAG_STATE_MATCH | PACKET_ALERT_FLAG_STREAM_MATCH |
                           PACKET_ALERT_FLAG_FRAME);
}

static bool is_about_packet(const PacketAlert *alert)
{
    return !is_about_data(alert);
}

static bool is_parser_event(const PacketAlert *alert)
{
    const int events = DetectBufferTypeGetByName("app-layer-events");

    for (const DetectEngineAppInspectionEngine *engine = alert->s ? alert->s->app_inspect : NULL;
         engine; engine = engine->next) {
        if (engine->sm_list == events)
            return true;
    }
    return false;
}

static void remove_alerts(Packet *packet, AlertTest *is_artefact)
{
    PacketAlert *alerts = packet->alerts.alerts;
    uint16_t kept = 0;

    for (uint16_t i = 0; i < packet->alerts.cnt; i++) {
        const PacketAlert alert = alerts[i];

        if (is_artefact(&alert)) {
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
    sw_visit_transactions(flow, clear_events);
    AppLayerDecoderEventsResetEvents(packet->app_layer_events);
    if (flow->alparser)
        AppLayerDecoderEventsResetEvents(AppLayerParserGetDecoderEvents(flow->alparser));
}
