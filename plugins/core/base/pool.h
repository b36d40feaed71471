/* SPDX-License-Identifier: GPL-2.0-only */
/* Equal, page-aligned pieces of one mapping that is made up front. One thread owns it. */
#ifndef SW_POOL_H
#define SW_POOL_H

#include "core/base/base.h"

typedef struct {
    uint8_t *memory;
    size_t item_size;
    uint32_t count;
    uint32_t used;
    uint32_t touched;
    void *vacant; /* last in, first out, so that a short queue stays in the cache */
} SwPool;

/* Zeroed pages, or NULL. `prefault` pays for them now, not in the middle of the first overload. */
void *sw_map(size_t size, bool prefault);
void sw_unmap(void *memory, size_t size);

bool sw_pool_init(SwPool *pool, size_t item_size, uint32_t count, bool prefault);
void sw_pool_prefault(SwPool *pool, uint32_t count); /* the first so many, before any is in use */
void sw_pool_free(SwPool *pool);
void *sw_pool_get(SwPool *pool);
void sw_pool_put(SwPool *pool, void *item);

static inline uint32_t sw_pool_left(const SwPool *pool)
{
    return pool->count - pool->used;
}

#endif
