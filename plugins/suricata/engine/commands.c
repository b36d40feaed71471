/* SPDX-License-Identifier: GPL-2.0-only */
#include "suricata/engine/plugin.h"

#include "core/base/clock.h"
#include "status/service.h"
#include "suricata/engine/commands.h"
#include "suricata/engine/counters.h"
#include "suricata/engine/reload.h"

#include <ifaddrs.h>

/* IFF_LOWER_UP, which the C library lacks. IFF_RUNNING follows it up to a second late. */
#define HAS_CARRIER   0x10000
#define SOCKET_FOLDER LOCAL_STATE_DIR "/run/suricata"
#define SOCKET_SUFFIX ".spillway"

static SwService *_Atomic service;

/* The devices of other methods need not be the kernel's. */
static json_t *list_interfaces_down(void)
{
    const SCRunMode mode = SCRunmodeGet();
    const bool known = mode == RUNMODE_AFP_DEV || mode == RUNMODE_AFXDP_DEV ||
                       mode == RUNMODE_PCAP_DEV || strcmp(sw_plugin.front_end, "capture") == 0;
    json_t *list = json_array();
    struct ifaddrs *interfaces;

    if (!known || getifaddrs(&interfaces) != 0)
        return list;
    for (int i = 0; i < LiveGetDeviceCount(); i++) {
        const char *name = LiveGetDeviceName(i);
        const struct ifaddrs *found = interfaces;

        while (found && strcmp(found->ifa_name, name) != 0)
            found = found->ifa_next;
        if (found ? !(found->ifa_flags & HAS_CARRIER) : mode != RUNMODE_PCAP_DEV)
            json_array_append_new(list, json_string(name));
    }
    freeifaddrs(interfaces);
    return list;
}

static void amend(json_t *status)
{
    json_t *problems = json_object_get(status, "problems");

    if (sw_plugin.unknown_keys)
        json_array_append_new(problems,
                              json_string("a setting is unknown; correct it (see suricata.log)"));
    if (sw_plugin.has_no_rules)
        json_array_append_new(
            problems, json_string("no rule is loaded; check rule-files (see suricata.log)"));
    for (SwCaptureLimit limit = 0; limit < SW_LIMITS; limit++) {
        if (sw_plugin.limits[limit])
            json_array_append_new(problems, json_string(sw_plugin.limits[limit]));
    }
    if (suricata_ctl_flags != 0)
        json_object_set_new(status, "state", json_string("stopping"));
    json_object_set_new(status, "interfaces_down", list_interfaces_down());
}

static const char *name_protocol(uint8_t protocol)
{
    return SCProtoNameValid(protocol) ? known_proto[protocol] : NULL;
}

static SwSensor sensor(void)
{
    return (
        SwSensor){ &sw_plugin.runtime, sw_plugin.front_end, "suricata.log", sw_counters_read, amend,
                   name_protocol };
}

static TmEcode answer_command(json_t *arguments, json_t *answer, void *command)
{
    const SwSensor own = sensor();

    (void)arguments;
    json_object_set_new(answer, "message", ((const SwCommand *)command)->answer(&own));
    return TM_ECODE_OK;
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
    for (const SwCommand *command = sw_commands; command->name; command++)
        UnixManagerRegisterCommand(command->name, answer_command, (void *)command, 0);
    /* Only here, where it cannot run beside a rule reload, which uses the same parser. */
    if (!sw_plugin.offline)
        UnixManagerRegisterCommand("spillway-reload", sw_reload_answer, NULL, 0);
}

void sw_commands_serve(void)
{
    static char path[PATH_MAX];
    const char *name = "suricata-command.socket";
    const SwSensor own = sensor();
    SwError error;

    if (!ConfUnixSocketIsEnable())
        return;
    SCConfGetNonNull("unix-command.filename", &name);
    if (name[0] != '/')
        mkdir(SOCKET_FOLDER, 0750); /* as Suricata will, once its rules are loaded */
    (void)snprintf(path, sizeof(path), "%s%s" SOCKET_SUFFIX,
                   name[0] == '/' ? "" : SOCKET_FOLDER "/", name);
    service = sw_service_start(&(SwServiceConfig){ .socket = path }, &own, &error);
    if (!service)
        SCLogWarning("%s", error.text);
}

void sw_commands_stop(void)
{
    SwService *running = atomic_exchange(&service, NULL);

    if (running)
        sw_service_stop(running);
}
