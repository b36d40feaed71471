/* SPDX-License-Identifier: GPL-2.0-only */
/* The keys of the flows that were marked most recently, in a fixed amount of memory. */
#ifndef SW_KEY_SET_H
#define SW_KEY_SET_H

#include "core/base/hash.h"

#include <string.h>

#define SW_KEY_WAYS 8

typedef struct {
    uint32_t (*sets)[SW_KEY_WAYS];
    uint32_t count;
} SwKeySet;

static inline uint32_t *sw_key_set_of(const SwKeySet *keys, uint32_t key)
{
    return keys->sets[sw_hash_index(sw_rehash(key, 0), keys->count)];
}

static inline bool sw_key_set_has(const SwKeySet *keys, uint32_t key)
{
    const uint32_t *set = sw_key_set_of(keys, key);
    bool found = false;

    for (unsigned way = 0; way < SW_KEY_WAYS; way++)
        found |= set[way] == key;
    return found && key != 0;
}

/* False if it was there. */
static inline bool sw_key_set_add(SwKeySet *keys, uint32_t key)
{
    uint32_t *set = sw_key_set_of(keys, key);

    if (sw_key_set_has(keys, key))
        return false;
    memmove(set + 1, set, (SW_KEY_WAYS - 1) * sizeof(*set));
    set[0] = key;
    return true;
}

#endif
