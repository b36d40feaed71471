/* SPDX-License-Identifier: GPL-2.0-only */
#include "core/runtime/values.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* Whatever is larger is a mistake, and could overflow on its way to an integer. */
#define LARGEST 1e15

typedef struct {
    const char *name;
    double factor;
    const char *spellings; /* of it, each between spaces */
} Unit;

/* The command reads the same; see its quantities.py. Each list ends in its smallest unit. */
static const Unit size_units[] = {
    { "tb", 0x1p40, " t ti tb tib " },
    { "gb", 0x1p30, " g gi gb gib " },
    { "mb", 0x1p20, " m mi mb mib " },
    { "kb", 0x1p10, " k ki kb kib " },
    { "", 1, "  b " },
};
static const Unit time_units[] = {
    { "w", 7 * 86400e6, " w week weeks " },
    { "d", 86400e6, " d day days " },
    { "h", 3600e6, " h hr hrs hour hours " },
    { "m", 60e6, " m min mins minute minutes " },
    { "s", 1e6, "  s sec secs second seconds " },
    { "ms", 1e3, " ms " },
    { "us", 1, " us " },
};
static const Unit no_units[] = { { "", 1, "  " } };

static size_t length_without_spaces(const char **text)
{
    size_t length = strlen(*text += strspn(*text, " "));

    while (length > 0 && (*text)[length - 1] == ' ')
        length--;
    return length;
}

static bool is_word(const char *text, const char *word)
{
    const size_t length = length_without_spaces(&text);

    return length == strlen(word) && strncasecmp(text, word, length) == 0;
}

static bool read_quantity(const char *text, const Unit *unit, double *value)
{
    char *end;
    char spelling[16];

    *value = strtod(text, &end);

    const char *rest = end;
    const size_t length = length_without_spaces(&rest);
    if (end == text || !isfinite(*value) || length > sizeof(spelling) - 3 ||
        memchr(rest, ' ', length))
        return false;
    (void)snprintf(spelling, sizeof(spelling), " %.*s ", (int)length, rest);
    while (!strcasestr(unit->spellings, spelling)) {
        if (unit++->factor == 1)
            return false;
    }
    *value *= unit->factor;
    return true;
}

static bool fail_bound(SwError *error, const char *relation, double bound, const Unit *unit)
{
    while (unit->factor > bound && unit->factor > 1)
        unit++;
    return sw_fail(error, "must be %s %g%s", relation, bound / unit->factor, unit->name);
}

static bool read_bounded(const SwValueType *type, const char *text, const Unit *units,
                         const char *expected, double *value, SwError *error)
{
    const double high = type->high > 0 ? type->high : LARGEST;

    if (!read_quantity(text, units, value) ||
        (type->kind == SW_VALUE_COUNT && *value != floor(*value)))
        return sw_fail(error, "must be %s%s%s", expected, type->unlimited ? ", or " : "",
                       type->unlimited ? type->unlimited : "");
    if (*value < type->low)
        return fail_bound(error, "at least", type->low, units);
    return *value <= high || fail_bound(error, "at most", high, units);
}

void sw_list_append(char *list, size_t size, const char *word)
{
    const size_t used = strlen(list);

    (void)snprintf(list + used, size - used, "%s%s", used > 0 ? ", " : "", word);
}

static bool read_choice(const char *const *choices, const char *text, unsigned *value,
                        SwError *error)
{
    char list[128] = "";

    for (unsigned i = 0; choices[i]; i++) {
        if (is_word(text, choices[i])) {
            *value = i;
            return true;
        }
        sw_list_append(list, sizeof(list), choices[i]);
    }
    return sw_fail(error, "must be one of: %s", list);
}

static bool read_flag(const char *text, bool *value, SwError *error)
{
    static const char *const spellings[] = { "no", "yes", "false", "true", "off",
                                             "on", "0",   "1",     NULL };
    unsigned index = 0;

    if (!read_choice(spellings, text, &index, error))
        return sw_fail(error, "must be yes or no");
    *value = index % 2;
    return true;
}

static bool read_integer(const SwValueType *type, const char *text, uint64_t *value, SwError *error)
{
    const bool size = type->kind == SW_VALUE_SIZE;
    double number;

    if (type->unlimited && is_word(text, type->unlimited)) {
        *value = UINT64_MAX;
        return true;
    }
    if (!read_bounded(type, text, size ? size_units : no_units,
                      size ? "a size such as 64kb or 2gb" : "a whole number", &number, error))
        return false;
    *value = (uint64_t)number;
    return true;
}

bool sw_value_read(const SwValueType *type, const char *text, void *value, SwError *error)
{
    double number;

    switch (type->kind) {
    case SW_VALUE_FLAG:
        return read_flag(text, value, error);
    case SW_VALUE_CHOICE:
        return read_choice(type->choices, text, value, error);
    case SW_VALUE_DURATION:
        if (!read_bounded(type, text, time_units, "a time such as 250ms, 30s, 10m or 24h", &number,
                          error))
            return false;
        *(SwTime *)value = (SwTime)number;
        return true;
    case SW_VALUE_NUMBER:
        return read_bounded(type, text, no_units, "a number", value, error);
    case SW_VALUE_TEXT:
        *(const char **)value = text;
        return text[0] != '\0' || sw_fail(error, "must not be empty");
    default:
        return read_integer(type, text, value, error);
    }
}

size_t sw_value_size(const SwValueType *type)
{
    return type->kind == SW_VALUE_FLAG     ? sizeof(bool)
           : type->kind == SW_VALUE_CHOICE ? sizeof(unsigned)
           : type->kind == SW_VALUE_TEXT   ? sizeof(const char *)
                                           : sizeof(uint64_t);
}

bool sw_value_equals(const SwValueType *type, const void *one, const void *other)
{
    if (type->kind != SW_VALUE_TEXT)
        return memcmp(one, other, sw_value_size(type)) == 0;

    const char *first = *(const char *const *)one;
    const char *second = *(const char *const *)other;
    return first && second ? strcmp(first, second) == 0 : first == second;
}
