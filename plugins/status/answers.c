/* SPDX-License-Identifier: GPL-2.0-only */
#include "status/answers.h"

#include "core/base/clock.h"
#include "status/verdict.h"

#include <arpa/inet.h>
#include <inttypes.h>

static const char *name_of_protocol(const SwSensor *sensor, uint8_t protocol)
{
    const char *name = sensor->name_protocol ? sensor->name_protocol(protocol) : NULL;

    return name ? name : protocol == IPPROTO_TCP ? "TCP" : protocol == IPPROTO_UDP ? "UDP" : "IP";
}

static json_t *describe_flow(const SwSensor *sensor, const SwTopFlow *flow)
{
    const SwTuple *tuple = &flow->tuple;
    const unsigned from = flow->sender;
    const bool ports = sw_tuple_has_ports(tuple);
    char addresses[2][INET6_ADDRSTRLEN];

    for (int side = 0; side < 2; side++)
        inet_ntop(tuple->ip_version == 6 ? AF_INET6 : AF_INET, tuple->address[side],
                  addresses[side], sizeof(addresses[side]));
    return json_pack("{s:s, s:i, s:s, s:i, s:s, s:I}", "src_ip", addresses[from], "src_port",
                     ports ? tuple->port[from] : 0, "dest_ip", addresses[!from], "dest_port",
                     ports ? tuple->port[!from] : 0, "proto",
                     name_of_protocol(sensor, tuple->protocol), "bytes_per_second",
                     (json_int_t)flow->rate);
}

static json_t *list_heaviest(const SwSensor *sensor)
{
    const SwTopList heaviest = sw_board_read(&sensor->runtime->board).heaviest;
    json_t *list = json_array();

    for (size_t i = 0; i < SW_TOP_FLOWS && heaviest.list[i].rate > 0; i++)
        json_array_append_new(list, describe_flow(sensor, &heaviest.list[i]));
    return list;
}

static json_t *list_problems(const SwSensor *sensor, const SwReading *reading)
{
    const SwShared *shared = &sensor->runtime->shared;
    const SwConfig *config = shared->config;
    const struct {
        const char *text;
        bool holds;
        bool is_logged;
    } problems[] = {
        { "spool.directory is unusable; make it a folder that only this sensor writes",
          reading->disk.awaited, true },
        { "spool.directory was not opened in the earlier mode; restart to use it",
          sw_config_uses_disk(config) && !shared->disk, false },
        { "the spool's disk does not answer; check the disk or its mount", reading->disk.stuck,
          false },
        { "the spool's disk is full or failing; make room, or raise spool.max-size",
          reading->disk.failing && !reading->disk.stuck && !reading->disk.awaited, true },
        { "an earlier run left packets uninspected; run `spillway replay`",
          reading->disk.leftovers.files > 0, false },
        { "archive.directory is unusable; mend it and restart",
          config->archive.directory && !shared->archive, true },
        { "the archive's disk is full or failing; make room on it", reading->archive.failing,
          true },
        { "outbox.directory is unusable; mend it and restart",
          sw_config_uses_outbox(config) && !shared->outbox, true },
        { "the outbox's disk is full or failing; make room on it", reading->outbox.failing, true },
        { "no helper is at work; see the log of `spillway ship`, or start it",
          shared->outbox && !reading->outbox.has_helpers, false },
    };
    json_t *list = json_array();

    for (size_t i = 0; i < SW_COUNT(problems); i++) {
        if (problems[i].holds)
            json_array_append_new(list,
                                  problems[i].is_logged
                                      ? json_sprintf("%s (see %s)", problems[i].text, sensor->log)
                                      : json_string(problems[i].text));
    }
    return list;
}

/* "a.b" becomes { "a": { "b": value } }, as in EVE. */
static void set_nested(json_t *object, const char *name, uint64_t value)
{
    for (const char *dot; (dot = strchr(name, '.')); name = dot + 1) {
        const size_t length = (size_t)(dot - name);

        if (!json_object_getn(object, name, length))
            json_object_setn_new(object, name, length, json_object());
        object = json_object_getn(object, name, length);
    }
    json_object_set_new(object, name, json_integer((json_int_t)value));
}

static uint64_t shed_by(const SwCounts *counts)
{
    return counts->discarded_for[SW_REASON_OVERLOAD] + counts->discarded_for[SW_REASON_SPOOL_FULL] +
           counts->discarded_for[SW_REASON_MAX_DELAY];
}

static void add_history(json_t *status, const SwHistory *history, const SwReading *reading)
{
    const SwCounts *counts = &reading->counts;
    const SwCounts *before = &history->mark.counts;
    const SwEpisode *episode = &history->episode;
    const SwTime now = sw_clock_steady();

    if (history->started_at == 0)
        return;
    set_nested(status, "figures_age_us", (uint64_t)(now - SW_MIN(reading->gauges.taken_at, now)));
    set_nested(status, "silence_us", (uint64_t)(now - SW_MIN(history->packet_at, now)));
    set_nested(status, "recent.span_us", (uint64_t)(now - SW_MIN(history->mark.time, now)));
    set_nested(status, "recent.seen", counts->seen.packets - before->seen.packets);
    set_nested(status, "recent.capture_drops", counts->capture_drops - before->capture_drops);
    set_nested(status, "recent.shed", shed_by(counts) - shed_by(before));
    set_nested(status, "recent.lost", counts->lost.packets - before->lost.packets);
    set_nested(status, "recent.memcap_drops", reading->recent_memcap_drops);
    if (episode->number == 0)
        return;
    set_nested(status, "last_overload.start", (uint64_t)(episode->start / SW_SECOND));
    set_nested(status, "last_overload.duration_us",
               (uint64_t)SW_MAX(episode->end - episode->start, 0));
    set_nested(status, "last_overload.peak_delay_us", (uint64_t)episode->peak_delay);
    set_nested(status, "last_overload.peak_bytes", episode->peak_backlog.bytes);
    set_nested(status, "last_overload.discarded",
               episode->latest.counts.discarded.packets - episode->before.counts.discarded.packets);
}

static json_t *answer_status(const SwSensor *sensor)
{
    const SwShared *shared = &sensor->runtime->shared;
    const SwConfig *config = shared->config;
    /* First, so that its mark is no later than the reading. */
    const SwHistory history = sw_board_read_history(&sensor->runtime->board);
    const SwReading reading = sensor->read ? sensor->read() : sw_reading_of(sensor->runtime, false);
    json_t *status = json_pack(
        "{s:s, s:s, s:s, s:s, s:b, s:b, s:o, s:o, s:o*}", "version", SPILLWAY_VERSION, "front_end",
        sensor->front_end, "state", history.started_at > 0 ? "running" : "starting", "mode",
        sw_mode_names[config->mode], "is_dry_run", config->dry_run, "passing",
        (int)shared->commands.pass, "problems", list_problems(sensor, &reading), "heaviest_flows",
        list_heaviest(sensor), "verdict", config->dry_run ? sw_verdict(sensor->runtime) : NULL);

#define SET(id, name, field) set_nested(status, name, (uint64_t)(reading.field));
    SW_FOR_EACH_COUNTER(SET)
    set_nested(status, "spool.memory_size", config->spool_memory);
    set_nested(status, "spool.disk_size", shared->disk ? config->disk.max_size : 0);
    add_history(status, &history, &reading);
    if (sensor->amend)
        sensor->amend(status);
    return status;
}

static json_t *answer_series(const SwSensor *sensor)
{
    SwSeries series;
    const SwTime end = sw_watch_copy_series(&sensor->runtime->watch, &series);
    json_t *message = json_pack("{s:I}", "end", (json_int_t)(end / SW_SECOND));

    for (SwSeriesKind kind = 0; kind < SW_SERIES_KINDS; kind++) {
        json_t *values = json_array();

        for (unsigned ago = sw_series_length(&series); ago-- > 0;)
            json_array_append_new(values,
                                  json_integer((json_int_t)sw_series_at(&series, ago)->of[kind]));
        json_object_set_new(message, sw_series_name(kind), values);
    }
    return message;
}

static json_t *confirm(const SwSensor *sensor, json_t *message)
{
    sw_log(sensor->runtime->log, false, "by command, %s", json_string_value(message));
    return message;
}

static json_t *pass(const SwSensor *sensor)
{
    sensor->runtime->shared.commands.pass = true;
    return confirm(sensor, json_string("passing every packet to the engine"));
}

static json_t *resume(const SwSensor *sensor)
{
    sensor->runtime->shared.commands.pass = false;
    return confirm(sensor, json_string("shedding and deferring as configured"));
}

static json_t *drop_backlog(const SwSensor *sensor)
{
    const SwCounts counts = sw_board_read(&sensor->runtime->board).counts;

    sensor->runtime->shared.commands.drop_until = sw_clock_steady();
    return confirm(sensor, json_sprintf("discarding a backlog of %" PRIu64 " packets",
                                        counts.backlog.packets - counts.shipped.away.packets));
}

const SwCommand sw_commands[] = {
    { "spillway-status", answer_status },
    { "spillway-series", answer_series },
    { "spillway-pass", pass },
    { "spillway-resume", resume },
    { "spillway-drop-backlog", drop_backlog },
    { 0 },
};
