/* SPDX-License-Identifier: GPL-2.0-only */
#include "core/runtime/pairs.h"

#include <stdio.h>
#include <string.h>

#define CLASSES "classes."

/* The pairs whose keys have a prefix. */
typedef struct {
    const SwPairs *pairs;
    char prefix[32];
} Section;

static const char *after(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

bool sw_pairs_add(SwPairs *pairs, const char *key, const char *value, SwError *error)
{
    if (pairs->count == SW_MAX_PAIRS)
        return sw_fail(error, "there can be at most %d settings", SW_MAX_PAIRS);
    if (!value)
        return sw_fail(error, "%.*s: must be KEY=VALUE", SW_LONGEST_ECHO, key);
    pairs->list[pairs->count].key = after(key, "spillway.") ? after(key, "spillway.") : key;
    pairs->list[pairs->count++].value = value;
    return true;
}

static bool is_given(const void *source, const char *key)
{
    const Section *section = source;

    for (unsigned i = 0; i < section->pairs->count; i++) {
        const char *rest = after(section->pairs->list[i].key, section->prefix);

        if (rest && strcmp(rest, key) == 0)
            return true;
    }
    return false;
}

static bool read_value(const SwOption *option, void *target, const char *key, const char *value,
                       SwError *error)
{
    SwError cause;

    if (!option)
        return sw_fail(error, "%.*s: unknown setting", SW_LONGEST_ECHO, key);
    return sw_value_read(&option->type, value, (char *)target + option->offset, &cause) ||
           sw_fail(error, "%s: \"%.*s\" is not allowed: it %s", key, SW_LONGEST_ECHO, value,
                   cause.text);
}

/* Counts the pairs that it has used. */
static bool read_class(const SwPairs *pairs, unsigned number, SwClasses *classes, unsigned *used,
                       SwError *error)
{
    const unsigned before = *used;
    SwClassSettings read = sw_class_defaults(classes);
    Section section = { .pairs = pairs };
    SwError cause;

    (void)snprintf(section.prefix, sizeof(section.prefix), CLASSES "%u.", number);
    for (unsigned i = 0; i < pairs->count; i++) {
        const char *key = after(pairs->list[i].key, section.prefix);

        *used += key != NULL;
        if (key && !read_value(sw_option_find(sw_class_options, key), &read, pairs->list[i].key,
                               pairs->list[i].value, error))
            return false;
    }
    return *used == before || sw_options_add_class(classes, read, is_given, &section, &cause) ||
           sw_fail(error, CLASSES "%u%s", number, cause.text);
}

bool sw_pairs_apply(const SwPairs *pairs, SwConfig *config, const SwOption *own, void *target,
                    SwError *error)
{
    unsigned used = 0;

    for (unsigned i = 0; i < pairs->count; i++) {
        const char *key = pairs->list[i].key;
        const SwOption *option = sw_option_find(own, key);

        if (after(key, CLASSES))
            continue;
        used++;
        if (!read_value(option ? option : sw_option_find(sw_options, key), option ? target : config,
                        key, pairs->list[i].value, error))
            return false;
    }
    if (!sw_options_settle(config, is_given, &(Section){ .pairs = pairs }, error) ||
        !sw_options_load_key(config, error))
        return false;
    for (unsigned number = 0; number <= SW_MAX_CLASSES; number++) {
        if (!read_class(pairs, number, &config->classes, &used, error))
            return false;
    }
    return used == pairs->count ||
           sw_fail(error, "a class is written as " CLASSES "NUMBER.KEY, with a number from 0 to %d",
                   SW_MAX_CLASSES);
}
