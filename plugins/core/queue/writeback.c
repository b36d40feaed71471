/* SPDX-License-Identifier: GPL-2.0-only */
#include "core/queue/writeback.h"

#define PAGE_OUT_FILL 0.5

SwRunState sw_run_state(const SwBacklog *backlog, const SwRun *run)
{
    const SwBlocks *blocks = &backlog->blocks;

    if (run->block)
        return run->block->damaged    ? SW_RUN_DAMAGED
               : run->block->readable ? SW_RUN_READY
                                      : SW_RUN_AWAY;
    if (!blocks->config.through_disk)
        return SW_RUN_READY;
    return sw_run_is_sealed(backlog, run) &&
                   (!blocks->config.disk || run->pinned || blocks->failing)
               ? SW_RUN_READY
               : SW_RUN_AWAY;
}

SwRunState sw_run_fetch(SwBacklog *backlog, const SwRun *run)
{
    if (run->block)
        sw_block_fetch(&backlog->blocks, run->block, !backlog->stalled);
    return sw_run_state(backlog, run);
}

void sw_writeback_note_stall(SwBacklog *backlog, bool stalled)
{
    backlog->stalled = stalled;
    for (SwBand band = 0; band < SW_BANDS && !stalled; band++)
        backlog->bands[band].skipped = NULL;
}

void sw_writeback_keep_for_heads(SwBacklog *backlog)
{
    /* A run that must go through the disk would wait for ever. */
    if (!backlog->blocks.config.through_disk)
        backlog->blocks_when_full = backlog->blocks.blocks.used;
}

/* Keeps the first runs of a band in memory, or brings them there. */
static void read_ahead(SwBacklog *backlog, SwBandList *band)
{
    const SwBlocksConfig *config = &backlog->blocks.config;
    const uint64_t window = (uint64_t)SW_MAX(config->buffers / 5, 1) * config->block_size;

    for (SwRun *run; (run = band->not_due) && band->due_size < window;) {
        if (run->block ? !sw_block_fetch(&backlog->blocks, run->block, false)
                       : config->through_disk && !run->pinned)
            return;
        if (!run->block)
            sw_run_pin(backlog, run, true);
        run->due = run->closed = true;
        band->due_size += sw_run_footprint(run);
        band->not_due = TAILQ_NEXT(run, in_band);
    }
}

static bool is_short_of_memory(const SwBacklog *backlog)
{
    return sw_arena_fill(backlog->cells.arena) > PAGE_OUT_FILL;
}

static bool cannot_wait(const SwBacklog *backlog, const SwRun *run)
{
    return backlog->eager ||
           (backlog->blocks.config.through_disk && sw_run_is_sealed(backlog, run));
}

/* A small write takes the disk about as long as a large one. */
static bool fills_half_a_block(const SwBacklog *backlog, const SwRun *run)
{
    uint32_t size = 0;

    for (; run && size < backlog->blocks.config.block_size / 2; run = TAILQ_NEXT(run, in_store))
        size += sw_run_footprint(run);
    return size >= backlog->blocks.config.block_size / 2;
}

static void page_out(SwBacklog *backlog, struct SwRuns *runs)
{
    const uint32_t block_size = backlog->blocks.config.block_size - SW_BLOCK_TRAILER;
    SwRun *run;

    while (sw_blocks_can_write(&backlog->blocks) && (run = TAILQ_FIRST(runs)) &&
           (cannot_wait(backlog, run) ||
            (is_short_of_memory(backlog) && fills_half_a_block(backlog, run)))) {
        SwBlock *block = sw_block_create(&backlog->blocks);
        uint32_t end = sizeof(SwBlockHeader);
        uint32_t index_size = sizeof(SwIndexEntry);

        if (!block)
            return;
        do {
            sw_run_store(backlog, run, block, end);
            end += run->size;
            index_size += sizeof(SwIndexEntry);
        } while ((run = TAILQ_FIRST(runs)) && end + run->size + index_size <= block_size);
        sw_block_write(&backlog->blocks, block);
    }
}

/* In the order of service. */
static SwBand band_at(unsigned turn)
{
    return (SW_BAND_OVERDUE + turn) % SW_BANDS;
}

static void pump(SwBacklog *backlog, SwTime now)
{
    SwBlocks *blocks = &backlog->blocks;

    if (!sw_blocks_poll(blocks, now) && backlog->turnover < blocks->config.block_size / 4)
        return;
    backlog->turnover = 0;
    if (blocks->blocks.used == 0 && !backlog->eager && !blocks->config.through_disk &&
        !is_short_of_memory(backlog))
        return;
    for (unsigned turn = 0; turn < SW_BANDS; turn++)
        read_ahead(backlog, &backlog->bands[band_at(turn)]);
    if (backlog->eager || !is_short_of_memory(backlog) ||
        blocks->blocks.used < backlog->blocks_when_full / 2)
        backlog->blocks_when_full = 0;
    for (unsigned turn = SW_BANDS; turn-- > 0;) {
        const SwBand band = band_at(turn);

        if (backlog->blocks_when_full == 0 || band < SW_BAND_TAILS || band > SW_BAND_SURPLUS)
            page_out(backlog, &backlog->bands[band].in_memory[false]);
    }
}

void sw_writeback_pump(SwBacklog *backlog, SwTime now)
{
    if (!backlog->blocks.config.disk)
        return;
    do
        pump(backlog, now);
    while (backlog->blocks.config.synchronous && backlog->blocks.jobs_out > 0);
}

static void begin_saving(SwBacklog *backlog)
{
    backlog->eager = backlog->blocks.saving = true;
    sw_blocks_retry(&backlog->blocks);
    for (SwBandList *band = backlog->bands; band < backlog->bands + SW_BANDS; band++) {
        for (SwRun *run = TAILQ_FIRST(&band->in_memory[true]), *next; run; run = next) {
            next = TAILQ_NEXT(run, in_store);
            if (!run->memory_only)
                sw_run_pin(backlog, run, false);
        }
    }
}

/* A block is written again without the records that have left it, or they would be read twice. */
static void rewrite_stale(SwBacklog *backlog, SwBandList *band)
{
    SwRun *run;

    TAILQ_FOREACH (run, &band->runs, in_band) {
        SwBlock *block = run->block;

        if (!block || !block->stale || block->with_disk || block->dirty || block->damaged)
            continue;
        if (block->data)
            sw_block_write(&backlog->blocks, block);
        else if (!sw_block_fetch(&backlog->blocks, block, true))
            return;
    }
}

bool sw_writeback_save(SwBacklog *backlog, SwTime now)
{
    SwBlocks *blocks = &backlog->blocks;

    if (!blocks->config.disk)
        return true;
    if (!blocks->saving)
        begin_saving(backlog);
    sw_blocks_poll(blocks, now);
    for (SwBand band = 0; band < SW_BANDS; band++)
        page_out(backlog, &backlog->bands[band].in_memory[false]);
    for (SwBand band = 0; band < SW_BANDS && blocks->jobs_out == 0; band++)
        rewrite_stale(backlog, &backlog->bands[band]);
    return blocks->jobs_out == 0;
}
