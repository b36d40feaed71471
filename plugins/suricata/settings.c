/* SPDX-License-Identifier: GPL-2.0-only */
#include "suricata/settings.h"

#include "core/spool.h"
#include "suricata/values.h"

/* Suricata kills itself if a thread takes 60 s to stop, and saving needs some of that. */
#define MAX_DRAIN (45 * SW_SECOND)
#define KEY_SIZE  256

typedef struct {
    const char *key;
    size_t offset;
    SwValueType type;
} Setting;

typedef struct {
    const Setting *settings; /* ends in a NULL key */
    void *target;
    const char *path;
} Section;

/* A class as it is written. */
typedef struct {
    const char *name;
    const char *filter;
    SwCutoff cutoff;
    SwPriority priority;
    bool disk;
} ClassSettings;

#define AT(field)       offsetof(SwPlugin, config.field)
#define IN_CLASS(field) offsetof(ClassSettings, field)

/* clang-format off */
static const Setting plugin_settings[] = {
    { "mode",               AT(mode),              { SW_VALUE_CHOICE, .choices = sw_mode_names } },
    { "dry-run",            AT(dry_run),           { .kind = SW_VALUE_FLAG } },
    { "cutoff",             AT(classes.list[0].cutoff.bytes),   { SW_VALUE_SIZE, .low = 1, .unlimited = "none" } },
    { "cutoff-packets",     AT(classes.list[0].cutoff.packets), { SW_VALUE_COUNT, 1, UINT32_MAX, .unlimited = "none" } },
    { "min-head",           AT(min_head),          { SW_VALUE_SIZE, .low = 1, .high = 64 * SW_MB } },
    { "target-delay",       AT(target_delay),      { SW_VALUE_DURATION, .low = 100 * SW_MS, .high = 60 * SW_SECOND } },
    { "max-delay",          AT(max_delay),         { SW_VALUE_DURATION, .low = 100 * SW_MS, .high = 7 * 86400e6 } },
    { "drain-timeout",      AT(drain_timeout),     { .kind = SW_VALUE_DURATION } },
    { "capture-buffer",     offsetof(SwPlugin, capture_buffer), { SW_VALUE_SIZE, .low = 64 * SW_KB } },
    { "flows.tracker",      AT(tracker),           { SW_VALUE_CHOICE, .choices = sw_tracker_names } },
    { "flows.memory",       AT(flow_memory),       { SW_VALUE_SIZE, .low = 4 * SW_KB, .high = 64 * SW_GB } },
    { "discard.floor",      AT(discard.floor),     { SW_VALUE_COUNT, .low = 1, .high = UINT32_MAX } },
    { "discard.window",     AT(discard.window),    { SW_VALUE_DURATION, .low = 20 * SW_MS, .high = 10 * SW_SECOND } },
    { "sample.target",      AT(sample.target),     { SW_VALUE_NUMBER, .low = 0.01, .high = 0.9 } },
    { "sample.alpha",       AT(sample.alpha),      { SW_VALUE_NUMBER, .low = 0.001, .high = 1 } },
    { "sample.const",       AT(sample.constant),   { SW_VALUE_SIZE, .high = 4 * SW_GB } },
    { "sample.kp",          AT(sample.kp),         { .kind = SW_VALUE_NUMBER } },
    { "sample.ki",          AT(sample.ki),         { .kind = SW_VALUE_NUMBER } },
    { "sample.kd",          AT(sample.kd),         { .kind = SW_VALUE_NUMBER } },
    { "quarantine.enabled", AT(costly.enabled),    { .kind = SW_VALUE_FLAG } },
    { "quarantine.low",     AT(costly.low),        { SW_VALUE_DURATION, .low = 10, .high = 60 * SW_SECOND } },
    { "quarantine.high",    AT(costly.high),       { SW_VALUE_DURATION, .low = 10, .high = 60 * SW_SECOND } },
    { "spool.directory",    AT(disk.directory),    { .kind = SW_VALUE_TEXT } },
    { "spool.memory",       AT(spool_memory),      { SW_VALUE_SIZE, .low = SW_MIN_SPOOL_MEMORY, .high = 4096 * SW_GB } },
    { "spool.max-size",     AT(disk.max_size),     { SW_VALUE_SIZE, .low = SW_MB } },
    { "spool.reserve",      AT(disk.reserve),      { SW_VALUE_SIZE, .unlimited = "auto" } },
    { "spool.write-rate",   AT(disk.write_rate),   { SW_VALUE_SIZE, .low = 64 * SW_KB, .unlimited = "none" } },
    { "spool.retention",    AT(disk.retention),    { .kind = SW_VALUE_DURATION } },
    { "debug.defer",        AT(forced_defer),      { SW_VALUE_CHOICE, .choices = sw_forced_defer_names } },
    { 0 },
};

static const Setting class_settings[] = {
    { "name",           IN_CLASS(name),           { .kind = SW_VALUE_TEXT } },
    { "filter",         IN_CLASS(filter),         { .kind = SW_VALUE_TEXT } },
    { "cutoff",         IN_CLASS(cutoff.bytes),   { SW_VALUE_SIZE, .low = 1, .unlimited = "none" } },
    { "cutoff-packets", IN_CLASS(cutoff.packets), { SW_VALUE_COUNT, 1, UINT32_MAX, .unlimited = "none" } },
    { "priority",       IN_CLASS(priority),       { SW_VALUE_CHOICE, .choices = sw_priority_names } },
    { "disk",           IN_CLASS(disk),           { .kind = SW_VALUE_FLAG } },
    { 0 },
};
/* clang-format on */

static void reject_key(const Section *section, const char *key)
{
    char known[1024] = "";

    for (const Setting *setting = section->settings; setting->key; setting++) {
        strlcat(known, known[0] ? ", " : "", sizeof(known));
        strlcat(known, setting->key, sizeof(known));
    }
    SCLogError("%s.%s: unknown setting; these exist: %s%s", section->path, key, known,
               section->settings == plugin_settings ? ", classes" : "");
    if (SCRunmodeGet() == RUNMODE_CONF_TEST)
        exit(EXIT_FAILURE);
}

static const Setting *find_setting(const Section *section, const char *key)
{
    for (const Setting *setting = section->settings; setting->key; setting++) {
        if (strcmp(setting->key, key) == 0)
            return setting;
    }
    return NULL;
}

static void read_setting(const Section *section, const char *key, const SCConfNode *node)
{
    const Setting *setting = find_setting(section, key);
    SwError error;

    if (!setting)
        reject_key(section, key);
    else if (!TAILQ_EMPTY(&node->head))
        FatalError("%s.%s: must be a single value", section->path, key);
    else if (node->val && !sw_value_read(&setting->type, node->val,
                                         (char *)section->target + setting->offset, &error))
        FatalError("%s.%s: \"%s\" is not allowed: it %s", section->path, key, node->val,
                   error.text);
}

static void read_section(const Section *section, const SCConfNode *root)
{
    SCConfNode *node;
    SCConfNode *child;
    char key[KEY_SIZE];

    TAILQ_FOREACH (node, &root->head, next) {
        const bool has_value = node->val && node->val[0] != '\0';

        if (section->settings == plugin_settings && strcmp(node->name, "classes") == 0)
            continue;
        if (find_setting(section, node->name) || (has_value && TAILQ_EMPTY(&node->head))) {
            read_setting(section, node->name, node);
            continue;
        }
        TAILQ_FOREACH (child, &node->head, next) {
            (void)snprintf(key, sizeof(key), "%s.%s", node->name, child->name);
            read_setting(section, key, child);
        }
    }
}

/* Whoever names one kind of limit does not expect an inherited one of the other kind. */
static void drop_unnamed_limit(SwCutoff *cutoff, const SCConfNode *node)
{
    const bool bytes = SCConfNodeLookupChildValue(node, "cutoff") != NULL;
    const bool packets = SCConfNodeLookupChildValue(node, "cutoff-packets") != NULL;

    if (bytes && !packets)
        cutoff->packets = SW_NO_LIMIT;
    if (packets && !bytes && cutoff->packets != SW_NO_LIMIT)
        cutoff->bytes = SW_NO_LIMIT;
}

static void read_class(SwClasses *classes, const SCConfNode *node)
{
    ClassSettings read = { .cutoff = classes->list[0].cutoff,
                           .priority = SW_PRIORITY_NORMAL,
                           .disk = true };
    char path[KEY_SIZE];
    SwError error;

    (void)snprintf(path, sizeof(path), "spillway.classes.%s", node->name);
    read_section(&(Section){ class_settings, &read, path }, node);
    drop_unnamed_limit(&read.cutoff, node);
    if (!read.filter)
        FatalError("%s: needs a filter, which is a BPF expression", path);

    SwClass *added = sw_classes_add(classes, read.filter, &error);
    if (!added)
        FatalError("%s.filter: \"%s\": %s", path, read.filter, error.text);
    added->cutoff = read.cutoff;
    added->priority = read.priority;
    added->memory_only = !read.disk;
}

static void check_together(SwConfig *config)
{
    const uint64_t installed = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);

    if (config->spool_memory + config->flow_memory > installed)
        FatalError("spillway.spool.memory and spillway.flows.memory: together they must be less "
                   "than this machine's %" PRIu64 "mb",
                   installed / SW_MB);
    if (config->tracker == SW_TRACKER_BLOOM && config->mode != SW_MODE_CUTOFF)
        FatalError("spillway.flows.tracker: bloom works only with mode cutoff");
    if (config->costly.low > config->costly.high)
        FatalError("spillway.quarantine.low: must not exceed spillway.quarantine.high");
    if (config->dry_run && config->forced_defer != SW_DEFER_NONE)
        FatalError("spillway.debug.defer: must be none in a dry run, which defers nothing");
    if (config->drain_timeout > MAX_DRAIN) {
        SCLogWarning("spillway.drain-timeout: using %" PRId64 "s, since Suricata aborts a shutdown "
                     "that takes a minute",
                     MAX_DRAIN / SW_SECOND);
        config->drain_timeout = MAX_DRAIN;
    }
}

/* Notices find their worker by the flow's hash alone. */
static void insist_on_hash_scheduler(void)
{
    const char *scheduler;

    if (SCConfGetNonNull("autofp-scheduler", &scheduler) && strcasecmp(scheduler, "hash") != 0) {
        SCLogWarning("spillway: using autofp-scheduler hash instead of %s", scheduler);
        SCConfGetNode("autofp-scheduler")->final = 0;
        SCConfSet("autofp-scheduler", "hash");
    }
}

void sw_settings_load(SwPlugin *plugin)
{
    const SCConfNode *root = SCConfGetNode("spillway");
    SwConfig *config = &plugin->config;

    *config = sw_config_defaults();
    insist_on_hash_scheduler();
    if (!root)
        return;
    if (root->val && root->val[0] != '\0')
        FatalError("spillway: must be a section with keys such as `mode`, not \"%s\"", root->val);
    read_section(&(Section){ plugin_settings, plugin, "spillway" }, root);
    drop_unnamed_limit(&config->classes.list[0].cutoff, root);
    config->sample.manual =
        SCConfGetNode("spillway.sample.const") || SCConfGetNode("spillway.sample.kp") ||
        SCConfGetNode("spillway.sample.ki") || SCConfGetNode("spillway.sample.kd");

    const SCConfNode *classes = SCConfNodeLookupChild(root, "classes");
    if (classes && classes->val && classes->val[0] != '\0')
        FatalError("spillway.classes: must be a list, each entry with a filter");
    for (SCConfNode *node = classes ? TAILQ_FIRST(&classes->head) : NULL; node;
         node = TAILQ_NEXT(node, next))
        read_class(&config->classes, node);
    check_together(config);
}

void sw_settings_follow_engine(SwConfig *config)
{
    const FlowProtoTimeout *udp = &flow_timeouts_normal[FLOW_PROTO_UDP];
    const SwTime udp_timeout = SW_MAX(SW_MIN(udp->new_timeout, udp->est_timeout), 1) * SW_SECOND;

    config->parse.ignore_vlans = g_vlan_mask == 0;
    config->idle.tcp = SW_MAX(flow_timeouts_normal[FLOW_PROTO_TCP].est_timeout, 1) * SW_SECOND;
    /* A head too many is harmless, so the shorter timeout applies. */
    config->idle.other = SW_MIN(config->idle.other, udp_timeout);
}
