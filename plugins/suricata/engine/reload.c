/* SPDX-License-Identifier: GPL-2.0-only */
#include "suricata/engine/reload.h"

#include "core/runtime/reload.h"
#include "suricata/engine/settings.h"

static char main_file[2 * PATH_MAX];

/* Links are not resolved, since some tools replace a configuration by changing one. */
void sw_reload_init(void)
{
    const char *name = suricata.conf_filename;
    char folder[PATH_MAX];
    const bool relative = name[0] != '/' && getcwd(folder, sizeof(folder));

    (void)snprintf(main_file, sizeof(main_file), "%s%s%s", relative ? folder : "",
                   relative ? "/" : "", name);
}

/* Suricata marks what `--set` gave as final, and no file overrides that. */
/* NOLINTNEXTLINE(misc-no-recursion): as deep as a key that was typed */
static bool copy_final(const SCConfNode *node, SCConfNode *parent)
{
    if (!node || (!node->final && TAILQ_EMPTY(&node->head)))
        return true;

    SCConfNode *copy = SCConfNodeGetNodeOrCreate(parent, node->name, node->final);
    if (!copy ||
        (node->final && node->val && TAILQ_EMPTY(&node->head) && !(copy->val = strdup(node->val))))
        return false;
    for (const SCConfNode *child = TAILQ_FIRST(&node->head); child;
         child = TAILQ_NEXT(child, next)) {
        if (!copy_final(child, copy))
            return false;
    }
    return true;
}

static bool read_file(SCConfNode *root, const char *name, SwError *error)
{
    return SCConfYamlHandleInclude(root, name) == 0 ||
           sw_fail(error,
                   "%s, or a file that it includes, is unreadable or not valid YAML; suricata.log "
                   "has the line",
                   name);
}

/* Into a tree of its own, since other threads read Suricata's without a lock. */
static bool read_files(SCConfNode *root, SwError *error)
{
    if (!root || !copy_final(SCConfGetNode("spillway"), root))
        return sw_fail(error, "out of memory");

    bool read = read_file(root, main_file, error);
    for (const char **name = suricata.additional_configs; read && name && *name; name++)
        read = read_file(root, *name, error);
    return read;
}

static bool reload(SwChanges *changes, SwError *error)
{
    SCConfNode *root = SCConfNodeNew();
    SwConfig wanted;
    SwError cause;
    const bool done = read_files(root, error) && sw_settings_read(root, &wanted, error) &&
                      (sw_runtime_reload(&sw_plugin.runtime, &wanted, changes, &cause) ||
                       sw_fail(error, "spillway.%s", cause.text));

    if (root)
        SCConfNodeFree(root);
    return done;
}

TmEcode sw_reload_answer(json_t *arguments, json_t *answer, void *unused)
{
    SwChanges changes = { .count = 0 };
    SwError error;

    (void)arguments;
    (void)unused;
    if (!reload(&changes, &error)) {
        SCLogWarning("the settings stay as they were: %s", error.text);
        /* The echo of a value may end within a character. */
        json_t *text = json_string(error.text);
        json_object_set_new(answer, "message", text ? text : json_string("see suricata.log"));
        return TM_ECODE_FAILED;
    }

    json_t *message = json_pack("{s:[], s:[]}", "applied", "restart");
    for (unsigned i = 0; i < changes.count; i++) {
        const bool applied = changes.list[i].applied;

        json_array_append_new(json_object_get(message, applied ? "applied" : "restart"),
                              json_string(changes.list[i].key));
        SCLogNotice("spillway.%s %s", changes.list[i].key,
                    applied ? "has changed" : "changes at the next restart");
    }
    sw_plugin.unknown_keys = false;
    json_object_set_new(answer, "message", message);
    return TM_ECODE_OK;
}
