/* SPDX-License-Identifier: GPL-2.0-only */
#include "core/archive/archive.h"

#include "core/archive/ageing.h"
#include "core/base/clock.h"
#include "core/base/pool.h"
#include "core/base/thread.h"
#include "core/packet/label.h"

#include <errno.h>
#include <semaphore.h>
#include <stdlib.h>
#include <unistd.h>

#define SLOTS 64
/* The slot that is being written has no index, so a search reads all of it. */
#define MAX_SLOT_SIZE (128 * SW_MB)
/* New blocks leave so many slots free for the result of ageing, which starts a slot sooner. */
#define AGEING_ROOM   2
#define LOW_WATER     3
#define STEPS_A_BLOCK 6
/* A slot goes when its first packet is too old, so it spans only a part of `max-age`. */
#define SPANS_AN_AGE    16
#define REVIEW_INTERVAL (5 * SW_SECOND)

#define PENDING_MARKS 16384
#define BYTES_A_MARK  (2 * SW_KB)
#define BEFORE_CHANGE (30 * SW_SECOND)
#define AFTER_CHANGE  (60 * SW_SECOND)
#define CLOSE_SECONDS 10

struct SwArchive {
    SwMpscList inbox;
    sem_t wake;
    atomic_bool closing;
    pthread_t thread;
    _Atomic uint64_t marks[PENDING_MARKS]; /* the kind above the key; 0 for none */
    _Atomic uint32_t marks_added;
    _Atomic SwTime change; /* or 0 */
    _Atomic uint64_t used;
    _Atomic uint64_t written;
    _Atomic uint64_t errors;
    atomic_bool failing;
    uint32_t block_size;

    /* The thread's own. */
    SwArchiveConfig config;
    const SwParseOptions *parse;
    SwLog *log;
    SwFolder folder;
    SwCoder coder;
    SwPool buffers;
    SwJobs jobs;
    uint32_t marks_taken;
    uint32_t marks_seen; /* `marks_added`, a round ago */
    SwKeySet marked[SW_KEPT_KINDS];
    SwCatalog catalog;
    uint64_t capacity;
    SwTime next_review;
    SwTime last_trouble;
    SwSlot slot; /* the latest that was begun */
    SwSlotWriter writer;
    SwBlockHeader *spare;
    SwFlowEntry named[SW_RECENT_FLOWS];
    SwAgeing ageing;
    bool ageing_failed;
};

static void note_trouble(SwArchive *archive, int error)
{
    archive->errors++;
    archive->last_trouble = sw_clock_steady();
    if (!atomic_exchange(&archive->failing, true))
        sw_log(archive->log, true,
               "cannot write to the archive in %s: %s; what it skips is counted",
               archive->config.directory, strerror(error));
}

static void end_slot(SwArchive *archive)
{
    if (archive->writer.segment)
        sw_slot_finish(&archive->writer, &archive->slot, archive->spare);
}

/* Lists the folder, which an operator may have changed, and deletes what is too old. */
static void review(SwArchive *archive)
{
    SwCatalog *catalog = &archive->catalog;
    SwFolder *folder = &archive->folder;
    const SwTime now = sw_clock_wall();
    const SwTime interval = SW_MIN(archive->ageing.slot_span, REVIEW_INTERVAL);
    int64_t room = 0;

    if (now - archive->slot.first >= SW_MIN(archive->ageing.slot_span, 3600 * SW_SECOND))
        end_slot(archive);

    int error = sw_catalog_read(catalog, folder);
    const SwSlot *slots = catalog->slots.items;
    uint32_t expired = 0;

    while (expired < catalog->slots.count &&
           now + interval - slots[expired].first >= archive->config.max_age)
        sw_slot_delete(folder, &slots[expired++]);
    if (expired > 0)
        error = sw_catalog_read(catalog, folder);
    if (error)
        note_trouble(archive, error);
    else
        folder->used = catalog->size;
    /* The spool stops at one reserve, so on the same filesystem the archive shrinks first. */
    sw_folder_room(folder, 2, &room);
    archive->capacity =
        (uint64_t)SW_CLAMP((int64_t)folder->used + room, 0, (int64_t)archive->config.max_size);
    /* It never shrinks, since ageing needs room for the slots that there are. */
    archive->ageing.slot_size =
        SW_CLAMP(archive->capacity / SLOTS, archive->ageing.slot_size, MAX_SLOT_SIZE);
    archive->next_review = sw_clock_steady() + interval;
}

/* What may be in use, with so many slots free after another block and its index. */
static uint64_t limit_for(const SwArchive *archive, unsigned slots)
{
    const uint64_t kept_free =
        slots * archive->ageing.slot_size + sw_archive_block_size(archive) + 2 * SW_BLOCK_ALIGNMENT;

    return archive->capacity - SW_MIN(kept_free, archive->capacity);
}

static bool has_room(const SwArchive *archive, unsigned slots)
{
    return archive->folder.used < limit_for(archive, slots);
}

/* Returns false if there is nothing to gain. */
static bool start_ageing(SwArchive *archive)
{
    SwAgeing *ageing = &archive->ageing;
    SwPlan plan;

    review(archive);

    const SwSlot *slots = archive->catalog.slots.items;
    uint32_t count = archive->catalog.slots.count;
    count -= count > 0 && archive->writer.segment && slots[count - 1].first == archive->slot.first;
    if (count == 0 || has_room(archive, LOW_WATER))
        return false;
    ageing->marked.pins = archive->catalog.pins.items;
    ageing->marked.pin_count = archive->catalog.pins.count;

    const uint64_t target = limit_for(archive, LOW_WATER + 1);
    if (!archive->ageing_failed && sw_retention_plan(slots, count, target, &plan) &&
        sw_ageing_start(ageing, slots, count, &plan) == 0)
        return true;
    /* With no room to rewrite anything, this is the way to get some. */
    const uint64_t before = archive->folder.used;
    archive->ageing_failed = false;
    sw_slot_delete(&archive->folder, slots);
    review(archive);
    return archive->folder.used < before;
}

static bool age(SwArchive *archive)
{
    SwAgeing *ageing = &archive->ageing;
    const uint64_t unreadable = ageing->unreadable;

    if (!ageing->active)
        return !has_room(archive, LOW_WATER) && start_ageing(archive);

    const int error = sw_ageing_step(ageing);
    archive->ageing_failed = error != 0;
    archive->errors += ageing->unreadable > unreadable;
    if (unreadable == 0 && ageing->unreadable > 0)
        sw_log(
            archive->log, true,
            "the archive in %s has blocks that are damaged or have another key; they go as it ages",
            archive->config.directory);
    if (error && error != EDQUOT && error != ENOSPC)
        note_trouble(archive, error);
    if (!ageing->active)
        review(archive);
    return true;
}

/* The hash takes as long as storing a packet, so it is worked out once for each flow. */
static void name_flows(SwArchive *archive, SwBlockHeader *block)
{
    for (SwRecord *record = NULL; (record = sw_record_next(block, record));) {
        SwFlowEntry *known = &archive->named[record->key % SW_RECENT_FLOWS];
        const SwFrame frame = sw_record_frame(record);
        SwHeaders headers;

        if (known->key != record->key && record->key != 0 &&
            sw_parse(&frame, archive->parse, &headers))
            *known = (SwFlowEntry){ sw_community_id(&headers.tuple, archive->config.community_seed),
                                    .key = record->key };
        record->community = known->key == record->key ? known->community : 0;
    }
}

static int write_block(SwArchive *archive, SwBlockHeader *block)
{
    SwSlotWriter *writer = &archive->writer;
    char name[SW_FILE_NAME_SIZE];
    int error = 0;

    if (sw_slot_size(writer) + block->end > archive->ageing.slot_size)
        end_slot(archive);
    while (!has_room(archive, AGEING_ROOM)) {
        if (!age(archive))
            return ENOSPC;
    }
    if (!writer->segment) {
        archive->slot.first = archive->slot.last = SW_MAX(sw_clock_wall(), archive->slot.last + 1);
        sw_slot_name(&archive->slot, SW_SLOT_SUFFIX, name);
        error = sw_slot_begin(writer, name);
    }
    name_flows(archive, block);
    return error ? error : sw_slot_append(writer, block, false);
}

static void perform(SwArchive *archive, SwDiskJob *job)
{
    SwBlockHeader *block = (SwBlockHeader *)job->data;

    job->error = write_block(archive, block);
    if (job->error)
        note_trouble(archive, job->error);
    else
        archive->written += sw_coded_extent(&archive->coder, block);
    if (!job->error && archive->failing &&
        sw_clock_steady() - archive->last_trouble > REVIEW_INTERVAL) {
        archive->failing = false;
        archive->log(false, "the archive is being written again");
    }
    sw_mpsc_push(job->reply_to, &job->node);
}

static bool add_mark(SwArchive *archive, uint32_t key, uint64_t kind)
{
    return kind < SW_KEPT_KINDS && archive->marked[kind].sets &&
           sw_key_set_add(&archive->marked[kind], key);
}

/* A mark goes into the next index, from which a later run gets it back. */
static void take_marks(SwArchive *archive)
{
    const uint32_t added = archive->marks_added;
    const SwTime change = atomic_exchange(&archive->change, 0);

    archive->marks_taken = added - SW_MIN(added - archive->marks_taken, PENDING_MARKS);
    for (; archive->marks_taken != added; archive->marks_taken++) {
        const uint64_t mark =
            atomic_exchange(&archive->marks[archive->marks_taken % PENDING_MARKS], 0);
        const SwFlowEntry entry = { 0, (uint32_t)mark, SW_PAGE_OF_MARK + (uint32_t)(mark >> 32) };

        /* It is about to be written. After a round, it was one that went while the ring lapped. */
        if (mark == 0 && added - archive->marks_taken <= added - archive->marks_seen)
            break;
        if (mark != 0 && add_mark(archive, entry.key, mark >> 32) &&
            sw_slot_size(&archive->writer) < archive->ageing.slot_size)
            sw_array_add(&archive->writer.index, &entry, sizeof(entry), 1);
    }
    archive->marks_seen = added;
    if (change != 0)
        sw_pin_create(&archive->folder, change - BEFORE_CHANGE, change + AFTER_CHANGE);
}

/* Slots that have been aged have their marks in their records. */
static void recall_marks(SwArchive *archive)
{
    const SwSlot *slots = archive->catalog.slots.items;
    SwBlockHeader *block = archive->spare;
    const SwFlowEntry *entries = (const SwFlowEntry *)(block + 1);

    for (uint32_t i = 0; i < archive->catalog.slots.count; i++) {
        archive->slot.last = SW_MAX(archive->slot.last, slots[i].last);
        if (slots[i].level > 0)
            continue;

        SwSlotReader reader = sw_slot_open(&archive->folder, &slots[i], SW_INDEX_SUFFIX);
        while (sw_slot_read(&reader, &archive->coder, block)) {
            for (size_t n = 0; n < (block->index - sizeof(*block)) / sizeof(*entries); n++)
                add_mark(archive, entries[n].key, entries[n].page - SW_PAGE_OF_MARK);
        }
    }
}

static void *run(void *argument)
{
    SwArchive *archive = argument;

    recall_marks(archive);
    for (;;) {
        const bool closing =
            archive->closing; /* read first, so no job posted before it is missed */
        bool busy = false;

        take_marks(archive);
        for (SwListNode *node = sw_mpsc_take_all(&archive->inbox), *next; node; node = next) {
            next = node->next;
            sw_jobs_append(&archive->jobs, node);
        }
        if (!archive->ageing.active && sw_clock_steady() >= archive->next_review)
            review(archive);
        if (archive->jobs.first)
            perform(archive, sw_jobs_take(&archive->jobs));
        else if (closing)
            break;
        for (unsigned step = 0; step < STEPS_A_BLOCK && (busy = age(archive)); step++)
            continue;
        archive->used = archive->folder.used;
        if (!busy && !archive->jobs.first && !closing)
            sw_thread_await(&archive->wake, SW_SECOND / 4);
    }
    sw_ageing_abandon(&archive->ageing);
    end_slot(archive);
    return NULL;
}

static void destroy(SwArchive *archive)
{
    for (SwKept kind = 0; kind < SW_KEPT_KINDS; kind++)
        free(archive->marked[kind].sets);
    sw_array_free(&archive->writer.index);
    sw_catalog_free(&archive->catalog);
    sw_pool_free(&archive->buffers);
    sw_coder_free(&archive->coder);
    sw_folder_close(&archive->folder);
    sem_destroy(&archive->wake);
    free(archive);
}

static bool allocate(SwArchive *archive)
{
    const uint32_t sets =
        (uint32_t)SW_CLAMP(archive->config.max_size / BYTES_A_MARK, 4096, 1 << 20) / SW_KEY_WAYS;
    SwKeySet *alerted = &archive->marked[SW_KEPT_ALERTED];
    SwKeySet *suspects = &archive->marked[SW_KEPT_SUSPECT];
    SwAgeing *ageing = &archive->ageing;

    *alerted = (SwKeySet){ calloc(sets, sizeof(*alerted->sets)), sets };
    *suspects = (SwKeySet){ calloc(sets, sizeof(*suspects->sets)), sets };
    if (!alerted->sets || !suspects->sets ||
        !sw_coder_init(&archive->coder, &archive->folder.config.key) ||
        !sw_pool_init(&archive->buffers, SW_MAX_BLOCK_SIZE, 3, false))
        return false;
    archive->writer.folder = ageing->writer.folder = &archive->folder;
    archive->writer.coder = ageing->writer.coder = &archive->coder;
    archive->spare = sw_pool_get(&archive->buffers);
    ageing->in = sw_pool_get(&archive->buffers);
    ageing->out = sw_pool_get(&archive->buffers);
    ageing->marked = (SwMarked){ .alerted = alerted, .suspects = suspects };
    ageing->slot_size = SW_MIN_BLOCK_SIZE;
    ageing->slot_span = archive->config.max_age / SPANS_AN_AGE;
    return true;
}

SwArchive *sw_archive_open(const SwArchiveConfig *config, const SwDiskConfig *spool,
                           const SwParseOptions *parse, SwLog *log, SwError *error)
{
    SwArchive *archive = calloc(1, sizeof(*archive));
    SwDiskConfig folder = *spool;

    folder.directory = config->directory;
    folder.max_size = config->max_size;
    if (!archive)
        sw_fail(error, "out of memory");
    if (!archive || !sw_folder_lock(&archive->folder, &folder, error)) {
        free(archive);
        return NULL;
    }
    archive->config = *config;
    archive->parse = parse;
    archive->log = log;
    sem_init(&archive->wake, 0, 0);
    if (allocate(archive) || sw_fail(error, "out of memory")) {
        unlinkat(archive->folder.fd, SW_UNFINISHED, 0);
        review(archive);
        archive->used = archive->folder.used;
        archive->block_size = (uint32_t)SW_MIN(archive->ageing.slot_size, SW_MAX_BLOCK_SIZE) /
                              SW_BLOCK_ALIGNMENT * SW_BLOCK_ALIGNMENT;
        if (sw_thread_start(&archive->thread, "SpillwayArchive", run, archive, spool->confinement,
                            error))
            return archive;
    }
    destroy(archive);
    return NULL;
}

bool sw_archive_close(SwArchive *archive)
{
    archive->closing = true;
    sem_post(&archive->wake);
    if (!sw_thread_join_within(archive->thread, CLOSE_SECONDS))
        return false;
    destroy(archive);
    return true;
}

uint32_t sw_archive_block_size(const SwArchive *archive)
{
    return archive->block_size;
}

void sw_archive_submit(void *archive, SwDiskJob *job)
{
    sw_mpsc_push(&((SwArchive *)archive)->inbox, &job->node);
    sem_post(&((SwArchive *)archive)->wake);
}

void sw_archive_mark(SwArchive *archive, uint32_t key, SwKept kind)
{
    archive->marks[archive->marks_added++ % PENDING_MARKS] = (uint64_t)kind << 32 | key;
}

void sw_archive_note_change(SwArchive *archive, SwTime time)
{
    archive->change = time;
}

SwArchiveStats sw_archive_stats(const SwArchive *archive)
{
    return (SwArchiveStats){ archive->used, archive->written, archive->errors, archive->failing };
}
