/* SPDX-License-Identifier: GPL-2.0-only */
#include "core/base/pool.h"

#include <sys/mman.h>

#define PAGE 4096

static void touch(uint8_t *memory, size_t size)
{
    madvise(memory, size, MADV_HUGEPAGE);
    for (size_t offset = 0; offset < size; offset += PAGE)
        memory[offset] = 0;
}

void *sw_map(size_t size, bool prefault)
{
    uint8_t *memory = mmap(NULL, size, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS | (prefault ? 0 : MAP_NORESERVE), -1, 0);

    if (memory == MAP_FAILED)
        return NULL;
    if (prefault)
        touch(memory, size);
    return memory;
}

void sw_unmap(void *memory, size_t size)
{
    if (memory)
        munmap(memory, size);
}

bool sw_pool_init(SwPool *pool, size_t item_size, uint32_t count, bool prefault)
{
    *pool = (SwPool){ sw_map(item_size * count, prefault), item_size, .count = count };
    return pool->memory != NULL;
}

void sw_pool_prefault(SwPool *pool, uint32_t count)
{
    touch(pool->memory, pool->item_size * SW_MIN(count, pool->count));
}

void sw_pool_free(SwPool *pool)
{
    sw_unmap(pool->memory, pool->item_size * pool->count);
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
