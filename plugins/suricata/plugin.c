/* SPDX-License-Identifier: GPL-2.0-only */
/* The entry point, and the order in which the parts start and stop. */
#include "suricata/engine/plugin.h"

#include "status/verdict.h"
#include "suricata/capture/capture.h"
#include "suricata/engine/annotate.h"
#include "suricata/engine/build.h"
#include "suricata/engine/commands.h"
#include "suricata/engine/counters.h"
#include "suricata/engine/events.h"
#include "suricata/engine/expiry.h"
#include "suricata/engine/flow_state.h"
#include "suricata/engine/hold.h"
#include "suricata/engine/memcaps.h"
#include "suricata/engine/reload.h"
#include "suricata/engine/rule_reader.h"
#include "suricata/engine/settings.h"
#include "suricata/engine/worker.h"
#include "suricata/preprocessor/preprocessor.h"

SwPlugin sw_plugin;

void sw_plugin_log(bool trouble, const char *message)
{
    if (trouble)
        SCLogWarning("%s", message);
    else
        SCLogNotice("%s", message);
}

void sw_plugin_note_limit(SwCaptureLimit limit)
{
    static const char *const words[SW_LIMITS] = {
        [SW_LIMIT_SILENCE] = "with this capture method, a backlog waits while no packet comes",
        [SW_LIMIT_READS] = "this capture method's reads cannot be seen, so its load is estimated",
        [SW_LIMIT_BYPASS] = "with this capture method, a deferred packet cannot bypass its flow "
                            "in the card",
    };

    if (!atomic_exchange(&sw_plugin.limits[limit], words[limit]))
        SCLogWarning("%s", words[limit]);
}

/* A sensor without its disk still detects, so only a configuration test fails for it. */
static void open_disk(bool testing)
{
    SwError error;

    if (testing && !sw_folder_check(sw_plugin.config.disk.directory, &error))
        FatalError("spillway.spool.directory: %s", error.text);
    if (!testing)
        sw_runtime_await_disk(&sw_plugin.runtime, "spillway.spool.directory");
}

static void open_archive(bool testing)
{
    SwError error;

    if (testing && !sw_folder_check(sw_plugin.config.archive.directory, &error))
        FatalError("spillway.archive.directory: %s", error.text);
    if (!testing && !sw_runtime_open_archive(&sw_plugin.runtime, &error))
        SCLogError("spillway.archive.directory: %s; nothing is archived", error.text);
}

static void open_outbox(bool testing)
{
    SwError error;

    if (testing && !sw_folder_check(sw_plugin.config.outbox.directory, &error))
        FatalError("spillway.outbox.directory: %s", error.text);
    if (!testing && !sw_runtime_open_outbox(&sw_plugin.runtime, sw_plugin.simulated, &error))
        SCLogError("spillway.outbox.directory: %s; no flow is shipped", error.text);
}

static bool is_test(SCRunMode mode)
{
    return mode == RUNMODE_CONF_TEST || mode == RUNMODE_ENGINE_ANALYSIS ||
           mode == RUNMODE_DUMP_FEATURES;
}

static bool is_live(void)
{
    return !sw_plugin.offline && !is_test(SCRunmodeGet());
}

/* Returns the spool's folder, unless there is none to use. */
static const char *open_folders(SCRunMode mode)
{
    SwConfig *config = &sw_plugin.config;
    const char *spool = sw_config_uses_disk(config) ? config->disk.directory : NULL;
    const bool testing = is_test(mode);

    if (config->archive.directory)
        open_archive(testing);
    if (sw_config_uses_outbox(config) && (testing || !sw_plugin.offline || sw_plugin.simulated))
        open_outbox(testing);
    /* Nothing of such a file waits, and a running sensor may need the folder. */
    if (!testing && sw_plugin.offline && !sw_plugin.simulated &&
        config->forced_defer == SW_DEFER_NONE) {
        config->disk.directory = NULL;
        return spool;
    }
    if (spool)
        open_disk(testing);
    return testing || sw_runtime_has_disk(&sw_plugin.runtime) ? spool : NULL;
}

static void warn_of_outputs_behind_the_gate(void)
{
    SCConfNode *outputs = SCConfGetNode("outputs");

    for (SCConfNode *entry = outputs ? TAILQ_FIRST(&outputs->head) : NULL; entry;
         entry = TAILQ_NEXT(entry, next)) {
        const SCConfNode *output = entry->val ? SCConfNodeLookupChild(entry, entry->val) : NULL;

        if (output && SCConfNodeChildValueIsTrue(output, "enabled") &&
            (strcmp(output->name, "pcap-log") == 0 || strcmp(output->name, "file-store") == 0))
            SCLogWarning("%s is behind the gate: it gets deferred packets late, and "
                         "discarded packets never",
                         output->name);
    }
}

static void log_verdict(void)
{
    json_t *verdict = sw_verdict(&sw_plugin.runtime);
    const char *key;
    json_t *sentences;

    json_object_foreach(verdict, key, sentences)
        SCLogNotice("dry run, %s: %s", key, json_string_value(sentences));
    json_decref(verdict);
}

static TmEcode stop(void)
{
    sw_capture_stop();
    sw_commands_stop();
    if (sw_plugin.config.dry_run && is_live())
        log_verdict();
    if (!sw_runtime_stop(&sw_plugin.runtime))
        return TM_ECODE_OK;
    if (sw_capture_is_chosen())
        sw_capture_free();
    else
        sw_preprocessor_free();
    sw_rule_reader_free();
    sw_runtime_free(&sw_plugin.runtime);
    sw_classes_free(&sw_plugin.config.classes);
    return TM_ECODE_OK;
}

/* Suricata applies Landlock after our threads have started, so they need to be told of it. */
static const char *const *confinement(void)
{
    const SwConfig *config = &sw_plugin.config;
    /* They reopen the log at a rotation. */
    const char *const wanted[] = { SCConfigGetLogDirectory(), config->disk.directory,
                                   config->archive.directory, config->outbox.directory };
    static const char *folders[SW_COUNT(wanted) + 1];
    int enabled = 0;

    if (!SCConfGetBool("security.landlock.enabled", &enabled) || !enabled)
        return NULL;
    for (size_t i = 0, count = 0; i < SW_COUNT(wanted); i++) {
        if (wanted[i])
            folders[count++] = wanted[i];
    }
    return folders;
}

static void follow_engine_rate(SCRunMode mode)
{
    if (sw_plugin.config.engine_rate == SW_NO_LIMIT || mode == RUNMODE_CONF_TEST)
        return;
    sw_plugin.simulated = sw_plugin.offline;
    /* The key decides each flow's own limit, and such a run must repeat exactly. */
    if (sw_plugin.simulated)
        sw_plugin.runtime.shared.key = (SwHashKey){ 0 };
    else
        SCLogWarning("spillway.debug.engine-rate is ignored, since it works only with -r");
}

/*
 * A file that is read at the engine's own pace is never an overload. A live sensor may be told to
 * turn triage on later, when Suricata's `limit-noproc` would bar a new thread.
 */
static void start_triage(void)
{
    SwError error;

    if ((is_live() || (sw_plugin.simulated && sw_config_uses_triage(&sw_plugin.config))) &&
        !sw_runtime_start_triage(&sw_plugin.runtime, sw_plugin.simulated, &error))
        FatalError("%s", error.text);
}

/* Runs after Suricata has registered its modules, forked and dropped its privileges. */
static void start(void *unused)
{
    sw_capture_resume();

    const SCRunMode mode = SCRunmodeGet();
    SwConfig *config = &sw_plugin.config;
    SwError error;

    (void)unused;
    sw_build_check_layout();
    if (EngineModeIsIPS() || EngineModeIsFirewall())
        FatalError("inline (IPS) and firewall modes are not supported: a packet must "
                   "never be delayed, or forwarded unseen");
    sw_plugin.offline = IsRunModeOffline(mode);
    follow_engine_rate(mode);
    /* Whoever reads a file wants all of it inspected, unless it is to show what a stop leaves. */
    if (sw_plugin.offline && !(sw_plugin.simulated && SCConfGetNode("spillway.drain-timeout")))
        config->drain_timeout = SW_MAX_DRAIN;
    config->costly.enabled &= !sw_plugin.offline;
    config->disk.confinement = confinement();
    sw_settings_follow_decoder(&config->parse);
    sw_settings_follow_timeouts(config);
    config->host_flags = sw_settings_host_flags();
    config->archive.community_seed = sw_settings_community_seed();

    if (is_test(mode) && !sw_runtime_check_memory(&sw_plugin.runtime, &error))
        FatalError("%s", error.text);

    const char *spool = open_folders(mode);
    if (!config->dry_run)
        warn_of_outputs_behind_the_gate();
    start_triage();

    sw_plugin.front_end = sw_capture_is_chosen() ? "capture" : "preprocessor";
    sw_counters_register();
    if (is_live())
        sw_commands_serve();
    sw_worker_hook();
    sw_expiry_hook();
    tmm_modules[TMM_FLOWWORKER].DeInit = stop;
    SCLogNotice("mode %s%s, %" PRIu64 " MiB of memory, %s%s%s", sw_mode_names[config->mode],
                config->dry_run ? " (dry run)" : "", config->spool_memory / SW_MB,
                spool             ? "spooling to "
                : config->dry_run ? "nothing is stored"
                                  : "no disk",
                spool ? spool : "", spool && !config->disk.directory ? " when live" : "");
    if (sw_capture_is_chosen())
        sw_capture_start(config->disk.confinement);
    else
        sw_preprocessor_hook();
}

static void init(void)
{
    static bool was_called;

    /* The plugin may be listed twice, as by suricata.yaml and a file that it includes. */
    if (was_called)
        return;
    was_called = true;
    if (SCRunmodeGet() == RUNMODE_UNIX_SOCKET) {
        SCLogWarning("inactive in unix-socket mode, which reads files at its own pace");
        return;
    }

    SwError error;
    if (!sw_runtime_init(&sw_plugin.runtime, &sw_plugin.config, sw_plugin_log, &error))
        FatalError("%s", error.text);
    sw_plugin.runtime.shared.engine_fill = sw_memcaps_fill;
    sw_plugin.runtime.has_event_log = true;
    sw_settings_load(&sw_plugin.config);
    sw_reload_init();
    sw_capture_register();
    sw_flow_state_register();
    sw_hold_register();
    sw_worker_register();
    sw_annotate_register();
    sw_events_register();
    SCRegisterOnLoggingReady(start, NULL);
}

__attribute__((visibility("default"))) const SCPlugin *SCPluginRegister(void);

const SCPlugin *SCPluginRegister(void)
{
    static const SCPlugin plugin = {
        .version = SW_API_VERSION,
        .suricata_version = SC_PACKAGE_VERSION,
        .name = "spillway",
        .plugin_version = SPILLWAY_VERSION,
        .license = "GPL-2.0-only",
        .author = "The Spillway project",
        .Init = init,
    };

    /* Here, as Suricata would only log a plugin for another API, and go on without it. */
    sw_build_check_options();
    return &plugin;
}
