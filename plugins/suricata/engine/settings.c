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
} Section;

static void reject_key(const Section *section, const char *key)
{
    char known[1536];

    sw_options_list(section->settings, known, sizeof(known));
    SCLogError("%s.%s: unknown setting; these exist: %s%s", section->path, key, known,
               section->settings == sw_options ? ", classes" : "");
    if (SCRunmodeGet() == RUNMODE_CONF_TEST)
        exit(EXIT_FAILURE);
    sw_plugin.unknown_keys = true;
}

static void read_setting(const Section *section, const char *key, const SCConfNode *node)
{
    const SwOption *setting = sw_option_find(section->settings, key);
    SwError error;

    if (!setting)
        reject_key(section, key);
    else if (!TAILQ_EMPTY(&node->head))
        FatalError("%s.%s: must be a single value", section->path, key);
    else if (node->val && !sw_value_read(&setting->type, node->val,
                                         (char *)section->target + setting->offset, &error))
        FatalError("%s.%s: \"%.*s\" is not allowed: it %s", section->path, key, SW_LONGEST_ECHO,
                   node->val, error.text);
}

static void read_section(const Section *section, const SCConfNode *root)
{
    SCConfNode *node;
    SCConfNode *child;
    char key[KEY_SIZE];

    TAILQ_FOREACH (node, &root->head, next) {
        const bool has_value = node->val && node->val[0] != '\0';

        if (section->settings == sw_options && strcmp(node->name, "classes") == 0)
            continue;
        if (sw_option_find(section->settings, node->name) ||
            (has_value && TAILQ_EMPTY(&node->head))) {
            read_setting(section, node->name, node);
            continue;
        }
        TAILQ_FOREACH (child, &node->head, next) {
            (void)snprintf(key, sizeof(key), "%s.%s", node->name, child->name);
            read_setting(section, key, child);
        }
    }
}

static bool is_given(const void *section, const char *key)
{
    char path[KEY_SIZE];

    (void)snprintf(path, sizeof(path), "%s.%s", ((const Section *)section)->path, key);
    const SCConfNode *node = SCConfGetNode(path);
    return node && node->val;
}

static void read_class(SwClasses *classes, const SCConfNode *node)
{
    SwClassSettings read = sw_class_defaults(classes);
    char path[KEY_SIZE];
    const Section section = { sw_class_options, &read, path };
    SwError error;

    (void)snprintf(path, sizeof(path), "spillway.classes.%s", node->name);
    read_section(&section, node);
    if (!sw_options_add_class(classes, read, is_given, &section, &error))
        FatalError("%s%s", path, error.text);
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

void sw_settings_load(SwConfig *config)
{
    const SCConfNode *root = SCConfGetNode("spillway");
    const Section section = { sw_options, config, "spillway" };
    SwError error;

    *config = sw_config_defaults();
    insist_on_hash_scheduler();
    if (!root)
        return;
    if (root->val && root->val[0] != '\0')
        FatalError("must be a section with keys such as `mode`, not \"%.*s\"", SW_LONGEST_ECHO,
                   root->val);
    read_section(&section, root);
    if (!sw_options_settle(config, is_given, &section, &error))
        FatalError("spillway.%s", error.text);
    bound_drain(config);

    const SCConfNode *classes = SCConfNodeLookupChild(root, "classes");
    if (classes && classes->val && classes->val[0] != '\0')
        FatalError("spillway.classes: must be a list, each entry with a filter");
    for (SCConfNode *node = classes ? TAILQ_FIRST(&classes->head) : NULL; node;
         node = TAILQ_NEXT(node, next))
        read_class(&config->classes, node);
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
