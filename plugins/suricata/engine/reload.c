/* SPDX-License-Identifier: GPL-2.0-only */
#include "suricata/engine/reload.h"

#include "core/runtime/reload.h"
#include "suricata/engine/settings.h"
#include "suricata/engine/yaml_survey.h"

#include <libgen.h>

static char main_file[2 * PATH_MAX];
static bool had_section;

static bool survey_files(bool *has_section, SwError *error)
{
    char given[PATH_MAX];

    strlcpy(given, suricata.conf_filename, sizeof(given));

    SwYamlSurvey survey = { .folder = dirname(given) };
    bool good = sw_yaml_survey(&survey, main_file, error);
    for (const char **name = suricata.additional_configs; good && name && *name; name++)
        good = sw_yaml_survey(&survey, *name, error);
    *has_section = survey.has_section;
    return good;
}

/* Links are not resolved, since some tools replace a configuration by changing one. */
void sw_reload_init(void)
{
    const char *name = suricata.conf_filename;
    char folder[PATH_MAX];
    const bool relative = name[0] != '/' && getcwd(folder, sizeof(folder));

    (void)snprintf(main_file, sizeof(main_file), "%s%s%s", relative ? folder : "",
                   relative ? "/" : "", name);
    /* A pipe can be read only once. */
    struct stat status;
    if (!IsRunModeOffline(SCRunmodeGet()) && stat(main_file, &status) == 0 &&
        S_ISREG(status.st_mode))
        survey_files(&had_section, &(SwError){ "" });
}

/* Suricata marks what `--set` gave as final, and no file overrides that. */
/* NOLINTNEXTLINE(misc-no-recursion): as deep as the section */
static bool copy_final(const SCConfNode *node, const char *key, SCConfNode *root)
{
    char child_key[PATH_MAX];

    if (node->final && node->val && TAILQ_EMPTY(&node->head)) {
        SCConfNode *copy = SCConfNodeGetNodeOrCreate(root, key, true);

        return copy && (copy->val = strdup(node->val));
    }
    for (const SCConfNode *child = TAILQ_FIRST(&node->head); child;
         child = TAILQ_NEXT(child, next)) {
        (void)snprintf(child_key, sizeof(child_key), "%s.%s", key, child->name);
        if (!copy_final(child, child_key, root))
            return false;
    }
    return true;
}

static bool read_file(SCConfNode *root, const char *name, SwError *error)
{
    return SCConfYamlHandleInclude(root, name) == 0 ||
           sw_fail(error, "Suricata refuses %s, and suricata.log says why", name);
}

/* Into a tree of its own, since other threads read Suricata's without a lock. */
static bool read_files(SCConfNode *root, SwError *error)
{
    const SCConfNode *running = SCConfGetNode("spillway");
    bool has_section;

    if (!survey_files(&has_section, error))
        return false;
    if (had_section && !has_section)
        return sw_fail(error, "the `spillway:` section has gone; for the defaults, leave it empty");
    had_section = has_section;
    if (!root || (running && !copy_final(running, "spillway", root)))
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
