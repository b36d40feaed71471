/* SPDX-License-Identifier: GPL-2.0-only */
#include "core/base/array.h"

#include <stdlib.h>
#include <string.h>

void sw_array_add(SwArray *array, const void *items, size_t item_size, uint32_t count)
{
    const uint64_t needed = (uint64_t)array->count + count;

    if (needed > array->room) {
        void *larger =
            needed < INT32_MAX ? reallocarray(array->items, 2 * needed, item_size) : NULL;

        if (!larger) {
            array->failed = true;
            return;
        }
        array->items = larger;
        array->room = (uint32_t)(2 * needed);
    }
    if (count > 0)
        memcpy((uint8_t *)array->items + array->count * item_size, items, count * item_size);
    array->count += count;
}

void sw_array_free(SwArray *array)
{
    free(array->items);
    *array = (SwArray){ 0 };
}
