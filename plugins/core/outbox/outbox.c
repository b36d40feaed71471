/* SPDX-License-Identifier: GPL-2.0-only */
#include "core/outbox/outbox.h"

#include "core/base/clock.h"
#include "core/base/pool.h"
#include "core/base/thread.h"

#include <stdlib.h>
#include <unistd.h>

/* Their pages are touched only once they are needed, the first buffer's first. */
#define BUFFERS 16
#define LOOK    (200 * SW_MS)
#define EXPIRY  (60 * SW_SECOND)
/* Helpers that are so far behind gain nothing from more. `ship` waits three times as long. */
#define LONGEST_QUEUE (20 * SW_SECOND)
#define CLOSE_SECONDS 10

struct SwOutbox {
    SwMpscList inbox;
    sem_t wake;
    atomic_bool closing;
    atomic_uint allowance; /* buffers that may be taken */
    atomic_uint taken;     /* a bit for each */
    _Atomic SwTime earliest;
    uint8_t *memory;
    SwOutboxBuffer buffers[BUFFERS];
    pthread_t thread;

    pthread_mutex_t stats_lock; /* never held during I/O */
    SwOutboxStats published;

    /* The thread's own. */
    bool simulated;
    SwLog *log;
    SwCoder coder;
    SwOutboxStats stats;
    SwLedger ledger;
};

static unsigned room_in_jobs(const SwOutbox *outbox)
{
    const SwFolder *folder = &outbox->ledger.folder;
    int64_t room = 0;

    /* Twice the reserve, so that the spool is the last to run out. */
    if (sw_folder_room(folder, 2, &room) != 0)
        return 0;
    room = SW_MIN(room, (int64_t)folder->config.max_size - (int64_t)folder->used);
    return (unsigned)SW_CLAMP(room / (int64_t)SW_MAX_JOB_SIZE, 0,
                              SW_MIN(BUFFERS, SW_MAX_OPEN_JOBS - outbox->ledger.count));
}

static void publish(SwOutbox *outbox)
{
    const SwLedger *ledger = &outbox->ledger;
    const SwTime now = sw_clock_steady();
    SwOutboxStats *stats = &outbox->stats;
    SwTime earliest = SW_NEVER;

    stats->oldest = 0;
    for (const SwOpenJob *job = ledger->open; job < ledger->open + ledger->count; job++) {
        earliest = SW_MIN(earliest, job->earliest);
        stats->oldest = SW_MAX(stats->oldest, now - job->written);
    }
    stats->used = ledger->folder.used;
    stats->written = ledger->written;
    stats->open = ledger->count;
    stats->at_home = ledger->closed[SW_JOB_AT_HOME];
    stats->lost = ledger->closed[SW_JOB_FAILED] + ledger->closed[SW_JOB_VANISHED];

    const bool keep_up = outbox->simulated || (stats->has_helpers && stats->oldest < LONGEST_QUEUE);
    outbox->earliest = earliest;
    outbox->allowance = keep_up && !stats->failing ? room_in_jobs(outbox) : 0;
    pthread_mutex_lock(&outbox->stats_lock);
    outbox->published = *stats;
    pthread_mutex_unlock(&outbox->stats_lock);
}

static void write_job(SwOutbox *outbox, SwOutboxBuffer *buffer)
{
    const int error =
        sw_ledger_write(&outbox->ledger, &outbox->coder, &buffer->draft, buffer->tally);

    if (error && !outbox->stats.failing)
        sw_log(outbox->log, true, "cannot write to the outbox in %s: %s; no more flows are shipped",
               outbox->ledger.folder.config.directory, strerror(error));
    if (!error && outbox->stats.failing)
        outbox->log(false, "the outbox is writing to disk again");
    outbox->stats.failing = error != 0;
    outbox->stats.errors += error != 0;
    buffer->error = error;
    publish(outbox);
    sw_mpsc_push(buffer->reply_to, &buffer->node);
}

static void look(SwOutbox *outbox)
{
    const uint64_t vanished = outbox->ledger.closed[SW_JOB_VANISHED];

    sw_ledger_settle(&outbox->ledger);
    if (outbox->ledger.closed[SW_JOB_VANISHED] > vanished)
        sw_log(outbox->log, true, "jobs were deleted from %s; their packets are counted as lost",
               outbox->ledger.folder.config.directory);
    outbox->stats.has_helpers = sw_ledger_has_helpers(&outbox->ledger);
    publish(outbox);
}

static void *run(void *argument)
{
    SwOutbox *outbox = argument;
    SwTime next_look = 0;
    SwTime next_expiry = sw_clock_steady() + EXPIRY;

    for (bool closing = false; !closing; sw_thread_await(&outbox->wake, closing ? 0 : LOOK)) {
        closing = outbox->closing; /* read first, so no job posted before it is missed */
        for (SwListNode *node = sw_mpsc_take_all(&outbox->inbox), *next; node; node = next) {
            next = node->next;
            write_job(outbox, (SwOutboxBuffer *)node);
        }

        const SwTime now = sw_clock_steady();
        if (now >= next_expiry) {
            sw_ledger_expire(&outbox->ledger);
            next_expiry = now + EXPIRY;
        }
        if (now >= next_look || closing) {
            look(outbox);
            next_look = now + LOOK;
        }
    }
    if (outbox->ledger.count > 0) {
        syncfs(outbox->ledger.folder.fd);
        sw_log(outbox->log, false, "%u jobs stay in %s, for `spillway ship`", outbox->ledger.count,
               outbox->ledger.folder.config.directory);
    }
    return NULL;
}

static void destroy(SwOutbox *outbox)
{
    sw_unmap(outbox->memory, BUFFERS * SW_MAX_JOB_SIZE);
    sw_coder_free(&outbox->coder);
    sw_folder_close(&outbox->ledger.folder);
    sem_destroy(&outbox->wake);
    pthread_mutex_destroy(&outbox->stats_lock);
    free(outbox);
}

static bool start(SwOutbox *outbox, SwError *error)
{
    const SwDiskConfig *config = &outbox->ledger.folder.config;
    const int failure = sw_ledger_adopt(&outbox->ledger);

    if (failure)
        return sw_fail(error, "cannot list %s: %s", config->directory, strerror(failure));
    outbox->memory = sw_map(BUFFERS * SW_MAX_JOB_SIZE, false);
    if (!outbox->memory || !sw_coder_init(&outbox->coder, &config->key))
        return sw_fail(error, "out of memory");
    for (size_t i = 0; i < BUFFERS; i++)
        outbox->buffers[i].draft.data = outbox->memory + i * SW_MAX_JOB_SIZE;
    look(outbox);
    return sw_thread_start(&outbox->thread, "SpillwayOutbox", run, outbox, config->confinement,
                           error);
}

SwOutbox *sw_outbox_open(const SwOutboxConfig *config, const SwDiskConfig *spool, bool simulated,
                         SwLog *log, SwError *error)
{
    SwOutbox *outbox = calloc(1, sizeof(*outbox));
    SwDiskConfig folder = *spool;

    if (!outbox) {
        sw_fail(error, "out of memory");
        return NULL;
    }
    folder.directory = config->directory;
    folder.max_size = config->max_size;
    if (!sw_folder_lock(&outbox->ledger.folder, &folder, error)) {
        free(outbox);
        return NULL;
    }
    outbox->simulated = simulated;
    outbox->log = log;
    sem_init(&outbox->wake, 0, 0);
    pthread_mutex_init(&outbox->stats_lock, NULL);
    if (start(outbox, error))
        return outbox;
    destroy(outbox);
    return NULL;
}

bool sw_outbox_close(SwOutbox *outbox)
{
    outbox->closing = true;
    sem_post(&outbox->wake);
    if (!sw_thread_join_within(outbox->thread, CLOSE_SECONDS))
        return false;
    destroy(outbox);
    return true;
}

bool sw_outbox_has_room(const SwOutbox *outbox)
{
    return outbox->allowance > 0;
}

SwOutboxBuffer *sw_outbox_get(SwOutbox *outbox)
{
    unsigned taken = outbox->taken;
    unsigned index;

    do {
        if ((unsigned)__builtin_popcount(taken) >= outbox->allowance)
            return NULL;
        index = (unsigned)__builtin_ctz(~taken);
    } while (!atomic_compare_exchange_weak(&outbox->taken, &taken, taken | 1U << index));
    return &outbox->buffers[index];
}

void sw_outbox_put(SwOutbox *outbox, SwOutboxBuffer *buffer)
{
    outbox->taken &= ~(1U << (buffer - outbox->buffers));
}

void sw_outbox_submit(SwOutbox *outbox, SwOutboxBuffer *buffer)
{
    sw_mpsc_push(&outbox->inbox, &buffer->node);
    sem_post(&outbox->wake);
}

SwTime sw_outbox_earliest(const SwOutbox *outbox)
{
    return outbox->earliest;
}

SwOutboxStats sw_outbox_stats(SwOutbox *outbox)
{
    pthread_mutex_lock(&outbox->stats_lock);
    const SwOutboxStats stats = outbox->published;
    pthread_mutex_unlock(&outbox->stats_lock);
    return stats;
}
