/* SPDX-License-Identifier: GPL-2.0-only */
#include "suricata/engine/annotate.h"

#include "core/base/clock.h"
#include "suricata/engine/dry_run.h"
#include "suricata/engine/plugin.h"
#include "suricata/engine/worker.h"

void sw_json_set_time(SCJsonBuilder *json, const char *key, SwTime time)
{
    char text[64];

    CreateIsoTimeString(sw_time_to_sc(time), text, sizeof(text));
    SCJbSetString(json, key, text);
}

/*
 * The callback is told nothing of the record, so this returns what follows a key in its text.
 * Quotes within strings are escaped, so no traffic can forge that.
 */
static const char *value_of(SCJsonBuilder *json, const char *key)
{
    const char *found = memmem(SCJbPtr(json), SCJbLen(json), key, strlen(key));

    return found ? found + strlen(key) : NULL;
}

static bool is_of_type(SCJsonBuilder *json, const char *quoted)
{
    const char *type = value_of(json, "\"event_type\":");

    return type && strncmp(type, quoted, strlen(quoted)) == 0;
}

static void describe_loss(SCJsonBuilder *json, const SwLoss *loss, SwAmount amount)
{
    SCJbSetUint(json, "packets", amount.packets);
    SCJbSetUint(json, "bytes", amount.bytes);
    SCJbSetUint(json, "payload_bytes", loss->payload);
    SCJbSetUint(json, "offset", loss->offset);
    SCJbSetString(json, "reason", sw_reason_name(loss->reason));
}

/* A flow has a second netflow record only if the engine saw a packet from the server. */
static SwAmount loss_in_netflow(const Flow *flow, SwFlowState *state)
{
    const bool reverse = state->netflow_reverse;

    if (flow->tosrcpktcnt == 0)
        return sw_loss_amount(&state->loss);
    state->netflow_reverse = !reverse;
    return state->loss.sent[sw_client_side(flow) ^ reverse];
}

static void annotate_flow(SCJsonBuilder *json, const Flow *flow, SwFlowState *state)
{
    const SwAmount amount = is_of_type(json, "\"netflow\"") ? loss_in_netflow(flow, state)
                                                            : sw_loss_amount(&state->loss);

    SCJbOpenObject(json, "spillway");
    describe_loss(json, &state->loss, amount);
    if (sw_plugin.config.dry_run)
        SCJbSetBool(json, "dry_run", true);
    SCJbClose(json);
}

static bool is_promoted(const SwPacketAdvice *advice)
{
    return advice && (advice->flags & SW_ADVICE_PROMOTED);
}

static void annotate_dry_run(SCJsonBuilder *json, const Packet *packet,
                             const SwPacketAdvice *advice)
{
    const char *sid = is_of_type(json, "\"alert\"") ? value_of(json, "\"signature_id\":") : NULL;

    if (!sid)
        return;

    const bool missed = sw_dry_run_would_miss(packet, (uint32_t)strtoul(sid, NULL, 10), advice);
    SCJbOpenObject(json, "spillway");
    SCJbSetBool(json, "would_miss", missed);
    SCJbSetBool(json, "would_be_late", advice && (advice->flags & SW_ADVICE_WOULD_BE_LATE));
    if (is_promoted(advice))
        SCJbSetBool(json, "promoted", true);
    SCJbClose(json);
}

static void describe_delay(SCJsonBuilder *json, const SwPacketAdvice *advice, const Packet *packet)
{
    const SwTime sent = sw_time_from_sc(packet->ts);
    const SwTime now = sw_plugin.simulated ? sent + advice->waited_ms * SW_MS : sw_clock_wall();
    const SwTime age_ms = sw_plugin.offline ? 0 : (now - sent) / SW_MS;

    sw_json_set_time(json, "inspected_at", now);
    SCJbSetUint(json, "delay_ms", (uint64_t)SW_MAX(age_ms, advice->waited_ms));
    if (advice->flags & SW_ADVICE_QUARANTINED)
        SCJbSetBool(json, "quarantined", true);
}

/* An alert may hold its flow's counts, which lack what has been lost so far. */
static void annotate_packet(SCJsonBuilder *json, const Packet *packet, const SwPacketAdvice *advice,
                            const SwLoss *loss)
{
    const bool waited = advice && (advice->flags & SW_ADVICE_WAITED);
    const bool counts = loss && value_of(json, "\"pkts_toserver\":");

    if (!waited && !counts && !is_promoted(advice))
        return;
    SCJbOpenObject(json, "spillway");
    if (waited)
        describe_delay(json, advice, packet);
    if (is_promoted(advice))
        SCJbSetBool(json, "promoted", true);
    if (counts)
        describe_loss(json, loss, sw_loss_amount(loss));
    SCJbClose(json);
}

static void annotate(ThreadVars *tv, const Packet *packet, Flow *flow, SCJsonBuilder *json,
                     void *unused)
{
    const SwPacketAdvice *advice = sw_worker_advice(packet);
    SwFlowState *state = flow ? sw_flow_state(flow) : NULL;
    const SwLoss *loss = state && state->loss.any ? &state->loss : NULL;

    (void)tv;
    (void)unused;
    if (packet && sw_plugin.config.dry_run)
        annotate_dry_run(json, packet, advice);
    else if (packet)
        annotate_packet(json, packet, advice, loss);
    else if (loss)
        annotate_flow(json, flow, state);
}

void sw_annotate_register(void)
{
    if (!SCEveRegisterCallback(annotate, NULL))
        FatalError("cannot register with the EVE log");
}
