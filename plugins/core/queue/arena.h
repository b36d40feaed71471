/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The memory for waiting packets, which all gates share, and queues of bytes in it.
 *
 * It is cut into cells, so that any number of flows can each have a queue. A gate takes and returns
 * them in batches, through a lock-free stack, and is alone with those that it holds.
 */
#ifndef SW_ARENA_H
#define SW_ARENA_H

#include "core/base/base.h"

#include <stdatomic.h>

/* A waiting flow wastes half of one, on average, and a full frame spans four. */
#define SW_CELL_SIZE 512

/* Cells are numbered from 1, and 0 is none. */
typedef struct {
    uint8_t *data;
    uint32_t *next;               /* in its chain or batch; it belongs to the cell's holder */
    _Atomic uint32_t *next_batch; /* for the first cell of each batch on a stack */
    uint32_t batch;               /* cells in each */
    uint32_t batches;
    _Atomic uint64_t top;     /* a cell, below a count of changes that defeats ABA */
    _Atomic uint32_t touched; /* batches that were ever taken */
    _Atomic uint32_t taken;
} SwArena;

/* One gate's cells. */
typedef struct {
    SwArena *arena;
    /* Those that it holds but does not use: a stack of whole batches, and up to one more. */
    uint32_t whole;
    uint32_t loose;
    uint32_t loose_count;
    uint32_t spare_count; /* of both kinds */
    uint32_t used;
} SwCells;

/* A queue of bytes. All zero is empty. */
typedef struct {
    uint32_t head;
    uint32_t tail;
    uint16_t read_at;
    uint16_t room; /* left in the tail */
} SwChain;

bool sw_arena_init(SwArena *arena, uint64_t memory, unsigned gates, bool prefault);
void sw_arena_free(SwArena *arena);

/* The part that all gates hold together, 0 to 1. */
double sw_arena_fill(const SwArena *arena);

/*
 * The part that this gate uses of what it could have. A busy gate can thus take all the memory,
 * while one with a short queue feels no pressure (Choudhury and Hahne, 1998).
 */
double sw_cells_fill(const SwCells *cells);

/* If true, so many bytes can now be written to one chain. */
bool sw_cells_reserve(SwCells *cells, size_t size);

void sw_chain_write(SwCells *cells, SwChain *chain, const void *data, size_t size);

/* Copies the first bytes, and leaves them queued. */
void sw_chain_read(const SwCells *cells, const SwChain *chain, void *data, size_t size);
void sw_chain_consume(SwCells *cells, SwChain *chain, size_t size);

/* The same chain without its first bytes, for reading only. It must have more than those. */
SwChain sw_chain_after(const SwCells *cells, SwChain chain, size_t size);
void sw_chain_prefetch(const SwCells *cells, const SwChain *chain);

#endif
