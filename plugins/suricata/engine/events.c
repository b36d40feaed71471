/* SPDX-License-Identifier: GPL-2.0-only */
#include "suricata/engine/events.h"

#include "suricata/engine/annotate.h"
#include "suricata/engine/plugin.h"

static OutputJsonCtx *eve_logs[SW_MAX_EVE_LOGS];

/* To Suricata this is a packet logger that never logs: that is how a module learns of the logs. */
static OutputInitResult note_log(SCConfNode *settings, OutputCtx *parent)
{
    size_t i = 0;

    while (i < SW_MAX_EVE_LOGS - 1 && eve_logs[i])
        i++;
    eve_logs[i] = parent->data;
    return OutputJsonLogInitSub(settings, parent);
}

static bool never(ThreadVars *tv, void *unused, const Packet *packet)
{
    (void)tv;
    (void)unused;
    (void)packet;
    return false;
}

static int log_nothing(ThreadVars *tv, void *unused, const Packet *packet)
{
    return never(tv, unused, packet);
}

static void add_type(const SCConfNode *output)
{
    const SCConfNode *eve = SCConfNodeLookupChild(output, "eve-log");
    const SCConfNode *types = eve ? SCConfNodeLookupChild(eve, "types") : NULL;
    const SCConfNode *type;
    char key[128];

    if (!types)
        return;
    TAILQ_FOREACH (type, &types->head, next) {
        if (type->val && strcmp(type->val, "spillway") == 0)
            return;
    }
    (void)snprintf(key, sizeof(key), "outputs.%s.eve-log.types.spillway", output->name);
    SCConfSet(key, "spillway");
}

void sw_events_register(void)
{
    const SCConfNode *outputs = SCConfGetNode("outputs");
    OutputPacketLoggerFunctions functions = {
        .LogFunc = log_nothing,
        .ConditionFunc = never,
        .ThreadInitFunc = sw_no_thread_data,
    };

    OutputRegisterPacketSubModule(LOGGER_USER, "eve-log", "SpillwayLog", "eve-log.spillway",
                                  note_log, &functions);
    for (const SCConfNode *output = outputs ? TAILQ_FIRST(&outputs->head) : NULL; output;
         output = TAILQ_NEXT(output, next))
        add_type(output);
}

void sw_events_open(SwEventWriter *writer, ThreadVars *tv, const char *interface)
{
    *writer = (SwEventWriter){ .tv = tv, .interface = interface };
    for (size_t i = 0; i < SW_MAX_EVE_LOGS && eve_logs[i]; i++)
        writer->logs[i] = CreateEveThreadCtx(tv, eve_logs[i]);
}

void sw_events_close(SwEventWriter *writer)
{
    for (size_t i = 0; i < SW_MAX_EVE_LOGS; i++) {
        FreeEveThreadCtx(writer->logs[i]);
        writer->logs[i] = NULL;
    }
}

static SCJsonBuilder *begin_event(SwTime timestamp)
{
    SCJsonBuilder *json = SCJbNewObject();

    sw_json_set_time(json, "timestamp", timestamp);
    SCJbSetString(json, "event_type", "spillway");
    return json;
}

static void write_event(SwEventWriter *writer, SCJsonBuilder *json)
{
    for (size_t i = 0; i < SW_MAX_EVE_LOGS; i++) {
        if (!writer->logs[i])
            continue;
        SCJsonBuilder *copy = SCJbClone(json); /* writing adds to it and closes it */
        OutputJsonBuilderBuffer(writer->tv, NULL, NULL, copy, writer->logs[i]);
        SCJbFree(copy);
    }
    SCJbFree(json);
}

static void set_amount(SCJsonBuilder *json, const char *key, SwAmount amount, SwAmount less)
{
    SCJbOpenObject(json, key);
    SCJbSetUint(json, "packets", amount.packets - less.packets);
    SCJbSetUint(json, "bytes", amount.bytes - less.bytes);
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

void sw_events_episode(SwEventWriter *writer, const SwEpisode *episode, SwEpisodeNews news)
{
    SCJsonBuilder *json = begin_event(episode->end);

    SCJbOpenObject(json, "spillway");
    SCJbSetString(json, "event", news == SW_EPISODE_STARTED ? "overload_start" : "overload_end");
    SCJbSetUint(json, "episode", episode->number);
    SCJbSetString(json, "mode", sw_mode_names[sw_plugin.config.mode]);
    if (sw_plugin.config.dry_run)
        SCJbSetBool(json, "dry_run", true);
    if (news == SW_EPISODE_STARTED) {
        SCJbSetUint(json, "delay_ms", (uint64_t)(episode->latest.gauges.delay / SW_MS));
        set_amount(json, "backlog", episode->latest.counts.backlog, (SwAmount){ 0 });
    } else {
        describe_outcome(json, episode);
    }
    SCJbClose(json);
    write_event(writer, json);
}

static void set_endpoint(SCJsonBuilder *json, const char *address_key, const char *port_key,
                         const SwTuple *tuple, unsigned side)
{
    char address[INET6_ADDRSTRLEN];

    PrintInet(tuple->ip_version == 6 ? AF_INET6 : AF_INET, tuple->address[side], address,
              sizeof(address));
    SCJbSetString(json, address_key, address);
    if (sw_tuple_has_ports(tuple))
        SCJbSetUint(json, port_key, tuple->port[side]);
}

static void set_protocol(SCJsonBuilder *json, uint8_t protocol)
{
    char number[4];

    (void)snprintf(number, sizeof(number), "%u", protocol);
    SCJbSetString(json, "proto", SCProtoNameValid(protocol) ? known_proto[protocol] : number);
}

void sw_events_flow(SwEventWriter *writer, const SwFlowEvent *event)
{
    SCJsonBuilder *json = begin_event(event->start);

    if (writer->interface[0] != '\0')
        SCJbSetString(json, "in_iface", writer->interface);
    set_endpoint(json, "src_ip", "src_port", &event->tuple, event->client);
    set_endpoint(json, "dest_ip", "dest_port", &event->tuple, !event->client);
    set_protocol(json, event->tuple.protocol);

    SCJbOpenObject(json, "spillway");
    if (event->kind == SW_EVENT_REFUSED) {
        SCJbSetString(json, "event", "flow_discarded");
        SCJbSetString(json, "reason", sw_reason_name(event->reason));
        sw_json_set_time(json, "start", event->start);
        sw_json_set_time(json, "end", event->end);
        SCJbSetUint(json, "packets", event->amount.packets);
        SCJbSetUint(json, "bytes", event->amount.bytes);
    } else {
        SCJbSetString(json, "event", "flow_quarantined");
        SCJbSetString(json, "reason",
                      event->kind == SW_EVENT_COSTLY_FLOW ? "costly_packet" : "costly_source");
    }
    if (sw_plugin.config.dry_run)
        SCJbSetBool(json, "dry_run", true);
    SCJbSetUint(json, "suppressed", event->suppressed);
    SCJbClose(json);
    write_event(writer, json);
}
