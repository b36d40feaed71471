/* SPDX-License-Identifier: GPL-2.0-only */
#include "suricata/engine/event_fields.h"

#include "suricata/engine/annotate.h"
#include "suricata/engine/plugin.h"

static void set_counts(SCJsonBuilder *json, SwAmount amount)
{
    SCJbSetUint(json, "packets", amount.packets);
    SCJbSetUint(json, "bytes", amount.bytes);
}

static void set_amount(SCJsonBuilder *json, const char *key, SwAmount amount, SwAmount less)
{
    sw_amount_take(&amount, less.packets, less.bytes);
    SCJbOpenObject(json, key);
    set_counts(json, amount);
    SCJbClose(json);
}

static void set_address(SCJsonBuilder *json, const char *key, const uint8_t *address,
                        unsigned ip_version)
{
    char text[INET6_ADDRSTRLEN];

    PrintInet(ip_version == 6 ? AF_INET6 : AF_INET, address, text, sizeof(text));
    SCJbSetString(json, key, text);
}

static void set_protocol(SCJsonBuilder *json, uint8_t protocol)
{
    char number[4];

    (void)snprintf(number, sizeof(number), "%u", protocol);
    SCJbSetString(json, "proto", SCProtoNameValid(protocol) ? known_proto[protocol] : number);
}

static void set_causes(SCJsonBuilder *json, const char *key, const SwTopCauses *top,
                       SwCauseKind kind)
{
    SCJbOpenArray(json, key);
    for (const SwCause *cause = top->lists[kind]; cause < top->lists[kind] + top->counts[kind];
         cause++) {
        SCJbStartObject(json);
        if (kind == SW_CAUSE_HOST)
            set_address(json, "ip", cause->name.address, cause->name.ip_version);
        else
            set_protocol(json, cause->name.protocol);
        if (cause->name.port != 0)
            SCJbSetUint(json, "port", cause->name.port);
        set_counts(json,
                   (SwAmount){ cause->measures[SW_BY_PACKETS], cause->measures[SW_BY_BYTES] });
        SCJbSetUint(json, "engine_time_us", cause->measures[SW_BY_ENGINE_NS] / 1000);
        SCJbClose(json);
    }
    SCJbClose(json);
}

static void describe_outcome(SCJsonBuilder *json, const SwEpisode *episode)
{
    const SwCounts *before = &episode->before.counts;
    const SwCounts *after = &episode->latest.counts;
    const bool dry = sw_plugin.config.dry_run;

    sw_json_set_time(json, "start", episode->start);
    SCJbSetUint(json, "duration_ms", (uint64_t)(SW_MAX(episode->end - episode->start, 0) / SW_MS));
    SCJbSetUint(json, "peak_step", episode->peak_step);
    SCJbSetUint(json, "peak_delay_ms", (uint64_t)(episode->peak_delay / SW_MS));
    set_amount(json, "peak_backlog", episode->peak_backlog, (SwAmount){ 0 });
    set_amount(json, "deferred", dry ? after->would_defer : after->deferred,
               dry ? before->would_defer : before->deferred);
    set_amount(json, "discarded", dry ? after->would_discard : after->discarded,
               dry ? before->would_discard : before->discarded);
    set_amount(json, "lost", after->lost, before->lost);
    SCJbOpenObject(json, "reasons");
    for (SwReason reason = 0; reason < SW_REASONS; reason++) {
        const uint64_t packets = after->discarded_for[reason] - before->discarded_for[reason];

        if (packets > 0)
            SCJbSetUint(json, sw_reason_name(reason), packets);
    }
    SCJbClose(json);
}

static void describe_episode(SCJsonBuilder *json, const SwEpisode *episode, bool started)
{
    SCJbSetString(json, "event", started ? "overload_start" : "overload_end");
    SCJbSetUint(json, "episode", episode->number);
    SCJbSetString(json, "mode", sw_mode_names[sw_live_config()->mode]);
    if (sw_plugin.config.dry_run)
        SCJbSetBool(json, "dry_run", true);
    if (started)
        SCJbSetUint(json, "delay_ms", (uint64_t)(episode->latest.gauges.delay / SW_MS));
    else
        describe_outcome(json, episode);
    set_amount(json, "backlog", episode->latest.counts.backlog, (SwAmount){ 0 });
}

static void set_rates(SCJsonBuilder *json, const char *key, const SwRates *rates)
{
    SCJbOpenObject(json, key);
    for (SwSeriesKind kind = 0; kind < SW_SERIES_KINDS; kind++)
        SCJbSetUint(json, sw_series_name(kind), rates->of[kind]);
    SCJbClose(json);
}

static void describe_change(SCJsonBuilder *json, const SwChange *change, SwTime time)
{
    SCJbSetString(json, "event", "traffic_change");
    SCJbSetString(json, "change", change->rise ? "rise" : "fall");
    sw_json_set_time(json, "start", time - change->seconds * SW_SECOND);
    SCJbOpenArray(json, "changed");
    for (SwSeriesKind kind = 0; kind < SW_SERIES_KINDS; kind++) {
        if (change->kinds >> kind & 1)
            SCJbAppendString(json, sw_series_name(kind));
    }
    SCJbClose(json);
    set_rates(json, "before", &change->before);
    set_rates(json, "after", &change->after);
}

static void describe_deletion(SCJsonBuilder *json, const SwDeletion *deletion)
{
    SCJbSetString(json, "event", "leftovers_deleted");
    SCJbSetString(json, "run", deletion->run);
    set_counts(json, deletion->saved.amount);
    if (deletion->saved.amount.packets == 0)
        return;
    sw_json_set_time(json, "start", deletion->saved.earliest);
    sw_json_set_time(json, "end", deletion->saved.latest);
}

void sw_describe_news(SCJsonBuilder *json, const SwNews *news)
{
    SCJbOpenObject(json, "spillway");
    if (news->kind == SW_NEWS_DELETION)
        describe_deletion(json, &news->deletion);
    else if (news->kind == SW_NEWS_TRAFFIC_CHANGE)
        describe_change(json, &news->change, news->time);
    else
        describe_episode(json, &news->episode, news->kind == SW_NEWS_OVERLOAD_START);
    if (news->kind == SW_NEWS_TRAFFIC_CHANGE || news->kind == SW_NEWS_OVERLOAD_END) {
        set_causes(json, "top_hosts", &news->top, SW_CAUSE_HOST);
        set_causes(json, "top_ports", &news->top, SW_CAUSE_PORT);
    }
    SCJbClose(json);
}

static void describe_gap(SCJsonBuilder *json, const SwGap *gap)
{
    static const uint8_t unknown[16];
    static const char *const keys[] = { "src_ip", "dest_ip" };

    SCJbStartObject(json);
    for (unsigned host = 0; host < 2 && gap->hosts.ip_version != 0; host++) {
        if (memcmp(gap->hosts.address[host], unknown, sizeof(unknown)) != 0)
            set_address(json, keys[host], gap->hosts.address[host], gap->hosts.ip_version);
    }
    SCJbSetString(json, "reason", sw_reason_name(gap->reason));
    sw_json_set_time(json, "start", gap->start);
    sw_json_set_time(json, "end", gap->end);
    set_counts(json, gap->amount);
    if (gap->refused > 0)
        SCJbSetUint(json, "flows_refused", gap->refused);
    SCJbClose(json);
}

void sw_describe_gaps(SCJsonBuilder *json, const SwGapBatch *batch)
{
    char run[SW_RUN_NAME_SIZE];
    bool saved = false;

    SCJbOpenObject(json, "spillway");
    SCJbSetString(json, "event", "gaps");
    SCJbOpenArray(json, "gaps");
    for (uint32_t i = 0; i < batch->count; i++) {
        describe_gap(json, &batch->list[i]);
        saved |= batch->list[i].reason == SW_REASON_SAVED;
    }
    SCJbClose(json);
    if (saved) {
        sw_disk_name_run(sw_plugin.runtime.shared.disk, run);
        SCJbSetString(json, "run", run);
    }
    SCJbClose(json);
}

static void set_endpoint(SCJsonBuilder *json, const char *address_key, const char *port_key,
                         const SwTuple *tuple, unsigned side)
{
    set_address(json, address_key, tuple->address[side], tuple->ip_version);
    if (sw_tuple_has_ports(tuple))
        SCJbSetUint(json, port_key, tuple->port[side]);
}

void sw_describe_flow_event(SCJsonBuilder *json, const SwFlowEvent *event)
{
    set_endpoint(json, "src_ip", "src_port", &event->tuple, event->client);
    set_endpoint(json, "dest_ip", "dest_port", &event->tuple, !event->client);
    set_protocol(json, event->tuple.protocol);

    SCJbOpenObject(json, "spillway");
    if (event->kind == SW_EVENT_REFUSED) {
        SCJbSetString(json, "event", "flow_discarded");
        SCJbSetString(json, "reason", sw_reason_name(event->reason));
        sw_json_set_time(json, "start", event->start);
        sw_json_set_time(json, "end", event->end);
        set_counts(json, event->amount);
    } else {
        SCJbSetString(json, "event", "flow_quarantined");
        SCJbSetString(json, "reason",
                      event->kind == SW_EVENT_COSTLY_FLOW ? "costly_packet" : "costly_source");
    }
    if (sw_plugin.config.dry_run)
        SCJbSetBool(json, "dry_run", true);
    SCJbSetUint(json, "suppressed", event->suppressed);
    SCJbClose(json);
}
