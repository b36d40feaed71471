/* SPDX-License-Identifier: GPL-2.0-only */
#include "suricata/annotate.h"

#include "core/clock.h"
#include "suricata/flow_state.h"
#include "suricata/plugin.h"
#include "suricata/worker.h"

void sw_json_set_time(SCJsonBuilder *json, const char *key, SwTime time)
{
    char text[64];

    CreateIsoTimeString(sw_time_to_sc(time), text, sizeof(text));
    SCJbSetString(json, key, text);
}

/* The callback is not told the type. Quotes within strings are escaped, so this cannot be forged.
 */
static bool is_alert(SCJsonBuilder *json)
{
    static const char key[] = "\"event_type\":\"";
    const char *text = (const char *)SCJbPtr(json);
    const char *type = memmem(text, SCJbLen(json), key, sizeof(key) - 1);

    return type && strncmp(type + sizeof(key) - 1, "alert\"", 6) == 0;
}

static void describe_losses(SCJsonBuilder *json, const SwLosses *losses)
{
    SCJbOpenObject(json, "spillway");
    SCJbSetUint(json, "packets", losses->packets);
    SCJbSetUint(json, "bytes", losses->bytes);
    SCJbSetUint(json, "payload_bytes", losses->payload);
    SCJbSetUint(json, "offset", losses->offset);
    SCJbSetString(json, "reason", sw_reason_name(losses->reason));
    if (sw_plugin.config.dry_run)
        SCJbSetBool(json, "dry_run", true);
    SCJbClose(json);
}

static void describe_rehearsal(SCJsonBuilder *json, const SwAdvice *advice,
                               const SwFlowState *state)
{
    /* Without advice, the alert was raised as the flow timed out. */
    const bool missed = advice ? advice->flags & SW_ADVICE_WOULD_MISS : state && state->would_miss;

    SCJbOpenObject(json, "spillway");
    SCJbSetBool(json, "would_miss", missed);
    SCJbSetBool(json, "would_be_late", advice && (advice->flags & SW_ADVICE_WOULD_BE_LATE));
    SCJbClose(json);
}

static void describe_delay(SCJsonBuilder *json, const SwAdvice *advice, const Packet *packet)
{
    const SwTime now = sw_clock_wall();
    const SwTime age_ms = sw_plugin.offline ? 0 : (now - sw_time_from_sc(packet->ts)) / SW_MS;

    SCJbOpenObject(json, "spillway");
    sw_json_set_time(json, "inspected_at", now);
    SCJbSetUint(json, "delay_ms", (uint64_t)SW_MAX(age_ms, advice->waited_ms));
    if (advice->flags & SW_ADVICE_QUARANTINED)
        SCJbSetBool(json, "quarantined", true);
    SCJbClose(json);
}

static void annotate(ThreadVars *tv, const Packet *packet, Flow *flow, SCJsonBuilder *json,
                     void *unused)
{
    const SwAdvice *advice = sw_worker_advice(packet);
    const SwFlowState *state = flow ? sw_flow_state(flow) : NULL;
    SwLosses losses;

    (void)tv;
    (void)unused;
    if (!packet) {
        if (state && sw_flow_state_losses(state, &losses))
            describe_losses(json, &losses);
    } else if (sw_plugin.config.dry_run) {
        if (is_alert(json))
            describe_rehearsal(json, advice, state);
    } else if (advice && (advice->flags & SW_ADVICE_WAITED)) {
        describe_delay(json, advice, packet);
    }
}

void sw_annotate_register(void)
{
    if (!SCEveRegisterCallback(annotate, NULL))
        FatalError("cannot register with the EVE log");
}
