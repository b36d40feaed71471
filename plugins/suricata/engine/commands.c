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

static json_t *list_problems(void)
{
    SwDisk *const thread = sw_plugin.runtime.shared.disk;
    const SwDiskStats disk = thread ? sw_disk_stats(thread) : (SwDiskStats){ 0 };
    json_t *list = json_array();

    if (sw_plugin.unknown_keys)
        json_array_append_new(list, json_string("a setting is unknown; see suricata.log"));
    if (sw_config_uses_disk(&sw_plugin.config) && !sw_plugin.runtime.shared.disk)
        json_array_append_new(list, json_string("spool.directory is unusable; see suricata.log"));
    if (disk.stuck)
        json_array_append_new(list, json_string("the spool's disk does not answer"));
    else if (disk.failing)
        json_array_append_new(list, json_string("the spool's disk is full or failing"));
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
    UnixManagerRegisterCommand("spillway-pass", pass, NULL, 0);
    UnixManagerRegisterCommand("spillway-resume", resume, NULL, 0);
    UnixManagerRegisterCommand("spillway-drop-backlog", drop_backlog, NULL, 0);
}
