/* SPDX-License-Identifier: GPL-2.0-only */
#include "suricata/engine/plugin.h"

#include "core/base/clock.h"
#include "status/answers.h"
#include "suricata/engine/commands.h"
#include "suricata/engine/counters.h"

static void add_problems(json_t *list)
{
    if (sw_plugin.unknown_keys)
        json_array_append_new(list, json_string("a setting is unknown; see suricata.log"));
    for (SwCaptureLimit limit = 0; limit < SW_LIMITS; limit++) {
        if (sw_plugin.limits[limit])
            json_array_append_new(list, json_string(sw_plugin.limits[limit]));
    }
}

static const char *name_protocol(uint8_t protocol)
{
    return SCProtoNameValid(protocol) ? known_proto[protocol] : NULL;
}

static TmEcode answer_command(json_t *arguments, json_t *answer, void *command)
{
    const SwSensor sensor = { &sw_plugin.runtime, sw_plugin.front_end, "suricata.log",
                              sw_counters_read,   add_problems,        name_protocol };

    (void)arguments;
    json_object_set_new(answer, "message", ((const SwCommand *)command)->answer(&sensor));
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
}
