/* SPDX-License-Identifier: GPL-2.0-only */
#include "status/events.h"

#include <arpa/inet.h>
#include <time.h>

static json_t *time_of(SwTime time)
{
    const time_t seconds = time / SW_SECOND;
    struct tm parts = { 0 };
    char text[32];

    gmtime_r(&seconds, &parts);
    (void)strftime(text, sizeof(text), "%Y-%m-%dT%H:%M:%S", &parts);
    return json_sprintf("%s.%06d+0000", text, (int)(time % SW_SECOND));
}

static json_t *amount_of(SwAmount amount, SwAmount less)
{
    sw_amount_take(&amount, less.packets, less.bytes);
    return json_pack("{s:I, s:I}", "packets", (json_int_t)amount.packets, "bytes",
                     (json_int_t)amount.bytes);
}

static json_t *span_of(SwAmount amount, SwTime start, SwTime end)
{
    json_t *span = amount_of(amount, (SwAmount){ 0 });

    json_object_set_new(span, "start", time_of(start));
    json_object_set_new(span, "end", time_of(end));
    return span;
}

static json_t *event_of(SwTime time, const char *name, json_t *fields)
{
    json_object_set_new(fields, "event", json_string(name));
    return json_pack("{s:o, s:s, s:o}", "timestamp", time_of(time), "event_type", "spillway",
                     "spillway", fields);
}

static json_t *describe_gap(const SwGap *gap)
{
    static const uint8_t unknown[16];
    json_t *fields = span_of(gap->amount, gap->start, gap->end);
    char text[INET6_ADDRSTRLEN];

    for (unsigned host = 0; host < 2 && gap->hosts.ip_version != 0; host++) {
        if (memcmp(gap->hosts.address[host], unknown, sizeof(unknown)) != 0 &&
            inet_ntop(gap->hosts.ip_version == 6 ? AF_INET6 : AF_INET, gap->hosts.address[host],
                      text, sizeof(text)))
            json_object_set_new(fields, host == 0 ? "src_ip" : "dest_ip", json_string(text));
    }
    json_object_set_new(fields, "reason", json_string(sw_reason_name(gap->reason)));
    if (gap->refused > 0)
        json_object_set_new(fields, "flows_refused", json_integer(gap->refused));
    return fields;
}

json_t *sw_event_of_gaps(const SwGapBatch *batch, SwDisk *disk)
{
    json_t *list = json_array();
    char run[SW_RUN_NAME_SIZE] = "";
    SwTime start = SW_NEVER;

    for (const SwGap *gap = batch->list; gap < batch->list + batch->count; gap++) {
        json_array_append_new(list, describe_gap(gap));
        start = SW_MIN(start, gap->start);
        if (gap->reason == SW_REASON_SAVED && run[0] == '\0')
            sw_disk_name_run(disk, run);
    }
    return event_of(start, "gaps",
                    json_pack("{s:o, s:s*}", "gaps", list, "run", run[0] ? run : NULL));
}

static json_t *describe_outcome(const SwEpisode *episode)
{
    const SwCounts *before = &episode->before.counts;
    const SwCounts *after = &episode->latest.counts;

    return json_pack("{s:I, s:o, s:I, s:i, s:I, s:o, s:o, s:o, s:o}", "episode",
                     (json_int_t)episode->number, "start", time_of(episode->start), "duration_ms",
                     (json_int_t)(SW_MAX(episode->end - episode->start, 0) / SW_MS), "peak_step",
                     (int)episode->peak_step, "peak_delay_ms",
                     (json_int_t)(episode->peak_delay / SW_MS), "peak_backlog",
                     amount_of(episode->peak_backlog, (SwAmount){ 0 }), "deferred",
                     amount_of(after->deferred, before->deferred), "discarded",
                     amount_of(after->discarded, before->discarded), "lost",
                     amount_of(after->lost, before->lost));
}

static json_t *describe_deletion(const SwDeletion *deletion)
{
    const SwSaved *saved = &deletion->saved;
    json_t *fields = saved->amount.packets > 0
                         ? span_of(saved->amount, saved->earliest, saved->latest)
                         : amount_of(saved->amount, (SwAmount){ 0 });

    json_object_set_new(fields, "run", json_string(deletion->run));
    return fields;
}

json_t *sw_event_of_news(const SwNews *news)
{
    switch (news->kind) {
    case SW_NEWS_OVERLOAD_START:
        return event_of(news->time, "overload_start",
                        json_pack("{s:I}", "episode", (json_int_t)news->episode.number));
    case SW_NEWS_OVERLOAD_END:
        return event_of(news->time, "overload_end", describe_outcome(&news->episode));
    case SW_NEWS_DELETION:
        return event_of(news->time, "leftovers_deleted", describe_deletion(&news->deletion));
    default:
        return NULL;
    }
}
