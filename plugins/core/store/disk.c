/* SPDX-License-Identifier: GPL-2.0-only */
#include "core/store/disk.h"

#include "core/base/clock.h"
#include "core/base/thread.h"
#include "core/store/context_files.h"

#include <errno.h>
#include <inttypes.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Bounds the open files, and the quota held by files that are partly drained. */
#define SEGMENTS   256
#define READ_TRIES 3
/* A disk that fails on and off must not fill the log. */
#define QUIET_BEFORE_RECOVERY (5 * SW_SECOND)
#define CLOSE_SECONDS         10
/* A job that takes the first is worth working around, and one that takes the second a warning. */
#define STALLED (500 * SW_MS)
#define STUCK   (3 * SW_SECOND)

struct SwDisk {
    SwMpscList inbox;
    sem_t wake;
    atomic_bool hurry;
    atomic_bool closing;
    _Atomic SwTime busy_since; /* when it last showed life with work to do, or 0 */
    atomic_bool stuck;         /* and a gate has said so */
    _Atomic uint64_t stamp;
    atomic_int context_holders;
    pthread_t thread;

    /* The thread's own. */
    SwFolder folder;
    SwLog *log;
    SwCoder coder;
    struct SwSegments segments;
    uint64_t segments_created;
    SwContextFiles context;
    SwJobs writes;
    SwJobs others;
    SwTime next_refresh;
    SwTime next_write;
    SwTime last_trouble;
    SwDiskStats stats;

    pthread_mutex_t stats_lock; /* never held during I/O */
    SwDiskStats published;
    char run[SW_RUN_NAME_SIZE];
    SwDeletion deletions[SW_MAX_DELETIONS];
    atomic_uint deletion_count;
};

/* Under the lock. Those that find no room wait for the next time. */
static unsigned hand_over_deletions(SwDisk *disk, SwDeletion *copies)
{
    SwLeftovers *leftovers = &disk->folder.leftovers;
    unsigned count = 0;

    while (leftovers->deletion_count > 0 && disk->deletion_count < SW_MAX_DELETIONS)
        copies[count++] = disk->deletions[disk->deletion_count++] =
            leftovers->deletions[--leftovers->deletion_count];
    return count;
}

static void publish(SwDisk *disk)
{
    const SwFolder *folder = &disk->folder;
    SwDeletion deletions[SW_MAX_DELETIONS];

    disk->stats.awaited = folder->fd < 0;
    disk->stats.used = folder->used + folder->leftovers.size;
    disk->stats.leftovers = folder->leftovers.total;
    pthread_mutex_lock(&disk->stats_lock);
    disk->published = disk->stats;
    memcpy(disk->run, folder->run, sizeof(disk->run));
    const unsigned count = hand_over_deletions(disk, deletions);
    pthread_mutex_unlock(&disk->stats_lock);
    for (unsigned i = 0; i < count; i++)
        sw_log(disk->log, true,
               "deleted uninspected packets of an earlier run from %s, for their age or to make "
               "room: %" PRIu64 " files, %" PRIu64 " bytes",
               folder->config.directory, deletions[i].saved.files, deletions[i].saved.size);
}

static void note_trouble(SwDisk *disk, const SwDiskJob *job)
{
    const char *cause = job->error == EDQUOT    ? "it has reached spool.max-size or a quota"
                        : job->error == ENOSPC  ? "its filesystem is full, or down to spool.reserve"
                        : job->error == EBADMSG ? "a block is damaged"
                                                : strerror(job->error);
    SwError message;

    disk->stats.errors += job->error != EDQUOT;
    disk->last_trouble = sw_clock_steady();
    if (disk->stats.failing)
        return;
    disk->stats.failing = true;
    if (job->action == SW_DISK_READ)
        sw_fail(&message, "cannot read the spool in %s: %s; unreadable packets are counted as lost",
                disk->folder.config.directory, cause);
    else
        sw_fail(&message,
                "cannot write to the spool in %s: %s; once memory is full, packets are shed",
                disk->folder.config.directory, cause);
    disk->log(true, message.text);
}

static void note_write(SwDisk *disk, uint32_t extent)
{
    const SwTime now = sw_clock_steady();
    const uint64_t rate = disk->folder.config.write_rate;

    disk->stats.written += extent;
    /* A little credit carries over, or the time spent writing would lower the rate. */
    disk->next_write =
        SW_MAX(disk->next_write, now - 50 * SW_MS) + (SwTime)(extent * (uint64_t)SW_SECOND / rate);
    if (disk->stats.failing && now - disk->last_trouble > QUIET_BEFORE_RECOVERY) {
        disk->stats.failing = false;
        disk->log(false, "the spool is writing to disk again");
    }
}

static void stop_appending(SwSegment *segment)
{
    if (segment->appender)
        *segment->appender = NULL;
    segment->appender = NULL;
}

static void close_if_empty(SwDisk *disk, SwSegment *segment)
{
    if (segment->blocks > 0)
        return;
    stop_appending(segment);
    TAILQ_REMOVE(&disk->segments, segment, link);
    sw_segment_close(&disk->folder, segment);
}

static void release(SwDisk *disk, SwPlace *place)
{
    if (!place->segment)
        return;
    sw_segment_release(place);
    close_if_empty(disk, place->segment);
    place->segment = NULL;
}

static int create_segment(SwDisk *disk, SwSegment **segment)
{
    char name[SW_FILE_NAME_SIZE];

    (void)snprintf(name, sizeof(name), "%s-%08" PRIu64 ".spool", disk->folder.run,
                   disk->segments_created++);
    return sw_segment_create(&disk->folder, name, segment);
}

static SwBlockHeader *encode(SwDisk *disk, const SwDiskJob *job)
{
    return sw_block_encode(&disk->coder, (SwBlockHeader *)job->data, false);
}

static int write_claimed(SwDisk *disk, SwDiskJob *job)
{
    SwPlace place;

    if (!*job->appender) {
        int error = create_segment(disk, job->appender);

        if (error == ENOENT && sw_folder_reopen(&disk->folder) == 0)
            error = create_segment(disk, job->appender);
        if (error)
            return error;
        (*job->appender)->appender = job->appender;
        TAILQ_INSERT_TAIL(&disk->segments, *job->appender, link);
    }

    SwSegment *segment = *job->appender;
    int error = sw_segment_append(segment, encode(disk, job), &place);
    if (error || segment->size >= disk->folder.config.max_size / SEGMENTS)
        stop_appending(segment);
    if (error) {
        close_if_empty(disk, segment);
        return error;
    }
    release(disk, &job->place);
    job->place = place;
    return 0;
}

static int write_block(SwDisk *disk, SwDiskJob *job)
{
    const uint32_t extent = sw_coded_extent(&disk->coder, (SwBlockHeader *)job->data);
    int error = sw_context_files_make_room(&disk->context, extent)
                    ? sw_folder_claim(&disk->folder, extent)
                    : EDQUOT;

    if (error)
        return job->place.segment ? sw_segment_overwrite(&job->place, encode(disk, job)) : error;
    error = write_claimed(disk, job);
    if (error)
        disk->folder.used -= extent;
    else
        note_write(disk, extent);
    return error;
}

static void perform(SwDisk *disk, SwDiskJob *job)
{
    disk->busy_since = sw_clock_steady();
    job->error = 0;
    if (job->action == SW_DISK_RELEASE) {
        release(disk, &job->place);
    } else if (job->action == SW_DISK_READ) {
        int tries = READ_TRIES;

        do
            job->error = sw_segment_read(&job->place, &disk->coder, (SwBlockHeader *)job->data);
        while (job->error && --tries > 0);
    } else if (job->action == SW_DISK_APPEND) {
        /* Without its context, a replay is only less exact. */
        sw_context_files_append(&disk->context, &disk->coder, (SwBlockHeader *)job->data);
    } else {
        job->error = write_block(disk, job);
    }
    if (atomic_exchange(&disk->stuck, false)) {
        disk->stats.errors++;
        disk->log(false, "the spool's disk answers again");
    }
    if (job->error)
        note_trouble(disk, job);
    publish(disk);
    sw_mpsc_push(job->reply_to, &job->node);
}

static SwDiskJob *next_job(SwDisk *disk, SwTime *wait)
{
    for (SwListNode *node = sw_mpsc_take_all(&disk->inbox), *next; node; node = next) {
        next = node->next;
        sw_jobs_append(((SwDiskJob *)node)->action == SW_DISK_WRITE ? &disk->writes : &disk->others,
                       node);
    }
    if (disk->others.first)
        return sw_jobs_take(&disk->others);
    *wait = disk->writes.first ? disk->next_write - sw_clock_steady() : SW_SECOND;
    return *wait <= 0 || disk->hurry ? sw_jobs_take(&disk->writes) : NULL;
}

static void try_folder(SwDisk *disk)
{
    SwFolder folder;
    SwError error;

    if (!sw_folder_open(&folder, &disk->folder.config, &error))
        return;
    disk->folder = folder;
    disk->stats.failing = false;
    sw_log(disk->log, false, "spooling to %s from now on", folder.config.directory);
}

static void wait_for_work(SwDisk *disk, SwTime wait)
{
    /* Not only after a timeout, which a busy spool never reaches. */
    if (sw_clock_steady() >= disk->next_refresh) {
        if (disk->folder.fd < 0)
            try_folder(disk);
        sw_leftovers_refresh(&disk->folder.leftovers);
        disk->next_refresh = sw_clock_steady() + SW_SECOND / 2;
    }
    sw_folder_expire(&disk->folder, time(NULL));
    publish(disk);
    disk->busy_since = disk->writes.first ? sw_clock_steady() : 0;
    sw_thread_await(&disk->wake, SW_CLAMP(wait, 0, disk->writes.first ? STALLED / 4 : SW_SECOND));
}

static void *run(void *argument)
{
    SwDisk *disk = argument;

    sw_thread_outrank_engine();
    for (;;) {
        const bool closing = disk->closing; /* read first, so no job posted before it is missed */
        SwTime wait = 0;
        SwDiskJob *job = next_job(disk, &wait);

        if (disk->context_holders == 0)
            sw_context_files_clear(&disk->context);
        if (job)
            perform(disk, job);
        else if (closing)
            break;
        else
            wait_for_work(disk, wait);
    }
    if (TAILQ_EMPTY(&disk->segments))
        sw_context_files_clear(&disk->context);
    for (SwSegment *segment = TAILQ_FIRST(&disk->segments), *next; segment; segment = next) {
        const int error = sw_segment_sync(&disk->folder, segment);

        next = TAILQ_NEXT(segment, link);
        sw_segment_close(&disk->folder, segment);
        if (error)
            sw_log(disk->log, true, "a saved file in %s may not be whole: %s",
                   disk->folder.config.directory, strerror(error));
    }
    sw_context_files_close(&disk->context);
    return NULL;
}

static void destroy(SwDisk *disk)
{
    sw_coder_free(&disk->coder);
    sw_folder_close(&disk->folder);
    sem_destroy(&disk->wake);
    pthread_mutex_destroy(&disk->stats_lock);
    free(disk);
}

/* Takes the folder over. */
static SwDisk *start(SwFolder *folder, SwLog *log, SwError *error)
{
    SwDisk *disk = calloc(1, sizeof(*disk));

    if (!disk) {
        sw_folder_close(folder);
        sw_fail(error, "out of memory");
        return NULL;
    }
    disk->folder = *folder;
    disk->stats.failing = folder->fd < 0;
    disk->log = log;
    disk->stamp = (uint64_t)sw_clock_ns(CLOCK_REALTIME);
    sem_init(&disk->wake, 0, 0);
    pthread_mutex_init(&disk->stats_lock, NULL);
    TAILQ_INIT(&disk->segments);
    sw_context_files_init(&disk->context, &disk->folder);
    publish(disk);

    if (!(sw_coder_init(&disk->coder, &disk->folder.config.key) ||
          sw_fail(error, "out of memory")) ||
        !sw_thread_start(&disk->thread, "SpillwayDisk", run, disk, folder->config.confinement,
                         error)) {
        destroy(disk);
        return NULL;
    }
    return disk;
}

SwDisk *sw_disk_open(const SwDiskConfig *config, SwLog *log, SwError *error)
{
    SwFolder folder;

    return sw_folder_open(&folder, config, error) ? start(&folder, log, error) : NULL;
}

SwDisk *sw_disk_await(const SwDiskConfig *config, SwLog *log, SwError *error)
{
    return start(
        &(SwFolder){
            .config = *config, .fd = -1, .lock = -1, .leftovers.total.earliest = SW_NEVER },
        log, error);
}

bool sw_disk_close(SwDisk *disk)
{
    disk->hurry = true;
    disk->closing = true;
    sem_post(&disk->wake);
    if (!sw_thread_join_within(disk->thread, CLOSE_SECONDS))
        return false;
    destroy(disk);
    return true;
}

void sw_disk_submit(SwDisk *disk, SwDiskJob *job)
{
    atomic_compare_exchange_strong(&disk->busy_since, &(SwTime){ 0 }, sw_clock_steady());
    sw_mpsc_push(&disk->inbox, &job->node);
    sem_post(&disk->wake);
}

void sw_disk_hurry(SwDisk *disk)
{
    disk->hurry = true;
    sem_post(&disk->wake);
}

uint64_t sw_disk_stamp(SwDisk *disk)
{
    return atomic_fetch_add_explicit(&disk->stamp, 1, memory_order_relaxed);
}

void sw_disk_hold_context(SwDisk *disk, bool held)
{
    disk->context_holders += held ? 1 : -1;
    sem_post(&disk->wake);
}

void sw_disk_name_run(SwDisk *disk, char name[SW_RUN_NAME_SIZE])
{
    pthread_mutex_lock(&disk->stats_lock);
    memcpy(name, disk->run, sizeof(disk->run));
    pthread_mutex_unlock(&disk->stats_lock);
}

bool sw_disk_take_deletion(SwDisk *disk, SwDeletion *deletion)
{
    if (disk->deletion_count == 0 || pthread_mutex_trylock(&disk->stats_lock) != 0)
        return false;

    const bool found = disk->deletion_count > 0;
    if (found)
        *deletion = disk->deletions[--disk->deletion_count];
    pthread_mutex_unlock(&disk->stats_lock);
    return found;
}

SwDiskStats sw_disk_stats(SwDisk *disk)
{
    pthread_mutex_lock(&disk->stats_lock);
    SwDiskStats stats = disk->published;
    pthread_mutex_unlock(&disk->stats_lock);
    stats.stuck = disk->stuck;
    stats.errors += stats.stuck;
    return stats;
}

bool sw_disk_is_stalled(SwDisk *disk)
{
    const SwTime since = disk->busy_since;
    const SwTime busy = since != 0 ? sw_clock_steady() - since : 0;

    if (busy > STUCK && !atomic_exchange(&disk->stuck, true))
        disk->log(true, "the spool's disk does not answer; flows with packets on it wait, and "
                        "others are inspected without it");
    return busy > STALLED;
}
