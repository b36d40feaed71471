/* SPDX-License-Identifier: GPL-2.0-only */
/* Reads one setting's text. On failure, `error` says what would have been allowed. */
#ifndef SW_VALUES_H
#define SW_VALUES_H

#include "core/base/base.h"

typedef enum {
    SW_VALUE_FLAG,     /* bool */
    SW_VALUE_CHOICE,   /* an enum */
    SW_VALUE_SIZE,     /* uint64_t */
    SW_VALUE_COUNT,    /* uint64_t */
    SW_VALUE_DURATION, /* SwTime */
    SW_VALUE_NUMBER,   /* double */
    SW_VALUE_TEXT,     /* const char *, owned by the configuration */
} SwValueKind;

typedef struct {
    SwValueKind kind;
    double low;
    double high;                /* 0 for no bound of the setting's own */
    const char *unlimited;      /* the word for UINT64_MAX, if there is one */
    const char *const *choices; /* ends in NULL */
} SwValueType;

bool sw_value_read(const SwValueType *type, const char *text, void *value, SwError *error);

size_t sw_value_size(const SwValueType *type);
bool sw_value_equals(const SwValueType *type, const void *one, const void *other);

/* For an error that lists what is allowed. */
void sw_list_append(char *list, size_t size, const char *word);

#endif
