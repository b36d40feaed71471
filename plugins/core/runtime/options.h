/* SPDX-License-Identifier: GPL-2.0-only */
/* The settings by name, for any host to read from its own source of text. */
#ifndef SW_OPTIONS_H
#define SW_OPTIONS_H

#include "core/policy/config.h"
#include "core/runtime/values.h"

typedef struct {
    const char *key;
    size_t offset;
    SwValueType type;
    bool live; /* a running sensor can change it */
} SwOption;

/* Logs cut a long message short, and the cause must not be what goes. */
#define SW_LONGEST_ECHO 200

/* The gate counts each direction's bytes in 32 bits. */
#define SW_DIRECTED_CUTOFF                                                                         \
    {                                                                                              \
        SW_VALUE_SIZE, .low = 1, .high = 2 * SW_GB, .unlimited = "none"                            \
    }

/* For an SwConfig. Like every list of options, it ends in a NULL key. */
extern const SwOption sw_options[];

/* A class as it is written. */
typedef struct {
    const char *name;
    const char *filter;
    SwCutoff cutoff;
    SwPriority priority;
    bool disk;
} SwClassSettings;

extern const SwOption sw_class_options[];

const SwOption *sw_option_find(const SwOption *options, const char *key);

/* Their keys, with commas between. */
void sw_options_list(const SwOption *options, char *text, size_t size);

/* Whether the named setting was given, as opposed to left at its default. */
typedef bool SwIsGiven(const void *source, const char *key);

SwClassSettings sw_class_defaults(const SwClasses *classes);

/* After sw_options_settle(). The error's text is to follow the class's path. */
bool sw_options_add_class(SwClasses *classes, SwClassSettings read, SwIsGiven *is_given,
                          const void *source, SwError *error);

/* Once all are read: works out what follows from them, and checks that they go together. */
bool sw_options_settle(SwConfig *config, SwIsGiven *is_given, const void *source, SwError *error);

/* The part of those checks that concerns the mode. */
bool sw_options_check_mode(const SwConfig *config, SwError *error);

/* At the start only, when the process may still have the right to. */
bool sw_options_load_key(SwConfig *config, SwError *error);

#endif
