/* SPDX-License-Identifier: GPL-2.0-only */
#include "core/queue/spool.h"

#include "core/queue/writeback.h"

#include <string.h>

#define MAX_BLOCK_SIZE SW_MB
/* Enough blocks that the few being filled and read ahead do not matter. */
#define WANTED_BLOCKS 128
/* Handshakes, ACKs and closes leave even the shortest flows one packet in five with payload. */
#define FLOOD_PACKETS_A_PAYLOAD 8
#define FLOOD_PACKETS           1024

bool sw_spool_init(SwSpool *spool, const SwSpoolConfig *config)
{
    const uint64_t block_size =
        SW_CLAMP(config->memory / WANTED_BLOCKS, SW_MIN_BLOCK_SIZE, MAX_BLOCK_SIZE) /
        SW_BLOCK_ALIGNMENT * SW_BLOCK_ALIGNMENT;
    const uint32_t buffers = (uint32_t)(config->memory / block_size);
    /* Blocks are sealed at no less than half full, on average. */
    const uint64_t on_disk = config->disk ? 2 * (config->disk_size / block_size) + buffers : 0;

    *spool = (SwSpool){ .config = *config, .read_ahead = SW_CLAMP(buffers / 32, 1, 8) };
    for (SwBand index = 0; index < SW_BANDS; index++) {
        SwSpoolLane *lane = &spool->lanes[index];

        TAILQ_INIT(&lane->spillable);
        for (int memory_only = 0; memory_only < 2; memory_only++) {
            lane->queue[memory_only] = (SwQueue){ .lane = index, .memory_only = memory_only };
            TAILQ_INIT(&lane->queue[memory_only].blocks);
        }
    }
    return config->memory >= SW_MIN_SPOOL_MEMORY &&
           sw_pool_init(&spool->buffers, block_size, buffers, config->prefault) &&
           sw_pool_init(&spool->blocks, sizeof(SwBlock),
                        (uint32_t)SW_MIN(buffers + on_disk, INT32_MAX / 64), false);
}

void sw_spool_free(SwSpool *spool)
{
    sw_pool_free(&spool->buffers);
    sw_pool_free(&spool->blocks);
}

/* Arrivals cannot take these buffers, so every lane can always be read back. */
static uint32_t reserved_buffers(const SwSpool *spool)
{
    return spool->config.disk ? SW_BANDS : 0;
}

static void seal(SwSpool *spool, SwBlock *block)
{
    if (!block || block->sealed)
        return;
    block->sealed = true;
    sw_pager_offer(spool, block);
}

static SwBlock *open_block(SwSpool *spool, SwQueue *queue)
{
    if (sw_pool_left(&spool->buffers) <= reserved_buffers(spool) ||
        sw_pool_left(&spool->blocks) == 0)
        return NULL;

    SwBlock *block = sw_pool_get(&spool->blocks);
    *block = (SwBlock){
        .queue = queue,
        .data = sw_pool_get(&spool->buffers),
        .start = sizeof(SwBlockHeader),
        .end = sizeof(SwBlockHeader),
        .earliest = SW_NEVER,
        .readable = !spool->config.through_disk,
    };
    TAILQ_INSERT_TAIL(&queue->blocks, block, in_queue);
    spool->occupied |= 1U << queue->lane;
    spool->stirred = true;
    return block;
}

static void append(SwSpool *spool, SwBlock *block, const SwRecord *record, const SwFrame *frame)
{
    uint8_t *at = block->data + block->end;
    const uint32_t size = sw_record_size(record);

    /* The padding would otherwise carry bytes of an earlier packet. */
    memset(at + size - 8, 0, 8);
    memcpy(at, record, sizeof(*record));
    if (block->start == block->end)
        block->first = *record;
    block->end += size;
    block->last_queued_ms = record->queued_ms;
    if (!frame)
        return;
    sw_frame_copy(frame, at + sizeof(*record), record->length);
    block->earliest = SW_MIN(block->earliest, record->origin.timestamp);
    block->latest = SW_MAX(block->latest, record->origin.timestamp);
    block->empty += sw_record_is_empty(record);
    spool->lanes[block->queue->lane].empty += sw_record_is_empty(record);
    sw_amount_add(&block->amount, 1, record->length);
    sw_amount_add(&spool->lanes[block->queue->lane].amount, 1, record->length);
}

bool sw_spool_push(SwSpool *spool, SwBand lane, bool memory_only, const SwRecord *record,
                   const SwFrame *frame)
{
    SwSpoolLane *target = &spool->lanes[lane];
    SwQueue *queue = &target->queue[memory_only];
    const bool was_empty = !(spool->occupied & 1U << lane);
    SwBlock *block = TAILQ_LAST(&queue->blocks, SwBlocks);
    const size_t size = sw_record_size(record);
    SwRecord ordered = *record;

    if (sizeof(SwBlockHeader) + size > spool->buffers.item_size)
        return false;
    if (!block || block->sealed || block->end + size > spool->buffers.item_size) {
        seal(spool, block);
        block = open_block(spool, queue);
        if (!block)
            return false;
    }
    target->unsorted =
        !was_empty && (target->unsorted || (int32_t)(record->queued_ms - target->newest_ms) < 0);
    target->newest_ms = record->queued_ms;
    ordered.order = spool->next_order++;
    append(spool, block, &ordered, frame);
    return true;
}

SwBlock *sw_spool_front(const SwSpool *spool, SwBand lane)
{
    SwBlock *any = TAILQ_FIRST(&spool->lanes[lane].queue[false].blocks);
    SwBlock *memory_only = TAILQ_FIRST(&spool->lanes[lane].queue[true].blocks);

    if (!any || !memory_only)
        return any ? any : memory_only;
    return (int32_t)(any->first.order - memory_only->first.order) < 0 ? any : memory_only;
}

static void remove_block(SwSpool *spool, SwBlock *block)
{
    const SwBand lane = block->queue->lane;

    TAILQ_REMOVE(&block->queue->blocks, block, in_queue);
    if (!sw_spool_front(spool, lane))
        spool->occupied &= ~(1U << lane);
    sw_pager_retire(spool, block);
}

void sw_spool_pop(SwSpool *spool, SwBlock *front)
{
    const SwRecord *record = sw_block_peek(front);

    if (!record->notice) {
        front->empty -= sw_record_is_empty(record);
        spool->lanes[front->queue->lane].empty -= sw_record_is_empty(record);
        sw_amount_take(&front->amount, 1, record->length);
        sw_amount_take(&spool->lanes[front->queue->lane].amount, 1, record->length);
    }
    front->start += sw_record_size(record);
    if (front->start == front->end)
        remove_block(spool, front);
    else
        front->first = *sw_block_peek(front);
}

void sw_spool_abandon(SwSpool *spool, SwBlock *block)
{
    sw_amount_add(&spool->lost, block->amount.packets, block->amount.bytes);
    sw_amount_take(&spool->lanes[block->queue->lane].amount, block->amount.packets,
                   block->amount.bytes);
    spool->lanes[block->queue->lane].empty -= block->empty;
    spool->losses++;
    remove_block(spool, block);
}

void sw_spool_seal(SwSpool *spool)
{
    for (SwBand lane = 0; lane < SW_BANDS; lane++) {
        for (int memory_only = 0; memory_only < 2; memory_only++)
            seal(spool, TAILQ_LAST(&spool->lanes[lane].queue[memory_only].blocks, SwBlocks));
    }
}

SwTime sw_spool_earliest(const SwSpool *spool, SwBand lane)
{
    const SwBlock *block = sw_spool_front(spool, lane);
    SwTime earliest = block ? block->first.origin.timestamp : SW_NEVER;

    for (int memory_only = 0; spool->lanes[lane].unsorted && memory_only < 2; memory_only++) {
        TAILQ_FOREACH (block, &spool->lanes[lane].queue[memory_only].blocks, in_queue)
            earliest = SW_MIN(earliest, block->earliest);
    }
    return earliest;
}

SwAmount sw_spool_backlog(const SwSpool *spool)
{
    SwAmount total = { 0 };

    for (SwBand lane = 0; lane < SW_BANDS; lane++)
        sw_amount_add(&total, spool->lanes[lane].amount.packets, spool->lanes[lane].amount.bytes);
    return total;
}

bool sw_spool_is_flooded(const SwSpool *spool, SwBand lane)
{
    const uint64_t packets = spool->lanes[lane].amount.packets;

    return packets >= FLOOD_PACKETS &&
           (packets - spool->lanes[lane].empty) * FLOOD_PACKETS_A_PAYLOAD < packets;
}

double sw_spool_fill(const SwSpool *spool)
{
    const double usable = spool->buffers.count - reserved_buffers(spool);

    return SW_MIN(spool->buffers.used / usable, 1);
}
