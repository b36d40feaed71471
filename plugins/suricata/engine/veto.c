/* SPDX-License-Identifier: GPL-2.0-only */
#include "suricata/engine/veto.h"

#include "suricata/engine/rule_kinds.h"
#include "suricata/engine/transactions.h"

static void prefilter_packet(DetectEngineThreadCtx *detect, Packet *packet, const void *real)
{
    PrefilterRuleStore *found = &detect->pmq;
    uint32_t kept = 0;

    Prefilter(detect, real, packet, STREAM_FLAGS_FOR_PACKET(packet), packet->sig_mask);
    for (uint32_t i = 0; i < found->rule_id_array_cnt; i++) {
        if (sw_rule_reads_flow(detect->de_ctx->sig_array[found->rule_id_array[i]]))
            found->rule_id_array[kept++] = found->rule_id_array[i];
    }
    found->rule_id_array_cnt = kept;
}

static void prefilter_transaction(DetectEngineThreadCtx *detect, const void *real, Packet *packet,
                                  Flow *flow, void *transaction, const uint64_t id,
                                  const AppLayerTxData *data, const uint8_t flags)
{
    const PrefilterEngine *engine = real;
    const bool to_client = flags & STREAM_TOCLIENT;
    PrefilterRuleStore *found = &detect->pmq;
    uint32_t kept = found->rule_id_array_cnt;

    engine->cb.PrefilterTx(detect, engine->pectx, packet, flow, transaction, id, data, flags);
    if (kept == found->rule_id_array_cnt || !sw_body_is_unfinished(flow, transaction, to_client))
        return;
    for (uint32_t i = kept; i < found->rule_id_array_cnt; i++) {
        if (!sw_rule_needs_whole_body(detect->de_ctx->sig_array[found->rule_id_array[i]],
                                      to_client))
            found->rule_id_array[kept++] = found->rule_id_array[i];
    }
    found->rule_id_array_cnt = kept;
}

static void wrap_transaction_engines(SwVeto *veto)
{
    PrefilterEngine *real = veto->real->tx_engines;

    for (size_t i = 0; real && i < SW_VETO_ENGINES; i++) {
        veto->for_transactions[i] = real[i];
        veto->for_transactions[i].cb.PrefilterTx = prefilter_transaction;
        veto->for_transactions[i].pectx = &real[i];
        if (real[i].is_last) {
            veto->stand_in.tx_engines = veto->for_transactions;
            return;
        }
    }
}

typedef struct {
    SwVeto *veto;
    Signature *const *rules;
    bool to_client;
} Walk;

static bool withhold_stored(Flow *flow, void *transaction, void *context)
{
    const Walk *walk = context;
    const AppLayerTxData *data = AppLayerParserGetTxData(flow->proto, flow->alproto, transaction);
    SwVeto *veto = walk->veto;

    if (!data->de_state || !sw_body_is_unfinished(flow, transaction, walk->to_client))
        return false;

    const DetectEngineStateDirection *state = &data->de_state->dir_state[walk->to_client];
    DeStateStore *store = state->head;
    for (SigIntId i = 0; i < state->cnt && veto->stored_count < SW_VETO_STORED; i++) {
        DeStateStoreItem *item = &store->store[i % DE_STATE_CHUNK_SIZE];

        if (!(item->flags & DE_STATE_FLAG_SIG_CANT_MATCH) &&
            sw_rule_needs_whole_body(walk->rules[item->sid], walk->to_client)) {
            item->flags |= DE_STATE_FLAG_SIG_CANT_MATCH;
            veto->stored[veto->stored_count++] = &item->flags;
        }
        if ((i + 1) % DE_STATE_CHUNK_SIZE == 0)
            store = store->next;
    }
    return false;
}

/* Here, and not at the start, since the stream engine has parsed the last data by now. */
static void prefilter(DetectEngineThreadCtx *detect, Packet *packet, const void *context)
{
    Walk walk = { (SwVeto *)context, detect->de_ctx->sig_array, PKT_IS_TOCLIENT(packet) };

    prefilter_packet(detect, packet, walk.veto->real);
    if (packet->flow->alproto != ALPROTO_HTTP1)
        return;
    wrap_transaction_engines(walk.veto);
    sw_visit_transactions(packet->flow, withhold_stored, &walk);
}

void sw_veto_begin(SwVeto *veto, Flow *flow, const Packet *packet)
{
    const bool to_client = PKT_IS_TOCLIENT(packet);
    const SigGroupHead **group = to_client ? &flow->sgh_toclient : &flow->sgh_toserver;

    veto->stored_count = 0;
    veto->real = flow->flags & (to_client ? FLOW_SGH_TOCLIENT : FLOW_SGH_TOSERVER) ? *group : NULL;
    if (!veto->real)
        return;
    veto->for_packet =
        (PrefilterEngine){ .is_last = true, .pectx = veto, .cb.Prefilter = prefilter };
    veto->stand_in = *veto->real;
    veto->stand_in.pkt_engines = &veto->for_packet;
    veto->stand_in.payload_engines = NULL;
    *group = &veto->stand_in;
}

void sw_veto_end(SwVeto *veto, Flow *flow)
{
    /* Protocol detection may have turned the flow round. */
    if (flow->sgh_toserver == &veto->stand_in)
        flow->sgh_toserver = veto->real;
    if (flow->sgh_toclient == &veto->stand_in)
        flow->sgh_toclient = veto->real;
    while (veto->stored_count > 0)
        *veto->stored[--veto->stored_count] &= ~DE_STATE_FLAG_SIG_CANT_MATCH;
}
