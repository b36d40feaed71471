/* SPDX-License-Identifier: GPL-2.0-only */
#include "core/queue/arena.h"

#include "core/base/pool.h"

#include <string.h>

#define BYTES_A_CELL (SW_CELL_SIZE + 2 * sizeof(uint32_t))
/* A gate keeps at most three batches unused, so they must be a small part of its share. */
#define BATCHES_A_GATE   256
#define MAX_BATCH        128
#define PREFETCHED_CELLS 3

static size_t cell_count(const SwArena *arena)
{
    return (size_t)arena->batch * arena->batches;
}

bool sw_arena_init(SwArena *arena, uint64_t memory, unsigned gates, bool prefault)
{
    const uint32_t cells = (uint32_t)SW_MIN(memory / BYTES_A_CELL - 1, INT32_MAX);
    const uint32_t batch = SW_CLAMP(cells / gates / BATCHES_A_GATE, 1, MAX_BATCH);

    *arena = (SwArena){ .batch = batch, .batches = cells / batch };

    const size_t count = cell_count(arena) + 1;
    arena->data = sw_map(count * BYTES_A_CELL, prefault);
    if (!arena->data)
        return false;
    arena->next = (uint32_t *)(arena->data + count * SW_CELL_SIZE);
    arena->next_batch = (_Atomic uint32_t *)(arena->next + count);
    return true;
}

void sw_arena_free(SwArena *arena)
{
    sw_unmap(arena->data, (cell_count(arena) + 1) * BYTES_A_CELL);
    arena->data = NULL;
}

static uint32_t batches_taken(const SwArena *arena)
{
    return SW_MIN(atomic_load_explicit(&arena->taken, memory_order_relaxed), arena->batches);
}

double sw_arena_fill(const SwArena *arena)
{
    return (double)batches_taken(arena) / arena->batches;
}

double sw_cells_fill(const SwCells *cells)
{
    const SwArena *arena = cells->arena;
    const uint32_t left = (arena->batches - batches_taken(arena)) * arena->batch;

    return cells->used > 0 ? (double)cells->used / (cells->used + cells->spare_count + left) : 0;
}

static uint64_t new_top(uint64_t top, uint32_t cell)
{
    return ((top >> 32) + 1) << 32 | cell;
}

/* The release here pairs with the acquire in pop_batch(), and hands over the cells and links. */
static void push_batch(SwArena *arena, uint32_t first)
{
    uint64_t top = atomic_load_explicit(&arena->top, memory_order_relaxed);

    do
        atomic_store_explicit(&arena->next_batch[first], (uint32_t)top, memory_order_relaxed);
    while (!atomic_compare_exchange_weak_explicit(&arena->top, &top, new_top(top, first),
                                                  memory_order_release, memory_order_relaxed));
}

static uint32_t pop_batch(SwArena *arena)
{
    uint64_t top = atomic_load_explicit(&arena->top, memory_order_acquire);

    while ((uint32_t)top != 0) {
        const uint32_t below =
            atomic_load_explicit(&arena->next_batch[(uint32_t)top], memory_order_relaxed);

        if (atomic_compare_exchange_weak_explicit(&arena->top, &top, new_top(top, below),
                                                  memory_order_acquire, memory_order_acquire))
            break;
    }
    return (uint32_t)top;
}

static uint32_t untouched_batch(SwArena *arena)
{
    uint32_t number = atomic_load_explicit(&arena->touched, memory_order_relaxed);

    do {
        if (number == arena->batches)
            return 0;
    } while (!atomic_compare_exchange_weak(&arena->touched, &number, number + 1));

    const uint32_t first = number * arena->batch + 1;
    for (uint32_t cell = first; cell < first + arena->batch; cell++)
        arena->next[cell] = cell + 1;
    return first;
}

/* Batches move whole, since to walk one would miss the cache at every cell. */
static void stack_batch(SwCells *cells, uint32_t first)
{
    atomic_store_explicit(&cells->arena->next_batch[first], cells->whole, memory_order_relaxed);
    cells->whole = first;
}

static uint32_t unstack_batch(SwCells *cells)
{
    const uint32_t first = cells->whole;

    cells->whole = atomic_load_explicit(&cells->arena->next_batch[first], memory_order_relaxed);
    return first;
}

SW_RARE static bool take_batch(SwCells *cells)
{
    SwArena *arena = cells->arena;
    uint32_t first = pop_batch(arena);

    if (first == 0 && (first = untouched_batch(arena)) == 0)
        return false;
    atomic_fetch_add_explicit(&arena->taken, 1, memory_order_relaxed);
    stack_batch(cells, first);
    cells->spare_count += arena->batch;
    return true;
}

SW_RARE static void return_batch(SwCells *cells)
{
    SwArena *arena = cells->arena;

    cells->spare_count -= arena->batch;
    atomic_fetch_sub_explicit(&arena->taken, 1, memory_order_relaxed);
    push_batch(arena, unstack_batch(cells));
}

bool sw_cells_reserve(SwCells *cells, size_t size)
{
    while ((size_t)cells->spare_count * SW_CELL_SIZE < size) {
        if (!take_batch(cells))
            return false;
    }
    return true;
}

static uint8_t *data_of(const SwCells *cells, uint32_t cell)
{
    return cells->arena->data + (size_t)cell * SW_CELL_SIZE;
}

static void extend(SwCells *cells, SwChain *chain)
{
    uint32_t *next = cells->arena->next;

    if (cells->loose_count == 0) {
        cells->loose = unstack_batch(cells);
        cells->loose_count = cells->arena->batch;
    }

    const uint32_t cell = cells->loose;
    cells->loose = next[cell];
    /* A growing backlog takes memory that has long left the cache. */
    __builtin_prefetch(&next[cells->loose]);
    sw_prefetch(data_of(cells, cells->loose), SW_CELL_SIZE);
    cells->loose_count--;
    cells->spare_count--;
    cells->used++;
    next[cell] = 0;
    *(chain->head != 0 ? &next[chain->tail] : &chain->head) = cell;
    chain->tail = cell;
    chain->room = SW_CELL_SIZE;
}

void sw_chain_write(SwCells *cells, SwChain *chain, const void *data, size_t size)
{
    for (const uint8_t *from = data; size > 0;) {
        if (chain->room == 0)
            extend(cells, chain);

        const size_t part = SW_MIN(size, chain->room);
        memcpy(data_of(cells, chain->tail) + SW_CELL_SIZE - chain->room, from, part);
        chain->room = (uint16_t)(chain->room - part);
        from += part;
        size -= part;
    }
}

void sw_chain_read(const SwCells *cells, const SwChain *chain, void *data, size_t size)
{
    uint8_t *to = data;
    size_t at = chain->read_at;

    for (uint32_t cell = chain->head; size > 0; cell = cells->arena->next[cell], at = 0) {
        const size_t part = SW_MIN(size, SW_CELL_SIZE - at);

        memcpy(to, data_of(cells, cell) + at, part);
        to += part;
        size -= part;
    }
}

static void release_head(SwCells *cells, SwChain *chain)
{
    uint32_t *next = cells->arena->next;
    const uint32_t cell = chain->head;

    if (cells->loose_count == cells->arena->batch) {
        stack_batch(cells, cells->loose);
        cells->loose_count = 0;
    }
    chain->head = next[cell];
    next[cell] = cells->loose;
    cells->loose = cell;
    cells->loose_count++;
    cells->spare_count++;
    cells->used--;
}

void sw_chain_consume(SwCells *cells, SwChain *chain, size_t size)
{
    size_t at = chain->read_at + size;

    for (; at >= SW_CELL_SIZE; at -= SW_CELL_SIZE)
        release_head(cells, chain);
    chain->read_at = (uint16_t)at;
    if (chain->head == chain->tail && at + chain->room == SW_CELL_SIZE)
        release_head(cells, chain);
    if (chain->head == 0)
        *chain = (SwChain){ 0 };
    while (cells->spare_count > 3 * cells->arena->batch)
        return_batch(cells);
}

SwChain sw_chain_after(const SwCells *cells, SwChain chain, size_t size)
{
    size_t at = chain.read_at + size;

    for (; at >= SW_CELL_SIZE; at -= SW_CELL_SIZE)
        chain.head = cells->arena->next[chain.head];
    chain.read_at = (uint16_t)at;
    return chain;
}

void sw_chain_prefetch(const SwCells *cells, const SwChain *chain)
{
    uint32_t cell = chain->head;

    for (int i = 0; i < PREFETCHED_CELLS && cell != 0; i++, cell = cells->arena->next[cell])
        sw_prefetch(data_of(cells, cell), SW_CELL_SIZE);
}
