/* SPDX-License-Identifier: GPL-2.0-only */
#include "suricata/capture/workers.h"

#include "suricata/capture/capture.h"
#include "suricata/engine/plugin.h"
#include "suricata/engine/settings.h"

/* The table of each flow's worker takes one such part of `flows.memory`, beside it. */
#define AFFINITY_PARTS 4

static bool chosen;
static SwInterface interfaces[SW_MAX_PORTS];
static unsigned interface_count;
static SwWorkers groups[SW_MAX_PORTS];
static unsigned group_count;

static SwInterface *find_interface(const char *name)
{
    for (unsigned i = 0; i < interface_count; i++) {
        if (strcmp(interfaces[i].port.name, name) == 0)
            return &interfaces[i];
    }
    return NULL;
}

/* If a flow's halves may come on two interfaces, all of them must share their gates. */
static SwWorkers *crew_of(const SwInterface *interface)
{
    return &groups[g_livedev_mask == 0 ? 0 : interface - interfaces];
}

static void add_interface(const char *name)
{
    if (interface_count == SW_MAX_PORTS)
        FatalError("the capture module reads at most %d interfaces", SW_MAX_PORTS);

    SwInterface *interface = &interfaces[interface_count++];
    SwWorkers *group = crew_of(interface);
    sw_interface_load(interface, name);
    group_count += group->interface_count == 0;
    group->ports[group->interface_count] = &interface->port;
    group->interfaces[group->interface_count++] = interface;
    group->workers += interface->workers;
}

static bool is_balanced(const SwWorkers *group)
{
    return sw_plugin.config.capture.balance && group->workers > 1 &&
           group->workers <= SW_MAX_WORKERS;
}

static void create_intakes(SwWorkers *group, SwCaptureThreadSetup *setup)
{
    group->threads = setup->threads;
    group->wakeups = calloc(group->workers, sizeof(SwWakeup));
    for (unsigned i = 0; i < group->workers; i++) {
        if (!group->wakeups || !sw_wakeup_init(&group->wakeups[i]))
            FatalError("cannot set up the workers: %s", strerror(errno));
    }
    setup->ports = group->ports;
    setup->port_count = group->interface_count;
    setup->wakeups = group->wakeups;
    setup->engines = group->workers;
    setup->affinity = is_balanced(group) ? &group->affinity : NULL;
    for (unsigned i = 0; i < group->threads; i++, setup->first_gate += group->workers) {
        setup->thread = i;
        group->captures[i] = sw_capture_thread_create(setup);
        if (!group->captures[i])
            FatalError("out of memory");
    }
}

/* NOLINTBEGIN(bugprone-macro-parentheses): the argument is declared */
#define FOR_EACH_INTAKE(capture)                                                                   \
    for (SwWorkers *group = groups; group < groups + group_count; group++)                         \
        for (SwCaptureThread **capture = group->captures;                                          \
             capture < group->captures + group->threads; capture++)
/* NOLINTEND(bugprone-macro-parentheses) */

static void load_filters(void)
{
    SwError error;

    if (!sw_plugin.config.capture.kernel_filter || sw_plugin.config.dry_run)
        return;
    FOR_EACH_INTAKE (capture) {
        if (!sw_capture_thread_load_filter(*capture, &error)) {
            SCLogWarning("no kernel filter (%s); discarding in user space", error.text);
            return;
        }
    }
}

/* The last step at which Suricata is still root, and the first at which it has its devices. */
static TmEcode prepare(void)
{
    SwCaptureThreadSetup setup = {
        .runtime = &sw_plugin.runtime,
        .threads = (unsigned)sw_plugin.config.capture.threads,
    };

    for (int i = 0; i < LiveGetDeviceCount(); i++) {
        if (!find_interface(LiveGetDeviceName(i)))
            add_interface(LiveGetDeviceName(i));
    }
    for (unsigned i = 0; i < group_count; i++)
        setup.gates += setup.threads * groups[i].workers;
    for (unsigned i = 0; i < group_count; i++)
        create_intakes(&groups[i], &setup);
    sw_settings_follow_decoder(&sw_plugin.config.parse);
    load_filters();

    /*
     * Under run-as, Suricata leaves a capture plugin no capabilities. Passing for af-packet keeps
     * just what that has: enough to reopen an interface, and to put its offloads back at the end.
     */
    SCRunmodeSet(RUNMODE_AFP_DEV);
    return TM_ECODE_OK;
}

void sw_capture_resume(void)
{
    if (chosen)
        SCRunmodeSet(RUNMODE_PLUGIN);
}

/* Suricata asks for a device's settings, then for its number of threads, and starts them. */
static unsigned workers_to_start;

static void *choose_group(const char *name)
{
    SwInterface *interface = find_interface(name);

    workers_to_start = interface->workers;
    interface->workers = 0; /* in case it is listed twice */
    return crew_of(interface);
}

static SwThreadCount count_workers(void *group)
{
    (void)group;
    return (SwThreadCount)workers_to_start;
}

static int start_workers(void)
{
    TimeModeSetLive();
    return RunModeSetLiveCaptureWorkers(choose_group, count_workers, "ReceiveSpillway",
                                        "DecodeSpillway", thread_name_workers, NULL);
}

static void register_devices(const char *names)
{
    char *list = names ? strdup(names) : NULL;
    char *rest = list;
    int count = 0;

    for (const char *name; list && (name = strtok_r(rest, ", ", &rest)); count++)
        LiveRegisterDeviceName(name);
    free(list);
    if (count == 0 && LiveBuildDeviceList("af-packet") == 0)
        FatalError("no interface to capture from: list one under `af-packet:`, or give "
                   "--capture-plugin-args=NAME");
}

static void choose(const char *arguments, int runmode, int receive_slot, int decode_slot)
{
    static const char *const runmodes[] = { "workers", "autofp", "single" };

    chosen = true;
    register_devices(arguments);
    for (size_t i = 0; i < SW_COUNT(runmodes); i++)
        RunModeRegisterNewRunMode(runmode, runmodes[i], "Spillway's capture threads feed workers",
                                  start_workers, NULL);
    sw_workers_register_modules(&tmm_modules[receive_slot], &tmm_modules[decode_slot]);
    tmm_modules[receive_slot].Init = prepare;
}

static const char *default_runmode(void)
{
    return "workers";
}

void sw_capture_register(void)
{
    static char name[] = "spillway";
    static SCCapturePlugin plugin = { .name = name,
                                      .Init = choose,
                                      .GetDefaultMode = default_runmode };

    SCPluginRegisterCapture(&plugin);
}

bool sw_capture_is_chosen(void)
{
    return chosen;
}

/* Global counters stay current while a worker is stalled. */
#define DEFINE_TOTAL(field)                                                                        \
    static uint64_t total_##field(void)                                                            \
    {                                                                                              \
        uint64_t total = 0;                                                                        \
        for (unsigned i = 0; i < interface_count; i++)                                             \
            total += interfaces[i].port.field;                                                     \
        return total;                                                                              \
    }
DEFINE_TOTAL(packets)
DEFINE_TOTAL(drops)
DEFINE_TOTAL(errors)

/* Not before the start, when Suricata has read its flow timeouts. */
static void create_affinities(void)
{
    const uint64_t memory = sw_plugin.config.flow_memory / AFFINITY_PARTS;

    for (SwWorkers *group = groups; group < groups + group_count; group++) {
        if (is_balanced(group) &&
            !sw_affinity_init(&group->affinity, memory / group_count, group->workers,
                              group->threads, sw_plugin.config.longest_idle))
            FatalError("cannot allocate flows.memory: out of memory");
    }
}

void sw_capture_start(const char *const *folders)
{
    unsigned number = 0;
    char name[32];
    SwError error;

    StatsRegisterGlobalCounter("capture.kernel_packets", total_packets);
    StatsRegisterGlobalCounter("capture.kernel_drops", total_drops);
    StatsRegisterGlobalCounter("capture.errors", total_errors);
    create_affinities();
    FOR_EACH_INTAKE (capture) {
        if (!sw_capture_thread_open(*capture, &error))
            FatalError("%s", error.text);
    }
    FOR_EACH_INTAKE (capture) {
        (void)snprintf(name, sizeof(name), "RX#%02u-%s", ++number, group->ports[0]->name);
        if (!sw_capture_thread_start(*capture, name, folders, &error))
            FatalError("%s", error.text);
        if (threading_set_cpu_affinity &&
            !sw_capture_thread_pin(*capture, &thread_affinity[RECEIVE_CPU_SET].cpu_set))
            SCLogWarning("%s cannot run on the cores of receive-cpu-set", name);
    }
    SCLogNotice("capturing");
}

void sw_capture_stop(void)
{
    FOR_EACH_INTAKE (capture)
        sw_capture_thread_join(*capture);
}

void sw_capture_free(void)
{
    FOR_EACH_INTAKE (capture)
        sw_capture_thread_destroy(*capture);
    for (SwWorkers *group = groups; group < groups + group_count; group++) {
        for (unsigned i = 0; i < group->workers; i++)
            sw_wakeup_free(&group->wakeups[i]);
        free(group->wakeups);
        sw_affinity_free(&group->affinity);
    }
    for (unsigned i = 0; i < interface_count; i++)
        sw_port_free(&interfaces[i].port);
}
