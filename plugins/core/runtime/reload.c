/* SPDX-License-Identifier: GPL-2.0-only */
#include "core/runtime/reload.h"

#include "core/runtime/options.h"

#include <stdlib.h>
#include <string.h>

/* Returns `applied`. */
static bool note(SwChanges *changes, const char *key, bool applied)
{
    if (changes->count < SW_MAX_CHANGES) {
        changes->list[changes->count].key = key;
        changes->list[changes->count++].applied = applied;
    }
    return applied;
}

/* Returns whether `config` has changed. */
static bool merge(SwConfig *config, const SwConfig *wanted, SwChanges *changes)
{
    bool changed = config->sample.manual != wanted->sample.manual;

    for (const SwOption *option = sw_options; option->key; option++) {
        void *value = (char *)config + option->offset;
        const void *other = (const char *)wanted + option->offset;

        if (sw_value_equals(&option->type, value, other) ||
            !note(changes, option->key, option->live))
            continue;
        memcpy(value, other, sw_value_size(&option->type));
        changed = true;
    }
    if (!sw_classes_equal(&config->classes, &wanted->classes))
        changed = note(changes, "classes", true);
    config->classes = wanted->classes;
    config->sample.manual = wanted->sample.manual;
    return changed;
}

static bool publish(SwRuntime *runtime, const SwConfig *config)
{
    SwReloaded *next = malloc(sizeof(*next));

    if (!next)
        return false;
    *next = (SwReloaded){ *config, runtime->reloaded };
    runtime->reloaded = next;
    runtime->shared.config = &next->config;
    return true;
}

bool sw_runtime_reload(SwRuntime *runtime, SwConfig *wanted, SwChanges *changes, SwError *error)
{
    SwConfig config = *runtime->shared.config;
    SwError cause;

    changes->count = 0;

    const bool changed = merge(&config, wanted, changes);
    /* A mode that never pages has not opened it. */
    if (sw_config_uses_disk(&config) && !runtime->shared.disk)
        note(changes, "spool.directory", false);

    const bool done =
        (sw_options_check_mode(&config, &cause) ||
         sw_fail(error, "mode: this change needs a restart, as the sensor runs with %s",
                 cause.text)) &&
        (!changed || publish(runtime, &config) || sw_fail(error, "out of memory"));
    if (!done || !changed)
        sw_classes_free(&wanted->classes);
    return done;
}
