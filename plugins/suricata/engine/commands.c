/* SPDX-License-Identifier: GPL-2.0-only */
#include "suricata/engine/plugin.h"

#include "core/base/clock.h"
#include "suricata/engine/commands.h"
#include "suricata/engine/counters.h"

static json_t *describe_flow(const SwTopFlow *flow)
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
                     SCProtoNameValid(tuple->protocol) ? known_proto[tuple->protocol] : "IP",
                     "bytes_per_second", (json_int_t)flow->rate);
}

static json_t *list_heaviest(void)
{
    const SwTopList heaviest = sw_board_read(&sw_plugin.runtime.board).heaviest;
    json_t *list = json_array();

    for (size_t i = 0; i < SW_TOP_FLOWS && heaviest.list[i].rate > 0; i++)
        json_array_append_new(list, describe_flow(&heaviest.list[i]));
    return list;
}

static const char *outbox_problem(void)
{
    if (!sw_config_uses_outbox(&sw_plugin.config))
        return NULL;
    if (!sw_plugin.runtime.shared.outbox)
        return "outbox.directory is unusable; see suricata.log";

    const SwOutboxStats outbox = sw_outbox_stats(sw_plugin.runtime.shared.outbox);
    if (outbox.failing)
        return "the outbox's disk is full or failing";
    return outbox.has_helpers ? NULL
                              : "no helper is at work; see the log of `spillway ship`, or start it";
}

static json_t *list_problems(void)
{
    SwDisk *const thread = sw_plugin.runtime.shared.disk;
    const SwDiskStats disk = thread ? sw_disk_stats(thread) : (SwDiskStats){ 0 };
    const SwArchive *archive = sw_plugin.runtime.shared.archive;
    const char *outbox = outbox_problem();
    json_t *list = json_array();

    if (sw_plugin.unknown_keys)
        json_array_append_new(list, json_string("a setting is unknown; see suricata.log"));
    for (SwCaptureLimit limit = 0; limit < SW_LIMITS; limit++) {
        if (sw_plugin.limits[limit])
            json_array_append_new(list, json_string(sw_plugin.limits[limit]));
    }
    if (sw_config_uses_disk(&sw_plugin.config) && !sw_plugin.runtime.shared.disk)
        json_array_append_new(list, json_string("spool.directory is unusable; see suricata.log"));
    if (disk.stuck)
        json_array_append_new(list, json_string("the spool's disk does not answer"));
    else if (disk.failing)
        json_array_append_new(list, json_string("the spool's disk is full or failing"));
    if (disk.leftovers.files > 0)
        json_array_append_new(
            list, json_string("an earlier run left packets uninspected; run `spillway replay`"));
    if (sw_plugin.config.archive.directory && !archive)
        json_array_append_new(list, json_string("archive.directory is unusable; see suricata.log"));
    if (archive && sw_archive_stats(archive).failing)
        json_array_append_new(list, json_string("the archive's disk is full or failing"));
    if (outbox)
        json_array_append_new(list, json_string(outbox));
    return list;
}

static TmEcode answer_status(json_t *arguments, json_t *answer, void *unused)
{
    json_t *status =
        json_pack("{s:s, s:s, s:s, s:b, s:b, s:o, s:o}", "version", SPILLWAY_VERSION, "front_end",
                  sw_plugin.front_end, "mode", sw_mode_names[sw_plugin.config.mode], "is_dry_run",
                  sw_plugin.config.dry_run, "passing", (int)sw_plugin.runtime.shared.commands.pass,
                  "problems", list_problems(), "heaviest_flows", list_heaviest());

    (void)arguments;
    (void)unused;
    sw_counters_add_to(status);
    json_object_set_new(answer, "message", status);
    return TM_ECODE_OK;
}

static TmEcode answer_series(json_t *arguments, json_t *answer, void *unused)
{
    SwSeries series;
    const SwTime end = sw_watch_copy_series(&sw_plugin.runtime.watch, &series);
    json_t *message = json_pack("{s:I}", "end", (json_int_t)(end / SW_SECOND));

    (void)arguments;
    (void)unused;
    for (SwSeriesKind kind = 0; kind < SW_SERIES_KINDS; kind++) {
        json_t *values = json_array();

        for (unsigned ago = sw_series_length(&series); ago-- > 0;)
            json_array_append_new(values,
                                  json_integer((json_int_t)sw_series_at(&series, ago)->of[kind]));
        json_object_set_new(message, sw_series_name(kind), values);
    }
    json_object_set_new(answer, "message", message);
    return TM_ECODE_OK;
}

static TmEcode confirm(json_t *answer, const char *message)
{
    SCLogNotice("by command, %s", message);
    json_object_set_new(answer, "message", json_string(message));
    return TM_ECODE_OK;
}

static TmEcode pass(json_t *arguments, json_t *answer, void *unused)
{
    (void)arguments;
    (void)unused;
    sw_plugin.runtime.shared.commands.pass = true;
    return confirm(answer, "passing every packet to the engine");
}

static TmEcode resume(json_t *arguments, json_t *answer, void *unused)
{
    (void)arguments;
    (void)unused;
    sw_plugin.runtime.shared.commands.pass = false;
    return confirm(answer, "shedding and deferring as configured");
}

static TmEcode drop_backlog(json_t *arguments, json_t *answer, void *unused)
{
    char message[64];

    (void)arguments;
    (void)unused;
    (void)snprintf(message, sizeof(message), "discarding a backlog of %" PRIu64 " packets",
                   sw_board_read(&sw_plugin.runtime.board).counts.backlog.packets);
    sw_plugin.runtime.shared.commands.drop_until = sw_clock_steady();
    return confirm(answer, message);
}

/* From SIGTERM on, Suricata's command thread spins, which would halve the speed of the drain. */
static TmEcode pause_while_stopping(void *unused)
{
    (void)unused;
    if (suricata_ctl_flags != 0)
        sw_clock_sleep(20 * SW_MS);
    return TM_ECODE_OK;
}

void sw_commands_register(void)
{
    if (!DetectEngineEnabled() || !ConfUnixSocketIsEnable())
        return;
    UnixManagerRegisterBackgroundTask(pause_while_stopping, NULL);
    UnixManagerRegisterCommand("spillway-status", answer_status, NULL, 0);
    UnixManagerRegisterCommand("spillway-series", answer_series, NULL, 0);
    UnixManagerRegisterCommand("spillway-pass", pass, NULL, 0);
    UnixManagerRegisterCommand("spillway-resume", resume, NULL, 0);
    UnixManagerRegisterCommand("spillway-drop-backlog", drop_backlog, NULL, 0);
}
