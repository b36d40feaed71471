/* SPDX-License-Identifier: GPL-2.0-only */
#include "suricata/engine/settings.h"

#include "core/runtime/options.h"

#define KEY_SIZE 256
/* The default. The pieces of a datagram share a worker for at least so long. */
#define DEFRAG_TIMEOUT (60 * SW_SECOND)

typedef struct {
    const SwOption *settings; /* ends in a NULL key */
    void *target;
    const char *path;
    const SCConfNode *node;
    bool lenient; /* an unknown key is only logged */
} Section;

static bool reject_key(const Section *section, const char *key, SwError *error)
{
    char known[1536];

    sw_options_list(section->settings, known, sizeof(known));
    SCLogError("%s.%s: unknown setting; these exist: %s%s", section->path, key, known,
               section->settings == sw_options ? ", classes" : "");
    if (section->lenient)
        sw_plugin.unknown_keys = true;
    return section->lenient || sw_fail(error, "%s.%s: unknown setting", section->path, key);
}

static bool read_setting(const Section *section, const char *key, const SCConfNode *node,
                         SwError *error)
{
    const SwOption *setting = sw_option_find(section->settings, key);
    SwError cause;

    if (!setting)
        return reject_key(section, key, error);
    if (!TAILQ_EMPTY(&node->head))
        return sw_fail(error, "%s.%s: must be a single value", section->path, key);
    return !node->val ||
           sw_value_read(&setting->type, node->val, (char *)section->target + setting->offset,
                         &cause) ||
           sw_fail(error, "%s.%s: \"%.*s\" is not allowed: it %s", section->path, key,
                   SW_LONGEST_ECHO, node->val, cause.text);
}

static bool has_value(const SCConfNode *node)
{
    return node && node->val && node->val[0] != '\0';
}

/* Such as `spool`, which may be left empty. */
static bool is_group(const Section *section, const char *name)
{
    const SwOption *option = section->settings;

    while (option->key &&
           !(strncmp(option->key, name, strlen(name)) == 0 && option->key[strlen(name)] == '.'))
        option++;
    return option->key;
}

static bool read_section(const Section *section, SwError *error)
{
    SCConfNode *node;
    SCConfNode *child;
    char key[KEY_SIZE];

    TAILQ_FOREACH (node, &section->node->head, next) {
        if (section->settings == sw_options && strcmp(node->name, "classes") == 0)
            continue;
        if ((sw_option_find(section->settings, node->name) ||
             (TAILQ_EMPTY(&node->head) && (has_value(node) || !is_group(section, node->name)))) &&
            !read_setting(section, node->name, node, error))
            return false;
        TAILQ_FOREACH (child, &node->head, next) {
            (void)snprintf(key, sizeof(key), "%s.%s", node->name, child->name);
            if (!read_setting(section, key, child, error))
                return false;
        }
    }
    return true;
}

static bool is_given(const void *section, const char *key)
{
    const SCConfNode *node = ((const Section *)section)->node;
    char names[KEY_SIZE];
    char *rest = names;

    strlcpy(names, key, sizeof(names));
    while (node && rest)
        node = SCConfNodeLookupChild(node, strsep(&rest, "."));
    return node && node->val;
}

static bool read_class(SwClasses *classes, const SCConfNode *node, bool lenient, SwError *error)
{
    SwClassSettings read = sw_class_defaults(classes);
    char path[KEY_SIZE];
    const Section section = { sw_class_options, &read, path, node, lenient };
    SwError cause;

    (void)snprintf(path, sizeof(path), "spillway.classes.%s", node->name);
    return read_section(&section, error) &&
           (sw_options_add_class(classes, read, is_given, &section, &cause) ||
            sw_fail(error, "%s%s", path, cause.text));
}

static bool read_classes(SwClasses *classes, const SCConfNode *list, bool lenient, SwError *error)
{
    if (has_value(list))
        return sw_fail(error, "spillway.classes: must be a list, each entry with a filter");
    for (SCConfNode *node = list ? TAILQ_FIRST(&list->head) : NULL; node;
         node = TAILQ_NEXT(node, next)) {
        if (!read_class(classes, node, lenient, error)) {
            sw_classes_free(classes);
            return false;
        }
    }
    return true;
}

static void bound_drain(SwConfig *config)
{
    if (config->drain_timeout > SW_MAX_DRAIN) {
        SCLogWarning("spillway.drain-timeout: using %" PRId64 "s, since Suricata aborts a shutdown "
                     "that takes a minute",
                     SW_MAX_DRAIN / SW_SECOND);
        config->drain_timeout = SW_MAX_DRAIN;
    }
}

/* Notices find their worker by the flow's hash alone. */
static void insist_on_hash_scheduler(void)
{
    const char *scheduler;

    if (SCConfGetNonNull("autofp-scheduler", &scheduler) && strcasecmp(scheduler, "hash") != 0) {
        SCLogWarning("using autofp-scheduler hash instead of %s", scheduler);
        SCConfGetNode("autofp-scheduler")->final = 0;
        SCConfSet("autofp-scheduler", "hash");
    }
}

static bool read_config(const SCConfNode *node, bool lenient, SwConfig *config, SwError *error)
{
    const Section section = { sw_options, config, "spillway", node, lenient };
    SwError cause;

    *config = sw_config_defaults();
    if (!node)
        return true;
    if (has_value(node))
        return sw_fail(error, "spillway: must be a section with keys such as `mode`, not \"%.*s\"",
                       SW_LONGEST_ECHO, node->val);
    if (!read_section(&section, error))
        return false;
    if (!sw_options_settle(config, is_given, &section, &cause))
        return sw_fail(error, "spillway.%s", cause.text);
    bound_drain(config);
    return read_classes(&config->classes, SCConfNodeLookupChild(node, "classes"), lenient, error);
}

void sw_settings_load(SwConfig *config)
{
    SwError error;

    insist_on_hash_scheduler();
    if (!read_config(SCConfGetNode("spillway"), SCRunmodeGet() != RUNMODE_CONF_TEST, config,
                     &error))
        FatalError("%s", error.text);
    if (!sw_options_load_key(config, &error))
        FatalError("spillway.%s", error.text);
}

bool sw_settings_read(const SCConfNode *root, SwConfig *config, SwError *error)
{
    return read_config(SCConfNodeLookupChild(root, "spillway"), false, config, error);
}

static void add_port(SwPorts *ports, uint16_t port)
{
    size_t vacant = 0;

    while (vacant < SW_MAX_TUNNEL_PORTS && ports->list[vacant] != 0)
        vacant++;
    if (vacant < SW_MAX_TUNNEL_PORTS)
        ports->list[vacant] = port;
    else
        ports->any = true;
}

/* Asking the decoders leaves port variables and defaults to Suricata. */
void sw_settings_follow_decoder(SwParseOptions *options)
{
    *options =
        (SwParseOptions){ .ignore_vlans = g_vlan_mask == 0, .ignore_levels = g_recurlvl_mask == 0 };
    DecodeVXLANConfig();
    DecodeGeneveConfig();
    DecodeTeredoConfig();
    for (uint16_t port = UINT16_MAX; port > 0; port--) {
        if (DecodeVXLANEnabledForPort(port))
            add_port(&options->vxlan, port);
        if (DecodeGeneveEnabledForPort(port, port))
            add_port(&options->geneve, port);
        if (DecodeTeredoEnabledForPort(port, port))
            add_port(&options->teredo, port);
    }
}

static SwTime longest_timeout(const FlowProtoTimeout *of)
{
    const uint32_t open = SW_MAX(of->new_timeout, of->est_timeout);
    const uint32_t done = SW_MAX(of->closed_timeout, of->bypassed_timeout);

    return SW_MAX(open, done) * SW_SECOND;
}

static SwIdleTimeouts longest_timeouts(void)
{
    SwIdleTimeouts longest = { DEFRAG_TIMEOUT, DEFRAG_TIMEOUT };

    for (int protocol = 0; protocol < FLOW_PROTO_MAX; protocol++) {
        SwTime *kind = protocol == FLOW_PROTO_TCP ? &longest.tcp : &longest.other;

        *kind = SW_MAX(*kind, longest_timeout(&flow_timeouts_normal[protocol]));
    }
    return longest;
}

void sw_settings_follow_timeouts(SwConfig *config)
{
    SwIdleTimeouts *idle = &config->idle;
    const FlowProtoTimeout *udp = &flow_timeouts_normal[FLOW_PROTO_UDP];
    const SwTime udp_timeout = SW_MAX(SW_MIN(udp->new_timeout, udp->est_timeout), 1) * SW_SECOND;

    idle->tcp = SW_MAX(flow_timeouts_normal[FLOW_PROTO_TCP].est_timeout, 1) * SW_SECOND;
    /* A head too many is harmless, so the shorter timeout applies. */
    idle->other = SW_MIN(idle->other, udp_timeout);
    config->longest_idle = longest_timeouts();
}

uint16_t sw_settings_host_flags(void)
{
    int checked = 1;

    SCConfGetBool("stream.checksum-validation", &checked);
    return checked ? 0 : SW_FRAME_STREAM_UNCHECKED;
}

uint16_t sw_settings_community_seed(void)
{
    const SCConfNode *outputs = SCConfGetNode("outputs");

    for (const SCConfNode *output = outputs ? TAILQ_FIRST(&outputs->head) : NULL; output;
         output = TAILQ_NEXT(output, next)) {
        const SCConfNode *eve = SCConfNodeLookupChild(output, "eve-log");

        if (eve && SCConfNodeChildValueIsTrue(eve, "enabled") &&
            SCConfNodeChildValueIsTrue(eve, "community-id")) {
            const char *seed = SCConfNodeLookupChildValue(eve, "community-id-seed");

            return seed ? (uint16_t)strtoul(seed, NULL, 10) : 0;
        }
    }
    return 0;
}
