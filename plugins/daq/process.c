/* SPDX-License-Identifier: GPL-2.0-only */
#include "daq/process.h"

#include "core/base/clock.h"
#include "daq/rule_files.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <syslog.h>
#include <unistd.h>

/* Snort forgets a UDP flow after 180 s, however long its packets have waited for it. */
#define MAX_DELAY      (150 * SW_SECOND)
#define DEFAULT_SOCKET "/var/run/spillway.socket"

const SwOption sw_daq_options[] = {
    SW_SERVICE_OPTIONS(offsetof(SwDaqSettings, service)),
    { "triage.rules", offsetof(SwDaqSettings, rules), .type.kind = SW_VALUE_TEXT },
    { 0 },
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static SwDaqProcess *running;

/* A Snort that is a daemon has no standard error. */
static void log_line(bool trouble, const char *message)
{
    (void)fprintf(stderr, "spillway: %s%s\n", trouble ? "warning: " : "", message);
    if (getsid(0) == getpid())
        syslog(LOG_DAEMON | (trouble ? LOG_WARNING : LOG_NOTICE), "spillway: %s", message);
}

static bool copy_pairs(SwPairs *copies, const SwPairs *pairs, SwError *error)
{
    for (unsigned i = 0; i < pairs->count; i++) {
        copies->list[i].key = strdup(pairs->list[i].key);
        copies->list[i].value = strdup(pairs->list[i].value);
        copies->count++;
        if (!copies->list[i].key || !copies->list[i].value)
            return sw_fail(error, "out of memory");
    }
    return true;
}

static bool configure(SwDaqProcess *process, const SwPairs *pairs, SwError *error)
{
    SwConfig *config = &process->config;

    *config = sw_config_defaults();
    config->max_delay = MAX_DELAY;
    process->settings.service.socket = process->offline ? NULL : DEFAULT_SOCKET;
    if (!copy_pairs(&process->pairs, pairs, error) ||
        !sw_pairs_apply(&process->pairs, config, sw_daq_options, &process->settings, error))
        return false;
    if (config->dry_run)
        return sw_fail(error, "dry-run: a DAQ module sees no alerts to mark");
    if (config->outbox.directory)
        return sw_fail(error, "outbox.directory: helpers run Suricata, so Snort has none");
    if (config->engine_rate != SW_NO_LIMIT)
        return sw_fail(error, "debug.engine-rate: works only in Suricata");
    config->costly.enabled &= sw_config_has(config, SW_PAGES) && !process->offline;
    config->triage.enabled &= !process->offline;
    /* Nothing of a file waits, and a running sensor may need the folder. */
    if (process->offline && config->forced_defer == SW_DEFER_NONE)
        config->disk.directory = NULL;
    return true;
}

bool sw_process_load_rules(SwDaqProcess *process, SwError *error)
{
    SwTriageShared *triage = process->runtime.shared.triage;
    SwRules rules = { 0 };
    SwError cause;

    if (!triage || !process->settings.rules)
        return true;
    if (!sw_rule_files_read(&rules, process->settings.rules, &cause)) {
        sw_rules_free(&rules);
        return sw_fail(error, "triage.rules: %s", cause.text);
    }
    while (!sw_compiler_submit(&triage->compiler, &rules, false))
        sw_clock_sleep(SW_MS);
    return true;
}

/* A sensor without its disks still detects. */
static void open_folders(SwRuntime *runtime)
{
    SwError error;

    sw_runtime_await_disk(runtime, "spool.directory");
    if (!sw_runtime_open_archive(runtime, &error))
        sw_log(log_line, true, "archive.directory: %s; nothing is archived", error.text);
}

static bool start(SwDaqProcess *process, SwError *error)
{
    SwRuntime *runtime = &process->runtime;
    const SwConfig *config = &process->config;
    const SwSensor sensor = { runtime, "daq", .log = "Snort's output" };

    if (!sw_runtime_init(runtime, config, log_line, error))
        return false;
    open_folders(runtime);
    if ((process->settings.rules && sw_config_uses_triage(config) &&
         !sw_runtime_start_triage(runtime, false, error)) ||
        !sw_process_load_rules(process, error) ||
        !(process->service = sw_service_start(&process->settings.service, &sensor, error)))
        return false;

    const bool has_disk = sw_runtime_has_disk(runtime);
    sw_log(log_line, false, "mode %s, %" PRIu64 " MiB of memory, %s%s%s",
           sw_mode_names[config->mode], config->spool_memory / SW_MB,
           has_disk ? "spooling to " : "no disk", has_disk ? config->disk.directory : "",
           sw_config_uses_triage(config) && !process->settings.rules
               ? "; no triage, since triage.rules names no files"
               : "");
    return true;
}

static void end(SwDaqProcess *process)
{
    if (process->service)
        sw_service_stop(process->service);
    if (!sw_runtime_stop(&process->runtime))
        return;
    for (uint32_t i = 0; i < process->retired_gates.count; i++)
        sw_gate_destroy(((SwGate **)process->retired_gates.items)[i]);
    sw_array_free(&process->retired_gates);
    sw_runtime_free(&process->runtime);
    sw_classes_free(&process->config.classes);
    for (unsigned i = 0; i < process->pairs.count; i++) {
        free((void *)process->pairs.list[i].key);
        free((void *)process->pairs.list[i].value);
    }
    free(process);
}

static SwDaqProcess *create(const SwPairs *pairs, bool offline, SwError *error)
{
    SwDaqProcess *process = aligned_alloc(_Alignof(SwDaqProcess), sizeof(*process));

    if (!process) {
        sw_fail(error, "out of memory");
        return NULL;
    }
    memset(process, 0, sizeof(*process));
    process->offline = offline;
    if (configure(process, pairs, error) && start(process, error))
        return process;
    end(process);
    return NULL;
}

SwDaqProcess *sw_process_join(const SwPairs *pairs, bool offline, SwError *error)
{
    pthread_mutex_lock(&lock);
    SwDaqProcess *process = running = running ? running : create(pairs, offline, error);
    if (process)
        process->users++;
    pthread_mutex_unlock(&lock);
    return process;
}

void sw_process_leave(SwDaqProcess *process, SwGate *gate)
{
    const SwShared *shared = &process->runtime.shared;

    pthread_mutex_lock(&lock);
    /* Snort makes an instance for each file that it reads, and their gates must not pile up. */
    if (gate && !shared->disk && (!shared->archive || process->offline))
        sw_gate_destroy(gate);
    else if (gate)
        sw_array_add(&process->retired_gates, &gate, sizeof(SwGate *), 1);
    if (--process->users == 0) {
        end(process);
        running = NULL;
    }
    pthread_mutex_unlock(&lock);
}
