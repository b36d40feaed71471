/* SPDX-License-Identifier: GPL-2.0-only */
#include "suricata/engine/events.h"

#include "suricata/engine/annotate.h"
#include "suricata/engine/event_fields.h"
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

static void name_interface(SCJsonBuilder *json, const SwEventWriter *writer)
{
    if (writer->interface[0] != '\0')
        SCJbSetString(json, "in_iface", writer->interface);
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

void sw_events_news(SwEventWriter *writer, const SwNews *news)
{
    SCJsonBuilder *json = begin_event(news->time);

    sw_describe_news(json, news);
    write_event(writer, json);
}

void sw_events_gaps(SwEventWriter *writer, const SwGapBatch *batch)
{
    SwTime start = SW_NEVER;

    for (uint32_t i = 0; i < batch->count; i++)
        start = SW_MIN(start, batch->list[i].start);

    SCJsonBuilder *json = begin_event(start);
    name_interface(json, writer);
    sw_describe_gaps(json, batch);
    write_event(writer, json);
}

void sw_events_flow(SwEventWriter *writer, const SwFlowEvent *event)
{
    SCJsonBuilder *json = begin_event(event->start);

    name_interface(json, writer);
    sw_describe_flow_event(json, event);
    write_event(writer, json);
}
