/* SPDX-License-Identifier: GPL-2.0-only */
#include "core/queue/block.h"

#include <errno.h>
#include <sched.h>
#include <string.h>

#define RETRY_AFTER (100 * SW_MS)

#define JOURNAL_BLOCK_SIZE (256 * SW_KB)
#define JOURNAL_BUFFERS    4

static void submit_to_disk(void *disk, SwDiskJob *job)
{
    sw_disk_submit(disk, job);
}

bool sw_blocks_init(SwBlocks *blocks, const SwBlocksConfig *config, uint32_t most)
{
    const SwJournalConfig journal = {
        submit_to_disk,    config->disk,
        config->interface, SW_MIN(config->block_size, JOURNAL_BLOCK_SIZE),
        JOURNAL_BUFFERS,   config->synchronous ? SW_WAIT_FOR_WRITE : SW_WAIT_NEVER
    };

    *blocks = (SwBlocks){ .config = *config };
    TAILQ_INIT(&blocks->buffered);
    return !config->disk ||
           (sw_pool_init(&blocks->buffers, config->block_size, config->buffers, config->prefault) &&
            sw_pool_init(&blocks->blocks, sizeof(SwBlock), most, false) &&
            sw_journal_init(&blocks->journal, &journal));
}

void sw_blocks_free(SwBlocks *blocks)
{
    sw_pool_free(&blocks->buffers);
    sw_pool_free(&blocks->blocks);
    sw_journal_free(&blocks->journal);
}

static void submit(SwBlocks *blocks, SwBlock *block, SwDiskAction action)
{
    block->job.action = action == SW_DISK_WRITE && blocks->saving ? SW_DISK_SAVE : action;
    block->job.data = block->data;
    block->job.reply_to = &blocks->replies;
    block->with_disk = true;
    blocks->jobs_out++;
    sw_disk_submit(blocks->config.disk, &block->job);
    while (blocks->config.synchronous && blocks->replies.newest != &block->job.node)
        sched_yield();
}

static void set_dirty(SwBlocks *blocks, SwBlock *block, bool dirty)
{
    blocks->dirty = blocks->dirty - block->dirty + dirty;
    block->dirty = dirty;
}

static void drop_buffer(SwBlocks *blocks, SwBlock *block)
{
    if (!block->data)
        return;
    set_dirty(blocks, block, false);
    TAILQ_REMOVE(&blocks->buffered, block, in_buffered);
    sw_pool_put(&blocks->buffers, block->data);
    block->data = NULL;
    block->readable = block->wanted = false;
}

static bool find_buffer(SwBlocks *blocks, bool take_one_back)
{
    SwBlock *block = take_one_back ? TAILQ_FIRST(&blocks->buffered) : NULL;

    while (block && (block->dirty || block->with_disk))
        block = TAILQ_NEXT(block, in_buffered);
    if (block && sw_pool_left(&blocks->buffers) == 0)
        drop_buffer(blocks, block);
    return sw_pool_left(&blocks->buffers) > 0;
}

static void give_buffer(SwBlocks *blocks, SwBlock *block)
{
    block->data = sw_pool_get(&blocks->buffers);
    TAILQ_INSERT_TAIL(&blocks->buffered, block, in_buffered);
}

static void dispose(SwBlocks *blocks, SwBlock *block)
{
    drop_buffer(blocks, block);
    if (block->stored)
        submit(blocks, block, SW_DISK_RELEASE);
    else
        sw_pool_put(&blocks->blocks, block);
}

/* Each kind of job has half of the buffers, so that neither can hold up the other. */
static uint32_t half(const SwBlocks *blocks)
{
    return blocks->config.buffers / 2;
}

bool sw_blocks_can_write(const SwBlocks *blocks)
{
    return blocks->dirty < half(blocks) && sw_pool_left(&blocks->blocks) > 0;
}

SwBlock *sw_block_create(SwBlocks *blocks)
{
    if (!sw_blocks_can_write(blocks) || !find_buffer(blocks, true))
        return NULL;

    SwBlock *block = sw_pool_get(&blocks->blocks);
    *block = (SwBlock){ 0 };
    TAILQ_INIT(&block->runs);
    give_buffer(blocks, block);
    return block;
}

static void lay_out(SwBlock *block, SwBlockHeader *header)
{
    SwRun *run;

    TAILQ_FOREACH (run, &block->runs, in_store) {
        if (run->offset != header->index)
            memmove(block->data + header->index, block->data + run->offset, run->size);
        run->offset = header->index;
        header->index += run->size;
        header->packets += (uint32_t)sw_run_amount(run).packets;
        header->bytes += sw_run_amount(run).bytes;
        header->earliest = SW_MIN(header->earliest, run->earliest);
        header->latest = SW_MAX(header->latest, run->latest);
    }
    header->end = header->index;
    TAILQ_FOREACH (run, &block->runs, in_store) {
        memcpy(block->data + header->end, &(SwIndexEntry){ run->key, run->offset },
               sizeof(SwIndexEntry));
        header->end += sizeof(SwIndexEntry);
    }
}

/* The gate may go on reading records from the block while the disk thread writes it. */
void sw_block_write(SwBlocks *blocks, SwBlock *block)
{
    SwBlockHeader *header = (SwBlockHeader *)block->data;

    sw_block_begin(header, blocks->config.interface);
    header->band = TAILQ_FIRST(&block->runs)->band;
    header->stamp = block->stamp = sw_disk_stamp(blocks->config.disk);
    lay_out(block, header);
    block->stale = false;
    block->readable |= !blocks->config.through_disk;
    block->job.appender = &blocks->appenders[header->band];
    set_dirty(blocks, block, true);
    submit(blocks, block, SW_DISK_WRITE);
}

bool sw_block_fetch(SwBlocks *blocks, SwBlock *block, bool now)
{
    if (block->data || block->damaged) {
        block->wanted = block->readable;
        return true;
    }
    if ((!now && blocks->buffers.used - blocks->dirty >= half(blocks)) || !find_buffer(blocks, now))
        return false;
    give_buffer(blocks, block);
    submit(blocks, block, SW_DISK_READ);
    return true;
}

void sw_block_note_gone(SwBlocks *blocks, const SwRun *run, uint32_t size)
{
    SwRecord *last = blocks->journal.last;

    if (last && last->notice && last->origin.number == run->block->stamp &&
        last->wire_length == run->offset)
        last->wire_length += size;
    else if (size > 0)
        sw_journal_add(&blocks->journal,
                       &(SwRecord){ .order = run->offset,
                                    .origin = { run->earliest, .number = run->block->stamp },
                                    .wire_length = run->offset + size,
                                    .payload = SW_NOTE_GONE,
                                    .notice = true });
}

void sw_block_remove(SwBlocks *blocks, SwBlock *block, SwRun *run)
{
    TAILQ_REMOVE(&block->runs, run, in_store);
    block->stale = true;
    if (TAILQ_EMPTY(&block->runs) && !block->with_disk)
        dispose(blocks, block);
}

static void finish_write(SwBlocks *blocks, SwBlock *block, SwTime now)
{
    blocks->failing = block->job.error != 0;
    blocks->full = block->job.error == EDQUOT || block->job.error == ENOSPC;
    if (blocks->failing) {
        block->readable = true;
        blocks->retry_at = now + RETRY_AFTER;
        return;
    }
    block->stored = true;
    set_dirty(blocks, block, false);
    if (!block->wanted)
        drop_buffer(blocks, block);
}

static void finish_job(SwBlocks *blocks, SwBlock *block, SwTime now)
{
    blocks->jobs_out--;
    block->with_disk = false;
    if (block->job.action == SW_DISK_RELEASE) {
        block->stored = false;
        blocks->retry_at = SW_MIN(blocks->retry_at, SW_MAX(now, 1));
    } else if (block->job.action != SW_DISK_READ) {
        finish_write(blocks, block, now);
    } else if (block->job.error) {
        block->damaged = true;
        drop_buffer(blocks, block);
    } else {
        block->readable = true;
    }
    if (TAILQ_EMPTY(&block->runs))
        dispose(blocks, block);
}

void sw_blocks_retry(SwBlocks *blocks)
{
    SwBlock *block;

    blocks->retry_at = 0;
    TAILQ_FOREACH (block, &blocks->buffered, in_buffered) {
        if (block->dirty && !block->with_disk)
            sw_block_write(blocks, block);
    }
}

bool sw_blocks_poll(SwBlocks *blocks, SwTime now)
{
    SwListNode *first = sw_mpsc_take_all(&blocks->replies);

    for (SwListNode *node = first, *next; node; node = next) {
        next = node->next;
        finish_job(blocks, (SwBlock *)node, now);
    }
    if (blocks->retry_at != 0 && now >= blocks->retry_at && !blocks->saving)
        sw_blocks_retry(blocks);
    return first != NULL;
}
