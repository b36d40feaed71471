/* SPDX-License-Identifier: GPL-2.0-only */
#include "core/pool.h"

#include <sys/mman.h>

bool sw_pool_init(SwPool *pool, size_t item_size, uint32_t count, bool prefault)
{
    const size_t size = item_size * count;
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    *pool = (SwPool){ .item_size = item_size, .count = count };
    if (memory == MAP_FAILED)
        return false;
    pool->memory = memory;
    if (prefault) {
        madvise(memory, size, MADV_HUGEPAGE);
        for (size_t offset = 0; offset < size; offset += 4096)
            pool->memory[offset] = 0;
    }
    return true;
}

void sw_pool_free(SwPool *pool)
{
    if (pool->memory)
        munmap(pool->memory, pool->item_size * pool->count);
}

void *sw_pool_get(SwPool *pool)
{
    void *item = pool->vacant;

    if (pool->used == pool->count)
        return NULL;
    pool->used++;
    if (!item)
        return pool->memory + pool->item_size * pool->touched++;
    pool->vacant = *(void **)item;
    return item;
}

void sw_pool_put(SwPool *pool, void *item)
{
    *(void **)item = pool->vacant;
    pool->vacant = item;
    pool->used--;
}
