/* SPDX-License-Identifier: GPL-2.0-only */
#include "core/queue/writeback.h"

#include <errno.h>
#include <sched.h>
#include <stdio.h>

#define PAGE_OUT_FILL 0.5
/* Few enough that a read never queues for long behind them. */
#define MAX_WRITES_OUT 8
#define RETRY_AFTER    (100 * SW_MS)

static void submit(SwSpool *spool, SwBlock *block, SwDiskAction action)
{
    block->job.action = action;
    block->job.data = block->data;
    block->job.reply_to = &spool->replies;
    block->with_disk = true;
    spool->jobs_out++;
    sw_disk_submit(spool->config.disk, &block->job);
    while (spool->config.synchronous && spool->replies.newest != &block->job.node)
        sched_yield();
}

static void drop_buffer(SwSpool *spool, SwBlock *block)
{
    if (block->data)
        sw_pool_put(&spool->buffers, block->data);
    block->data = NULL;
    block->readable = false;
}

static void withdraw(SwSpool *spool, SwBlock *block)
{
    if (block->spillable)
        TAILQ_REMOVE(&spool->lanes[block->queue->lane].spillable, block, in_spillable);
    block->spillable = false;
}

void sw_pager_offer(SwSpool *spool, SwBlock *block)
{
    spool->stirred = true;
    if (!spool->config.disk || block->queue->memory_only) {
        block->readable = true;
        return;
    }
    block->spillable = true;
    TAILQ_INSERT_TAIL(&spool->lanes[block->queue->lane].spillable, block, in_spillable);
}

static void dispose(SwSpool *spool, SwBlock *block)
{
    drop_buffer(spool, block);
    if (block->stored)
        submit(spool, block, SW_DISK_RELEASE);
    else
        sw_pool_put(&spool->blocks, block);
}

void sw_pager_retire(SwSpool *spool, SwBlock *block)
{
    withdraw(spool, block);
    block->queue = NULL;
    spool->stirred = true;
    if (!block->with_disk)
        dispose(spool, block);
}

/* The gate may go on taking records from the block while the disk thread writes it. */
static void write_block(SwSpool *spool, SwBlock *block, SwDiskAction action)
{
    SwBlockHeader *header = (SwBlockHeader *)block->data;

    *header = (SwBlockHeader){
        .start = block->start,
        .end = block->end,
        .packets = (uint32_t)block->amount.packets,
        .lane = block->queue->lane,
        .bytes = block->amount.bytes,
        .earliest = block->earliest,
        .latest = block->latest,
    };
    (void)snprintf(header->interface, sizeof(header->interface), "%s", spool->config.interface);
    withdraw(spool, block);
    block->job.appender = &spool->lanes[block->queue->lane].appender;
    spool->writes_out++;
    submit(spool, block, action);
}

static bool needed_soon(const SwSpool *spool, const SwBlock *block)
{
    const SwBlock *ahead = TAILQ_FIRST(&block->queue->blocks);

    for (uint32_t i = 1; i < spool->read_ahead && ahead != block; i++)
        ahead = TAILQ_NEXT(ahead, in_queue);
    return ahead == block && !spool->config.through_disk;
}

static void finish_write(SwSpool *spool, SwBlock *block, SwTime now)
{
    const int error = block->job.error;

    spool->writes_out--;
    spool->disk_full = error == EDQUOT || error == ENOSPC;
    block->stored |= !error;
    if (error)
        spool->retry_at = now + RETRY_AFTER;
    if (!block->queue)
        return;
    if (!error && (spool->saving || !needed_soon(spool, block))) {
        drop_buffer(spool, block);
    } else if (error && spool->config.through_disk) {
        block->readable = true;
    } else if (error && !block->stored) {
        sw_pager_offer(spool, block);
    }
}

static void finish_job(SwSpool *spool, SwBlock *block, SwTime now)
{
    spool->jobs_out--;
    block->with_disk = false;
    if (block->job.action == SW_DISK_RELEASE) {
        block->stored = false;
        spool->retry_at = 0;
    } else if (block->job.action != SW_DISK_READ) {
        finish_write(spool, block, now);
    } else if (block->queue && block->job.error) {
        sw_spool_abandon(spool, block);
        return;
    } else {
        block->readable = true;
    }
    if (!block->queue)
        dispose(spool, block);
}

static void read_ahead(SwSpool *spool, SwBand lane)
{
    SwBlock *block = TAILQ_FIRST(&spool->lanes[lane].queue[false].blocks);

    for (uint32_t i = 0; block && i < spool->read_ahead; i++, block = TAILQ_NEXT(block, in_queue)) {
        /* The last buffers are kept for the first block of each lane. */
        if (block->data || sw_pool_left(&spool->buffers) <= (i == 0 ? 0 : SW_BANDS))
            continue;
        block->data = sw_pool_get(&spool->buffers);
        submit(spool, block, SW_DISK_READ);
    }
}

static bool short_of_memory(const SwSpool *spool)
{
    return spool->config.through_disk || spool->buffers.used - spool->writes_out >
                                             PAGE_OUT_FILL * (spool->buffers.count - SW_BANDS);
}

static void page_out(SwSpool *spool, SwBand lane)
{
    SwBlock *block = TAILQ_LAST(&spool->lanes[lane].spillable, SwBlocks);

    while (block && spool->writes_out < MAX_WRITES_OUT && short_of_memory(spool)) {
        SwBlock *older = TAILQ_PREV(block, SwBlocks, in_spillable);

        if (!needed_soon(spool, block))
            write_block(spool, block, SW_DISK_WRITE);
        block = older;
    }
}

static void pump(SwSpool *spool, SwTime now)
{
    for (SwListNode *node = sw_mpsc_take_all(&spool->replies), *next; node; node = next) {
        next = node->next;
        finish_job(spool, (SwBlock *)node, now);
        spool->stirred = true;
    }
    if (spool->retry_at != 0 && (now >= spool->retry_at || spool->config.through_disk)) {
        spool->retry_at = 0;
        spool->stirred = true;
    }
    if (!spool->stirred || spool->saving)
        return;
    spool->stirred = false;
    for (SwBand lane = 0; lane < SW_BANDS; lane++)
        read_ahead(spool, lane);
    for (SwBand lane = SW_BANDS; lane-- > 0 && spool->retry_at == 0;)
        page_out(spool, lane);
}

void sw_pager_pump(SwSpool *spool, SwTime now)
{
    if (!spool->config.disk)
        return;
    do
        pump(spool, now);
    while (spool->config.synchronous && spool->jobs_out > 0);
}

/* A stored block is written again if the engine has had part of it since. */
static bool needs_saving(const SwBlock *block)
{
    if (!block->data || block->with_disk)
        return false;
    return !block->stored || ((const SwBlockHeader *)block->data)->start != block->start;
}

void sw_pager_save(SwSpool *spool)
{
    spool->saving = true;
    sw_spool_seal(spool);
    for (SwBand lane = 0; spool->config.disk && lane < SW_BANDS; lane++) {
        SwBlock *block;

        TAILQ_FOREACH (block, &spool->lanes[lane].queue[false].blocks, in_queue) {
            if (needs_saving(block))
                write_block(spool, block, SW_DISK_SAVE);
        }
    }
}

void sw_pager_abandon_unsaved(SwSpool *spool)
{
    for (SwBand lane = 0; lane < SW_BANDS; lane++) {
        for (int memory_only = 0; memory_only < 2; memory_only++) {
            SwBlock *block = TAILQ_FIRST(&spool->lanes[lane].queue[memory_only].blocks);

            for (SwBlock *next; block; block = next) {
                next = TAILQ_NEXT(block, in_queue);
                if (!block->stored)
                    sw_spool_abandon(spool, block);
            }
        }
    }
}
