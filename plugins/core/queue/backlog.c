/* SPDX-License-Identifier: GPL-2.0-only */
#include "core/queue/backlog.h"

#include <string.h>

/* Longer runs gain the engine nothing more, and keep other flows waiting. */
#define MAX_RUN_SIZE (256 * SW_KB)
/* The index has room for a disk full of runs of this size, up to a gigabyte for all gates. */
#define SMALL_RUN_SIZE (2 * SW_KB)
#define MAX_RUNS       (SW_GB / sizeof(SwRun))
#define CELLS_A_RUN    8 /* on ordinary traffic */
/* Arrivals leave so much, because filtering a run needs a cell before it frees one. */
#define RESERVE (4 * (size_t)SW_CELL_SIZE)
/* How far runs of one service may overtake others. */
#define ALIKE_MS 200
/* Runs that a search for the next to serve may look at. */
#define MAX_STEPS 32

#define NOT_SIMPLE (SW_RECORD_TUNNELLED | SW_RECORD_FRAGMENT | SW_RECORD_RELATED)

static uint32_t count_runs(uint64_t cells, uint64_t disk_size, unsigned gates)
{
    return (uint32_t)(cells + SW_MIN(disk_size / SMALL_RUN_SIZE, MAX_RUNS / gates));
}

uint64_t sw_backlog_index_size(uint64_t memory, uint64_t disk_size)
{
    return count_runs(memory / SW_CELL_SIZE, disk_size, 1) * sizeof(SwRun);
}

bool sw_backlog_init(SwBacklog *backlog, const SwBacklogConfig *config)
{
    const uint64_t disk_size = config->blocks.disk ? config->disk_size : 0;
    const uint64_t cells = (uint64_t)config->arena->batch * config->arena->batches;
    const uint32_t runs = count_runs(cells, disk_size, SW_MAX(config->gates, 1));

    memset(backlog, 0, offsetof(SwBacklog, scratch));
    backlog->cells.arena = config->arena;
    backlog->run_ms = config->run_ms;
    for (SwBandList *band = backlog->bands; band < backlog->bands + SW_BANDS; band++) {
        TAILQ_INIT(&band->runs);
        TAILQ_INIT(&band->in_memory[false]);
        TAILQ_INIT(&band->in_memory[true]);
    }
    if (!sw_blocks_init(&backlog->blocks, &config->blocks, runs / 4) ||
        !sw_pool_init(&backlog->runs, sizeof(SwRun), runs, false))
        return false;
    if (config->blocks.prefault)
        sw_pool_prefault(&backlog->runs,
                         (uint32_t)(cells / CELLS_A_RUN / SW_MAX(config->gates, 1)));
    return true;
}

void sw_backlog_free(SwBacklog *backlog)
{
    sw_blocks_free(&backlog->blocks);
    sw_pool_free(&backlog->runs);
}

/* A run's place in its queue. */

static SwRun *run_at(const SwBacklog *backlog, uint32_t id)
{
    return (SwRun *)backlog->runs.memory + (id - 1);
}

static uint32_t id_of(const SwBacklog *backlog, const SwRun *run)
{
    return (uint32_t)(run - run_at(backlog, 1)) + 1;
}

SwRun *sw_queue_last(const SwBacklog *backlog, SwQueue queue)
{
    return queue != 0 ? run_at(backlog, queue) : NULL;
}

SwRun *sw_queue_first(const SwBacklog *backlog, SwQueue queue)
{
    return queue != 0 ? run_at(backlog, run_at(backlog, queue)->later) : NULL;
}

SwRun *sw_run_before(const SwBacklog *backlog, const SwRun *run)
{
    return run->earlier != *run->queue ? run_at(backlog, run->earlier) : NULL;
}

SwRun *sw_run_after(const SwBacklog *backlog, const SwRun *run)
{
    return id_of(backlog, run) != *run->queue ? run_at(backlog, run->later) : NULL;
}

static void join_queue(SwBacklog *backlog, SwRun *run, SwQueue *queue)
{
    const uint32_t id = id_of(backlog, run);

    run->queue = queue;
    run->earlier = *queue != 0 ? *queue : id;
    run->later = *queue != 0 ? run_at(backlog, *queue)->later : id;
    run_at(backlog, run->earlier)->later = run_at(backlog, run->later)->earlier = id;
    *queue = id;
}

static void leave_queue(SwBacklog *backlog, SwRun *run)
{
    const uint32_t id = id_of(backlog, run);

    run_at(backlog, run->earlier)->later = run->later;
    run_at(backlog, run->later)->earlier = run->earlier;
    if (*run->queue == id)
        *run->queue = run->earlier != id ? run->earlier : 0;
}

void sw_queue_splice(SwBacklog *backlog, SwQueue *from, SwQueue *to)
{
    for (SwRun *run; (run = sw_queue_first(backlog, *from));) {
        leave_queue(backlog, run);
        join_queue(backlog, run, to);
    }
}

/* Its place in memory or in a block. */

static void join_memory(SwBacklog *backlog, SwRun *run)
{
    TAILQ_INSERT_TAIL(&backlog->bands[run->band].in_memory[run->pinned], run, in_store);
}

static void leave_memory(SwBacklog *backlog, SwRun *run)
{
    if (backlog->sweep == run)
        backlog->sweep = TAILQ_NEXT(run, in_store);
    if (backlog->bands[run->band].resident == run)
        backlog->bands[run->band].resident = TAILQ_NEXT(run, in_store);
    TAILQ_REMOVE(&backlog->bands[run->band].in_memory[run->pinned], run, in_store);
}

void sw_run_pin(SwBacklog *backlog, SwRun *run, bool pinned)
{
    leave_memory(backlog, run);
    run->pinned = pinned;
    join_memory(backlog, run);
}

void sw_run_store(SwBacklog *backlog, SwRun *run, SwBlock *block, uint32_t offset)
{
    sw_chain_read(&backlog->cells, &run->chain, block->data + offset, run->size);
    sw_chain_consume(&backlog->cells, &run->chain, run->size);
    leave_memory(backlog, run);
    TAILQ_INSERT_TAIL(&block->runs, run, in_store);
    if (backlog->bands[run->band].ahead == run)
        backlog->bands[run->band].ahead = NULL;
    run->block = block;
    run->offset = offset;
    run->closed = true;
}

SwRun *sw_backlog_sweep(SwBacklog *backlog)
{
    for (unsigned lists = 0; !backlog->sweep && lists < 2 * SW_BANDS; lists++) {
        const unsigned list = backlog->sweep_list = (backlog->sweep_list + 1) % (2 * SW_BANDS);

        backlog->sweep = TAILQ_FIRST(&backlog->bands[list / 2].in_memory[list % 2]);
    }

    SwRun *run = backlog->sweep;
    if (run)
        backlog->sweep = TAILQ_NEXT(run, in_store);
    return run;
}

/* Its place in a band. */

static void join_band(SwBacklog *backlog, SwRun *run, SwBand index, uint32_t now_ms)
{
    SwBandList *band = &backlog->bands[index];
    const SwAmount amount = sw_run_amount(run);

    run->band = (uint8_t)index;
    run->number = backlog->next_run++;
    run->queued_ms = now_ms;
    TAILQ_INSERT_TAIL(&band->runs, run, in_band);
    if (!band->not_due)
        band->not_due = run;
    sw_amount_add(&band->amount, amount.packets, amount.bytes);
    backlog->occupied |= 1U << index;
}

static void note_late(SwBacklog *backlog, SwRun *run)
{
    SwBandList *band = &backlog->bands[run->band];

    if (band->late[!band->filling].runs == 0)
        band->filling = !band->filling;
    if (band->late[band->filling].runs++ == 0 || run->earliest < band->late[band->filling].earliest)
        band->late[band->filling].earliest = run->earliest;
    run->late = (band->filling + 1) & 3;
}

static void leave_band(SwBacklog *backlog, SwRun *run)
{
    SwBandList *band = &backlog->bands[run->band];
    const SwAmount amount = sw_run_amount(run);

    if (band->skipped == run)
        band->skipped = TAILQ_PREV(run, SwRuns, in_band);
    if (band->ahead == run)
        band->ahead = NULL;
    if (band->sweep == run)
        band->sweep = TAILQ_PREV(run, SwRuns, in_band);
    if (band->stale == run)
        band->stale = TAILQ_NEXT(run, in_band);
    if (band->outbound == run)
        band->outbound = TAILQ_NEXT(run, in_band);
    if (band->to_move == run)
        band->to_move = TAILQ_NEXT(run, in_band);
    if (band->not_due == run)
        band->not_due = TAILQ_NEXT(run, in_band);
    if (run->late)
        band->late[run->late - 1].runs--;
    band->due_size -= run->due ? sw_run_footprint(run) : 0;
    run->due = false;
    run->late = 0;
    sw_amount_take(&band->amount, amount.packets, amount.bytes);
    TAILQ_REMOVE(&band->runs, run, in_band);
    if (TAILQ_EMPTY(&band->runs))
        backlog->occupied &= ~(1U << run->band);
}

static bool may_follow(const SwBacklog *backlog, const SwRun *next, const SwRun *run)
{
    const SwRun *before = sw_run_before(backlog, next);

    return next != run && !next->block && (!before || before == run);
}

SwRun *sw_run_next_alike(const SwBacklog *backlog, const SwRun *run)
{
    const uint32_t front_ms = sw_band_front(backlog, run->band)->queued_ms;
    SwRun *next = TAILQ_NEXT(run, in_band);

    /* A frame in no flow may yet be part of any to the engine, so nothing overtakes it. */
    for (unsigned left = MAX_STEPS;
         left > 0 && next && next->slot != SW_NO_SLOT && next->queued_ms - front_ms < ALIKE_MS;
         left--, next = TAILQ_NEXT(next, in_band)) {
        if (next->service == run->service && next->simple && may_follow(backlog, next, run))
            return next;
    }
    return NULL;
}

SwRun *sw_run_next_resident(SwBacklog *backlog, const SwRun *run)
{
    SwBandList *band = &backlog->bands[run->band];

    if (!band->resident)
        band->resident = TAILQ_FIRST(&band->in_memory[false]);
    for (unsigned left = MAX_STEPS; left > 0 && band->resident; left--) {
        if (may_follow(backlog, band->resident, run))
            return band->resident;
        band->resident = TAILQ_NEXT(band->resident, in_store);
    }
    return NULL;
}

void sw_run_move(SwBacklog *backlog, SwRun *run, SwBand band, uint32_t now_ms)
{
    if (!run->block)
        leave_memory(backlog, run);
    leave_band(backlog, run);
    join_band(backlog, run, band, now_ms);
    note_late(backlog, run);
    /* What it holds is older than any command to drop the backlog that is yet to come. */
    run->closed = true;
    if (!run->block)
        join_memory(backlog, run);
}

void sw_runs_move(SwBacklog *backlog, SwRun *run, SwBand band, uint32_t now_ms)
{
    for (; run; run = sw_run_after(backlog, run))
        sw_run_move(backlog, run, band, now_ms);
}

void sw_queue_move(SwBacklog *backlog, SwQueue queue, SwBand band, uint32_t now_ms)
{
    if (queue != 0)
        sw_runs_move(backlog, sw_queue_first(backlog, queue), band, now_ms);
}

/* Its records. */

static void count_in(SwBacklog *backlog, SwRun *run, const SwRecord *record)
{
    run->records++;
    run->size += sw_record_size(record);
    if (record->notice)
        return;
    run->packets[record->side]++;
    run->bytes[record->side] += record->length;
    run->payload += record->payload;
    sw_amount_add(&backlog->bands[run->band].amount, 1, record->length);
}

static void count_out(SwBacklog *backlog, SwRun *run, const SwRecord *record)
{
    run->records--;
    run->size -= sw_record_size(record);
    if (record->notice)
        return;
    run->packets[record->side]--;
    run->bytes[record->side] -= record->length;
    run->payload -= record->payload;
    sw_amount_take(&backlog->bands[run->band].amount, 1, record->length);
}

static bool takes(const SwBacklog *backlog, const SwRun *run, SwPlacement to,
                  const SwRecord *record, uint32_t now_ms)
{
    const uint32_t most = (uint32_t)SW_MIN(backlog->blocks.config.block_size / 2, MAX_RUN_SIZE);

    /* A related packet must not overtake the fragments that came before it in another queue. */
    return run->band == to.band && run->memory_only == to.memory_only && !run->closed &&
           run->grown + sw_record_size(record) <= most &&
           now_ms - run->queued_ms < backlog->run_ms && !sw_run_is_sealed(backlog, run) &&
           !(record->flags & SW_RECORD_RELATED);
}

static SwRun *open_run(SwBacklog *backlog, SwPlacement to, const SwRecord *record, uint32_t now_ms)
{
    SwRun *run = sw_pool_get(&backlog->runs);

    if (!run)
        return NULL;
    *run = (SwRun){
        .earliest = record->origin.timestamp,
        .depth = record->depth,
        .key = record->key,
        .slot = record->slot,
        .generation = record->generation,
        .service = to.service,
        .simple = record->slot != SW_NO_SLOT,
        .memory_only = to.memory_only,
        .pinned = to.memory_only,
    };
    join_queue(backlog, run, to.queue);
    join_band(backlog, run, to.band, now_ms);
    join_memory(backlog, run);
    if (record->queued_ms != now_ms)
        note_late(backlog, run);
    return run;
}

static SwBand band_in_order(SwBacklog *backlog, SwPlacement to, uint32_t now_ms)
{
    SwRun *run = sw_queue_last(backlog, *to.queue);
    SwRun *surplus = NULL;

    if (run && to.band == SW_BAND_SUSPECT && run->band == SW_BAND_LATE_SUSPECT)
        return SW_BAND_LATE_SUSPECT;
    if (to.band >= SW_BAND_SURPLUS)
        return to.band;
    for (; run && run->band == SW_BAND_SURPLUS; run = sw_run_before(backlog, run))
        surplus = run;

    const SwBand band =
        run && run->band < SW_BAND_OVERDUE ? SW_MAX(to.band, (SwBand)run->band) : to.band;
    if (surplus)
        sw_runs_move(backlog, surplus, band, now_ms);
    return band;
}

void sw_backlog_copy(SwBacklog *backlog, SwCells *cells, SwChain *chain, const SwRecord *record,
                     const SwFrame *frame)
{
    static const uint8_t padding[8];

    sw_chain_write(cells, chain, record, sizeof(*record));
    if (!frame)
        return;
    if (frame->vlan_tci != 0)
        sw_frame_copy(frame, backlog->scratch, record->length);
    sw_chain_write(cells, chain, frame->vlan_tci != 0 ? backlog->scratch : frame->data,
                   record->length);
    sw_chain_write(cells, chain, padding, -record->length & 7);
}

static void append(SwBacklog *backlog, SwRun *run, const SwRecord *record, const SwFrame *frame)
{
    sw_backlog_copy(backlog, &backlog->cells, &run->chain, record, frame);
    if (frame) {
        run->earliest = SW_MIN(run->earliest, record->origin.timestamp);
        run->latest = SW_MAX(run->latest, record->origin.timestamp);
        run->key = run->key == record->key ? run->key : 0;
    }
    count_in(backlog, run, record);
    run->grown += sw_record_size(record);
    run->simple &= record->slot == run->slot && record->generation == run->generation &&
                   !(record->flags & NOT_SIMPLE);
    run->closes |= record->notice || (record->flags & SW_RECORD_CLOSER);
    run->head |= (record->flags & SW_RECORD_HEAD) != 0;
    run->has_syn |= (record->flags & SW_RECORD_SYN) != 0;
    run->acks_fin |= (record->flags & SW_RECORD_ACKS_FIN ? 1U << record->side : 0) & 3;
    run->expendable |= (record->flags & SW_RECORD_EXPENDABLE) != 0;
    backlog->turnover += sw_record_size(record);
}

bool sw_backlog_push(SwBacklog *backlog, SwPlacement to, const SwRecord *record,
                     const SwFrame *frame, uint32_t now_ms)
{
    const size_t size = sw_record_size(record);

    if (size > SW_MAX_RECORD_SIZE || !sw_cells_reserve(&backlog->cells, size + RESERVE))
        return false;
    to.band = band_in_order(backlog, to, now_ms);

    SwRun *run = sw_queue_last(backlog, *to.queue);
    if (!run || !takes(backlog, run, to, record, now_ms))
        run = open_run(backlog, to, record, now_ms);
    if (!run)
        return false;
    if (run->hosts.ip_version == 0 && to.tuple)
        run->hosts = sw_hosts_of(to.tuple, to.client);
    append(backlog, run, record, frame);
    return true;
}

const SwRecord *sw_run_peek(SwBacklog *backlog, const SwRun *run)
{
    SwRecord *record = (SwRecord *)backlog->scratch;

    if (run->block)
        return (const SwRecord *)(run->block->data + run->offset);
    sw_chain_read(&backlog->cells, &run->chain, record, sizeof(*record));
    sw_chain_read(&backlog->cells, &run->chain, record, sw_record_size(record));
    return record;
}

static void consume(SwBacklog *backlog, SwRun *run, const SwRecord *record)
{
    count_out(backlog, run, record);
    if (run->block) {
        sw_block_note_gone(&backlog->blocks, run, sw_record_size(record));
        run->offset += sw_record_size(record);
        run->block->stale = true;
    } else {
        sw_chain_consume(&backlog->cells, &run->chain, sw_record_size(record));
    }
}

void sw_run_remove(SwBacklog *backlog, SwRun *run)
{
    if (run->block) {
        sw_block_note_gone(&backlog->blocks, run, run->size);
        sw_block_remove(&backlog->blocks, run->block, run);
    } else {
        if (run->size > 0)
            sw_chain_consume(&backlog->cells, &run->chain, run->size);
        leave_memory(backlog, run);
    }
    backlog->turnover += run->grown;
    leave_band(backlog, run);
    leave_queue(backlog, run);
    sw_pool_put(&backlog->runs, run);
}

void sw_run_pop(SwBacklog *backlog, SwRun *run, const SwRecord *record)
{
    consume(backlog, run, record);
    run->depth = record->depth + (record->notice ? 0 : record->payload);
    /* Records have left the cache by their turn, so the next is fetched ahead of it. */
    if (run->records == 0)
        sw_run_remove(backlog, run);
    else if (run->block)
        __builtin_prefetch(run->block->data + run->offset);
    else
        sw_chain_prefetch(&backlog->cells, &run->chain);
}

bool sw_run_filter(SwBacklog *backlog, SwRun *run, SwRecordFilter *filter, void *context)
{
    SwChain kept = { 0 };

    run->closed = run->filtered = true;
    for (uint32_t left = run->records; left > 0; left--) {
        const SwRecord *record = sw_run_peek(backlog, run);
        const uint32_t size = sw_record_size(record);

        consume(backlog, run, record);
        if (filter(context, record, sw_cells_reserve(&backlog->cells, size))) {
            sw_chain_write(&backlog->cells, &kept, record, size);
            count_in(backlog, run, record);
        }
    }
    if (run->records == 0) {
        sw_run_remove(backlog, run);
        return false;
    }
    run->chain = kept;
    if (run->block) {
        sw_block_remove(&backlog->blocks, run->block, run);
        run->block = NULL;
        join_memory(backlog, run);
    }
    return true;
}

/* The whole. */

void sw_backlog_seal(SwBacklog *backlog)
{
    backlog->first_open = backlog->next_run;
    backlog->turnover += backlog->blocks.config.block_size;
}

SwAmount sw_backlog_amount(const SwBacklog *backlog)
{
    SwAmount total = { 0 };

    for (const SwBandList *band = backlog->bands; band < backlog->bands + SW_BANDS; band++)
        sw_amount_add(&total, band->amount.packets, band->amount.bytes);
    return total;
}

uint64_t sw_backlog_memory(const SwBacklog *backlog)
{
    return (uint64_t)backlog->cells.used * SW_CELL_SIZE +
           backlog->blocks.buffers.used * backlog->blocks.buffers.item_size;
}

bool sw_backlog_needs_long_runs(const SwBacklog *backlog)
{
    return backlog->blocks.config.disk && backlog->runs.used > backlog->runs.count / 2;
}

double sw_backlog_fill(const SwBacklog *backlog)
{
    const double of_cells = sw_cells_fill(&backlog->cells);
    const double of_runs = (double)backlog->runs.used / backlog->runs.count;

    return SW_MAX(of_cells, of_runs);
}

SwTime sw_backlog_earliest(const SwBacklog *backlog)
{
    SwTime earliest = SW_NEVER;

    for (const SwBandList *band = backlog->bands; band < backlog->bands + SW_BANDS; band++) {
        if (!TAILQ_EMPTY(&band->runs))
            earliest = SW_MIN(earliest, TAILQ_FIRST(&band->runs)->earliest);
        for (size_t i = 0; i < SW_COUNT(band->late); i++) {
            if (band->late[i].runs > 0)
                earliest = SW_MIN(earliest, band->late[i].earliest);
        }
    }
    return earliest;
}
