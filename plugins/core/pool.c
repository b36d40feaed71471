/* SPDX-License-Identifier: GPL-2.0-only */
#include "core/pool.h"

#include <sys/mman.h>

#define PAGE 4096

void sw_prefault(void *memory, size_t size)
{
    uint8_t *bytes = memory;
    const size_t first = -(uintptr_t)memory % PAGE;

    if (size > first)
        madvise(bytes + first, size - first, MADV_HUGEPAGE);
    for (size_t offset = first; offset < size; offset += PAGE)
        bytes[offset] = 0;
}

bool sw_pool_init(SwPool *pool, size_t item_size, uint32_t count, bool prefault)
{
    const size_t size = item_size * count;
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    *pool = (SwPool){ .item_size = item_size, .count = count };
    if (memory == MAP_FAILED)
        return false;
    pool->memory = memory;
    if (prefault)
        sw_prefault(memory, size);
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
