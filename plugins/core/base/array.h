/* SPDX-License-Identifier: GPL-2.0-only */
/* An array that grows. All zero is empty. */
#ifndef SW_ARRAY_H
#define SW_ARRAY_H

#include "core/base/base.h"

typedef struct {
    void *items;
    uint32_t count;
    uint32_t room;
    bool failed; /* for want of memory, so a caller need check only at the end */
} SwArray;

/* Appends copies of `count` items. */
void sw_array_add(SwArray *array, const void *items, size_t item_size, uint32_t count);
void sw_array_free(SwArray *array);

#endif
