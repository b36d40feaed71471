/* SPDX-License-Identifier: GPL-2.0-only */
#include "core/store/disk.h"

#include "core/base/clock.h"
#include "core/base/thread.h"
#include "core/store/format.h"

#include <errno.h>
#include <inttypes.h>
#include <semaphore.h>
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

typedef struct {
    SwListNode *first;
    SwListNode *last;
} Jobs;

struct SwDisk {
    SwMpscList inbox;
    sem_t wake;
    atomic_bool hurry;
    atomic_bool closing;
    _Atomic SwTime busy_since; /* when it last showed life with work to do, or 0 */
    atomic_bool stuck;         /* and a gate has said so */
    pthread_t thread;

    /* The thread's own. */
    SwFolder folder;
    SwLog *log;
    LIST_HEAD(, SwSegment) segments;
    uint64_t segments_created;
    uint64_t stamp;
    Jobs writes;
    Jobs others;
    SwTime next_write;
    SwTime last_trouble;
    SwDiskStats stats;

    pthread_mutex_t stats_lock; /* never held during I/O */
    SwDiskStats published;
};

static void append(Jobs *jobs, SwListNode *node)
{
    node->next = NULL;
    *(jobs->first ? &jobs->last->next : &jobs->first) = node;
    jobs->last = node;
}

static SwDiskJob *take_first(Jobs *jobs)
{
    SwListNode *node = jobs->first;

    if (node)
        jobs->first = node->next;
    return (SwDiskJob *)node;
}

static void publish(SwDisk *disk)
{
    SwFolder *folder = &disk->folder;

    if (folder->removed_files > 0)
        sw_log(disk->log, true,
               "deleted uninspected packets of an earlier run from %s, for their age or to make "
               "room: %" PRIu64 " files, %" PRIu64 " bytes",
               folder->config.directory, folder->removed_files, folder->removed_size);
    folder->removed_files = folder->removed_size = 0;
    disk->stats.used = disk->folder.used + disk->folder.leftover_size;
    disk->stats.leftover_files = disk->folder.leftover_count;
    disk->stats.leftover_size = disk->folder.leftover_size;
    pthread_mutex_lock(&disk->stats_lock);
    disk->published = disk->stats;
    pthread_mutex_unlock(&disk->stats_lock);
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
    LIST_REMOVE(segment, link);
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

static int write_claimed(SwDisk *disk, SwDiskJob *job)
{
    SwPlace place;

    if (!*job->appender) {
        int error = sw_segment_create(&disk->folder, disk->segments_created++, job->appender);

        if (error == ENOENT && sw_folder_reopen(&disk->folder) == 0)
            error = sw_segment_create(&disk->folder, disk->segments_created++, job->appender);
        if (error)
            return error;
        (*job->appender)->appender = job->appender;
        LIST_INSERT_HEAD(&disk->segments, *job->appender, link);
    }

    SwSegment *segment = *job->appender;
    int error = sw_segment_append(segment, job->data, &place);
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
    SwBlockHeader *header = (SwBlockHeader *)job->data;
    const uint32_t extent = sw_block_extent(header->end);
    int error = sw_folder_claim(&disk->folder, extent);

    header->stamp = disk->stamp++;
    if (error)
        return job->place.segment ? sw_segment_overwrite(&job->place, job->data) : error;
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
            job->error = sw_segment_read(&job->place, job->data);
        while (job->error && --tries > 0);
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
        append(((SwDiskJob *)node)->action == SW_DISK_WRITE ? &disk->writes : &disk->others, node);
    }
    if (disk->others.first)
        return take_first(&disk->others);
    *wait = disk->writes.first ? disk->next_write - sw_clock_steady() : SW_SECOND;
    return *wait <= 0 || disk->hurry ? take_first(&disk->writes) : NULL;
}

static void wait_for_work(SwDisk *disk, SwTime wait)
{
    const SwTime until =
        sw_clock_steady() + SW_CLAMP(wait, 0, disk->writes.first ? STALLED / 4 : SW_SECOND);
    const struct timespec deadline = { until / SW_SECOND, until % SW_SECOND * 1000 };

    /* Not only after a timeout, which a busy spool never reaches. */
    sw_folder_expire(&disk->folder, time(NULL));
    publish(disk);
    disk->busy_since = disk->writes.first ? sw_clock_steady() : 0;
    sem_clockwait(&disk->wake, CLOCK_MONOTONIC, &deadline);
}

static void *run(void *argument)
{
    SwDisk *disk = argument;

    sw_thread_outrank_engine();
    for (;;) {
        const bool closing = disk->closing; /* read first, so no job posted before it is missed */
        SwTime wait = 0;
        SwDiskJob *job = next_job(disk, &wait);

        if (job)
            perform(disk, job);
        else if (closing)
            break;
        else
            wait_for_work(disk, wait);
    }
    for (SwSegment *segment = LIST_FIRST(&disk->segments), *next; segment; segment = next) {
        next = LIST_NEXT(segment, link);

        const int error = sw_segment_close(&disk->folder, segment);
        if (error)
            sw_log(disk->log, true, "a saved file in %s may not be whole: %s",
                   disk->folder.config.directory, strerror(error));
    }
    return NULL;
}

static void destroy(SwDisk *disk)
{
    sw_folder_close(&disk->folder);
    sem_destroy(&disk->wake);
    pthread_mutex_destroy(&disk->stats_lock);
    free(disk);
}

SwDisk *sw_disk_open(const SwDiskConfig *config, SwLog *log, SwError *error)
{
    SwDisk *disk = calloc(1, sizeof(*disk));

    if (!disk) {
        sw_fail(error, "out of memory");
        return NULL;
    }
    if (!sw_folder_open(&disk->folder, config, error)) {
        free(disk);
        return NULL;
    }
    disk->log = log;
    disk->stamp = (uint64_t)sw_clock_ns(CLOCK_REALTIME);
    sem_init(&disk->wake, 0, 0);
    pthread_mutex_init(&disk->stats_lock, NULL);
    publish(disk);

    if (!sw_thread_start(&disk->thread, "SpillwayDisk", run, disk, config->confinement, error)) {
        destroy(disk);
        return NULL;
    }
    return disk;
}

bool sw_disk_close(SwDisk *disk)
{
    const struct timespec deadline = { .tv_sec = time(NULL) + CLOSE_SECONDS };

    disk->hurry = true;
    disk->closing = true;
    sem_post(&disk->wake);
    if (pthread_timedjoin_np(disk->thread, NULL, &deadline) != 0)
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
