/* SPDX-License-Identifier: GPL-2.0-only */
#include "core/gate/context.h"

#include "core/gate/enqueue.h"

#include <stdlib.h>

#define MEMORY_PARTS 8 /* of the spool's, beside it */
#define LEAST_MEMORY (512 * SW_KB)
/* The headers of small packets may take so many times `spool.context`. */
#define OVERHEAD 2
/* After a crash, what was inspected within this time may be logged again by a replay. */
#define LONGEST_OPEN (100 * SW_MS)
/* Flows that one search for room may spare. */
#define MAX_SPARED 8

typedef struct Copy {
    TAILQ_ENTRY(Copy) by_age;
    TAILQ_ENTRY(Copy) in_due;
    bool due;
    SwChain chain;
    uint32_t slot;
    uint32_t size;
    uint32_t packets;
    uint32_t written; /* its first bytes, as of `epoch` */
    uint32_t epoch;
    uint32_t seen_ms; /* its flow's, when it took its place by age */
} Copy;

TAILQ_HEAD(Copies, Copy);

typedef struct SwContext {
    SwArena arena;
    SwCells cells;
    SwPool copies;
    uint32_t *by_slot; /* counted from 1 */
    struct Copies by_age;
    struct Copies due; /* their flows may wait, and the disk lacks some of them */
    bool on_disk;      /* from the first write until the backlog is gone */
    uint32_t epoch;    /* counts those times */
    bool stopped;
} Context;

static size_t index_size(const SwGate *gate)
{
    return sw_flow_table_capacity(&gate->table) * sizeof(uint32_t);
}

bool sw_context_init(SwGate *gate)
{
    const SwShared *shared = gate->setup.shared;
    const uint64_t memory = SW_MAX(shared->memory_share / MEMORY_PARTS, LEAST_MEMORY);
    const bool prefault = sw_gate_is_live(gate);

    if (!shared->disk && !shared->outbox)
        return true;

    Context *context = gate->context = calloc(1, sizeof(*context));
    if (!context)
        return false;
    context->cells.arena = &context->arena;
    TAILQ_INIT(&context->by_age);
    TAILQ_INIT(&context->due);
    context->by_slot = sw_map(index_size(gate), prefault);
    return context->by_slot && sw_arena_init(&context->arena, memory, 1, prefault) &&
           sw_pool_init(&context->copies, sizeof(Copy),
                        (uint32_t)SW_MIN(memory / SW_CELL_SIZE / 2, INT32_MAX), prefault);
}

void sw_context_free(SwGate *gate)
{
    Context *context = gate->context;

    if (!context)
        return;
    sw_unmap(context->by_slot, index_size(gate));
    sw_arena_free(&context->arena);
    sw_pool_free(&context->copies);
    free(context);
}

static Copy *copy_of(const SwGate *gate, const SwFlow *flow)
{
    const uint32_t number = gate->context->by_slot[sw_flow_slot(&gate->table, flow)];

    return number != 0 ? (Copy *)gate->context->copies.memory + (number - 1) : NULL;
}

static void set_due(Context *context, Copy *copy, bool due)
{
    if (due && !copy->due)
        TAILQ_INSERT_TAIL(&context->due, copy, in_due);
    else if (!due && copy->due)
        TAILQ_REMOVE(&context->due, copy, in_due);
    copy->due = due;
}

static void forget(Context *context, Copy *copy)
{
    set_due(context, copy, false);
    TAILQ_REMOVE(&context->by_age, copy, by_age);
    if (copy->size > 0)
        sw_chain_consume(&context->cells, &copy->chain, copy->size);
    context->by_slot[copy->slot] = 0;
    sw_pool_put(&context->copies, copy);
}

void sw_context_forget(SwGate *gate, const SwFlow *flow)
{
    Copy *copy = copy_of(gate, flow);

    if (copy && flow->waiting == 0)
        forget(gate->context, copy);
}

static void go_to_disk(SwGate *gate)
{
    if (!gate->context->on_disk)
        sw_disk_hold_context(gate->setup.shared->disk, true);
    gate->context->on_disk = true;
}

static void leave_disk(SwGate *gate)
{
    Context *context = gate->context;

    context->on_disk = false;
    context->epoch++;
    sw_disk_hold_context(gate->setup.shared->disk, false);
}

/* Returns false if the journal is full. */
static bool write_copy(SwGate *gate, Copy *copy)
{
    Context *context = gate->context;
    const SwFlow *flow = sw_flow_at(&gate->table, copy->slot);
    const bool wanted =
        gate->setup.shared->disk && flow->waiting > 0 && !sw_stays_in_memory(gate, flow);
    SwChain rest = copy->chain;
    SwRecord record;

    if (wanted)
        go_to_disk(gate);
    copy->written = copy->epoch == context->epoch ? copy->written : 0;
    copy->epoch = context->epoch;
    for (uint32_t step = copy->written; wanted && copy->written < copy->size;
         copy->written += step) {
        rest = sw_chain_after(&context->cells, rest, step);
        sw_chain_read(&context->cells, &rest, &record, sizeof(record));
        step = sw_record_size(&record);

        SwRecord *added = sw_journal_add(&gate->backlog.blocks.journal, &record);
        if (!added)
            return false;
        sw_chain_read(&context->cells, &rest, added, step);
    }
    set_due(context, copy, false);
    return true;
}

/* A flow that has spoken since gets a second chance, and the copy of one that waits goes to disk.
 */
static bool evict_one(SwGate *gate, const Copy *in_use)
{
    Context *context = gate->context;
    Copy *copy;

    for (unsigned spared = 0; (copy = TAILQ_FIRST(&context->by_age)) && spared <= MAX_SPARED;
         spared++) {
        const SwFlow *flow = sw_flow_at(&gate->table, copy->slot);

        if (copy != in_use && (spared == MAX_SPARED || flow->seen_ms == copy->seen_ms)) {
            write_copy(gate, copy);
            forget(context, copy);
            return true;
        }
        copy->seen_ms = flow->seen_ms;
        TAILQ_REMOVE(&context->by_age, copy, by_age);
        TAILQ_INSERT_TAIL(&context->by_age, copy, by_age);
    }
    return false;
}

static Copy *create(SwGate *gate, const SwFlow *flow)
{
    Context *context = gate->context;

    if (sw_pool_left(&context->copies) == 0 && !evict_one(gate, NULL))
        return NULL;

    Copy *copy = sw_pool_get(&context->copies);
    *copy = (Copy){ .slot = sw_flow_slot(&gate->table, flow), .seen_ms = flow->seen_ms };
    TAILQ_INSERT_TAIL(&context->by_age, copy, by_age);
    context->by_slot[copy->slot] = (uint32_t)(copy - (Copy *)context->copies.memory) + 1;
    return copy;
}

void sw_context_add(SwGate *gate, const SwFlow *flow, const SwRecord *record, const SwFrame *frame)
{
    Context *context = gate->context;
    const uint64_t limit = gate->config->disk.context;
    const uint32_t size = sw_record_size(record);

    if (sw_flow_closed(flow) && flow->waiting == 0) {
        sw_context_forget(gate, flow);
        return;
    }
    if (record->depth >= limit || flow->memory_only || size > SW_MAX_RECORD_SIZE)
        return;

    Copy *copy = copy_of(gate, flow);
    if (!copy && (sw_record_opens(record) || flow->waiting > 0))
        copy = create(gate, flow);
    if (!copy || copy->size > OVERHEAD * limit + SW_MIN_BLOCK_SIZE)
        return;
    while (!sw_cells_reserve(&context->cells, size)) {
        if (!evict_one(gate, copy))
            return;
    }
    sw_backlog_copy(&gate->backlog, &context->cells, &copy->chain, record, frame);
    copy->size += size;
    copy->packets++;
    if (flow->waiting > 0)
        set_due(context, copy, true);
}

void sw_context_note_wait(SwGate *gate, const SwFlow *flow)
{
    Copy *copy = copy_of(gate, flow);

    if (copy)
        set_due(gate->context, copy, true);
}

SwContextView sw_context_of(const SwGate *gate, const SwFlow *flow)
{
    const Copy *copy = copy_of(gate, flow);

    return copy ? (SwContextView){ &gate->context->cells, copy->chain, copy->size, copy->packets }
                : (SwContextView){ 0 };
}

/* Returns whether all are written. */
static bool write_due(SwGate *gate)
{
    for (Copy *copy; (copy = TAILQ_FIRST(&gate->context->due));) {
        if (!write_copy(gate, copy))
            return false;
    }
    return true;
}

bool sw_context_tick(SwGate *gate, bool finally)
{
    SwBlocks *blocks = &gate->backlog.blocks;
    const SwRecord note = { .origin.timestamp = gate->latest_timestamp,
                            .payload = SW_NOTE_STOPPED,
                            .notice = true };

    if (!gate->setup.shared->disk)
        return true;
    if (blocks->blocks.used > 0)
        go_to_disk(gate);
    else if (gate->context->on_disk && gate->backlog.occupied == 0)
        leave_disk(gate);

    bool done = !gate->context->on_disk || write_due(gate);
    if (finally && done && gate->context->on_disk && !gate->context->stopped)
        done = gate->context->stopped = sw_journal_add(&blocks->journal, &note) != NULL;
    return sw_journal_tick(&blocks->journal, gate->now, finally ? 0 : LONGEST_OPEN) && done;
}
