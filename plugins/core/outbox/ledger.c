/* SPDX-License-Identifier: GPL-2.0-only */
#include "core/outbox/ledger.h"

#include "core/base/clock.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define OPEN       ".job"
#define UNFINISHED ".unfinished"
/* `ship` touches this file every second. */
#define READY         "ready"
#define READY_SECONDS 5

static const char *const suffixes[] = {
    [SW_JOB_ELSEWHERE] = ".done",
    [SW_JOB_AT_HOME] = ".home",
    [SW_JOB_FAILED] = ".failed",
};

typedef struct {
    char text[SW_FILE_NAME_SIZE + sizeof(UNFINISHED)];
} Name;

static Name name_of(const SwOpenJob *job, const char *suffix)
{
    Name name;

    (void)snprintf(name.text, sizeof(name.text), "%.*s%s", SW_FILE_NAME_SIZE, job->name, suffix);
    return name;
}

typedef void OnFile(SwLedger *ledger, const char *name, const char *suffix,
                    const struct stat *status);

/* Files with other names are not the outbox's. */
static int for_each_file(SwLedger *ledger, OnFile *on_file)
{
    const int fd = openat(ledger->folder.fd, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *folder = fd >= 0 ? fdopendir(fd) : NULL;
    struct stat status;

    if (!folder) {
        const int error = errno;

        if (fd >= 0)
            close(fd);
        return error;
    }
    for (const struct dirent *entry; (entry = readdir(folder));) {
        const size_t stem = strspn(entry->d_name, "0123456789abcdef-");

        if (stem >= sizeof("0000000000-00000000-00000000") - 1 && stem < SW_FILE_NAME_SIZE &&
            fstatat(fd, entry->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
            S_ISREG(status.st_mode))
            on_file(ledger, entry->d_name, entry->d_name + stem, &status);
    }
    closedir(folder);
    return 0;
}

static SwTime read_earliest(const SwLedger *ledger, const char *name)
{
    const int fd = openat(ledger->folder.fd, name, O_RDONLY | O_CLOEXEC);
    SwTime earliest = SW_NEVER;
    SwBlockHeader block;

    for (off_t at = 0; fd >= 0 && pread(fd, &block, sizeof(block), at) == sizeof(block) &&
                       block.end >= sizeof(block) && block.end <= SW_MAX_BLOCK_SIZE;
         at += sw_block_extent(block.end))
        earliest = SW_MIN(earliest, block.earliest);
    if (fd >= 0)
        close(fd);
    return earliest;
}

static void adopt(SwLedger *ledger, const char *name, const char *suffix, const struct stat *status)
{
    if (strcmp(suffix, OPEN) == 0 && ledger->count < SW_MAX_OPEN_JOBS) {
        SwOpenJob *job = &ledger->open[ledger->count++];

        *job = (SwOpenJob){ .size = (uint64_t)status->st_size,
                            .earliest = read_earliest(ledger, name),
                            .written = sw_clock_steady() };
        memcpy(job->name, name, (size_t)(suffix - name));
    } else if (strcmp(suffix, UNFINISHED) == 0) {
        unlinkat(ledger->folder.fd, name, 0);
    }
}

int sw_ledger_adopt(SwLedger *ledger)
{
    const int error = for_each_file(ledger, adopt);

    sw_ledger_expire(ledger);
    return error;
}

static bool is_open(const SwLedger *ledger, const char *name, const char *suffix)
{
    for (const SwOpenJob *job = ledger->open; job < ledger->open + ledger->count; job++) {
        if (strcmp(name_of(job, suffix).text, name) == 0)
            return true;
    }
    return false;
}

/* Jobs of earlier runs, and those that an operator has put back, may end without being open here.
 */
static void expire(SwLedger *ledger, const char *name, const char *suffix,
                   const struct stat *status)
{
    SwFolder *folder = &ledger->folder;
    const bool failed = strcmp(suffix, suffixes[SW_JOB_FAILED]) == 0;
    const bool inspected = strcmp(suffix, suffixes[SW_JOB_ELSEWHERE]) == 0 ||
                           strcmp(suffix, suffixes[SW_JOB_AT_HOME]) == 0;

    if ((!failed && !inspected) || is_open(ledger, name, suffix))
        return;
    if (inspected || (time(NULL) - status->st_mtime) * SW_SECOND > folder->config.retention)
        unlinkat(folder->fd, name, 0);
    else
        folder->used += (uint64_t)status->st_size;
}

void sw_ledger_expire(SwLedger *ledger)
{
    ledger->folder.used = 0;
    for (unsigned i = 0; i < ledger->count; i++)
        ledger->folder.used += ledger->open[i].size;
    for_each_file(ledger, expire);
}

/* Through the page cache, unlike the spool: most jobs are read and gone before they reach the disk.
 */
static int write_blocks(int fd, SwCoder *coder, const SwDraft *draft, uint64_t *size)
{
    for (uint32_t i = 0; i < draft->blocks; i++) {
        const SwBlockHeader *block = sw_block_encode(coder, sw_draft_block(draft, i), false);
        const uint32_t extent = sw_block_extent(block->end);
        const ssize_t written = pwrite(fd, block, extent, (off_t)*size);

        if (written != (ssize_t)extent)
            return written < 0 ? errno : ENOSPC;
        *size += extent;
    }
    return 0;
}

static int create(const SwLedger *ledger, SwOpenJob *job)
{
    (void)snprintf(job->name, sizeof(job->name), "%s-%08" PRIu64, ledger->folder.run,
                   ledger->written);
    return openat(ledger->folder.fd, name_of(job, UNFINISHED).text,
                  O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0600);
}

int sw_ledger_write(SwLedger *ledger, SwCoder *coder, const SwDraft *draft, SwJobTally *tally)
{
    SwFolder *folder = &ledger->folder;
    SwOpenJob job = { .amount = draft->backlog.amount,
                      .earliest = draft->backlog.earliest,
                      .written = sw_clock_steady(),
                      .tally = tally };

    if (ledger->count == SW_MAX_OPEN_JOBS)
        return EDQUOT;

    int fd = create(ledger, &job);
    if (fd < 0 && errno == ENOENT && sw_folder_reopen(folder) == 0)
        fd = create(ledger, &job);
    if (fd < 0)
        return errno;

    const Name unfinished = name_of(&job, UNFINISHED);
    int error = write_blocks(fd, coder, draft, &job.size);
    if ((close(fd) != 0 && !error) || (!error && renameat(folder->fd, unfinished.text, folder->fd,
                                                          name_of(&job, OPEN).text) != 0))
        error = errno;
    if (error) {
        unlinkat(folder->fd, unfinished.text, 0);
        return error;
    }
    folder->used += job.size;
    ledger->open[ledger->count++] = job;
    ledger->written++;
    return 0;
}

/* A disk that fails must not pass for one that lacks the file. */
static bool is_absent(const SwLedger *ledger, const SwOpenJob *job, const char *suffix)
{
    return faccessat(ledger->folder.fd, name_of(job, suffix).text, F_OK, 0) != 0 && errno == ENOENT;
}

static void close_job(SwLedger *ledger, const SwOpenJob *job)
{
    SwJobOutcome outcome = 0;

    while (outcome < SW_JOB_VANISHED && is_absent(ledger, job, suffixes[outcome]))
        outcome++;
    if (outcome < SW_JOB_FAILED)
        unlinkat(ledger->folder.fd, name_of(job, suffixes[outcome]).text, 0);
    if (outcome != SW_JOB_FAILED)
        ledger->folder.used -= job->size;
    if (!job->tally)
        return;
    if (outcome == SW_JOB_VANISHED)
        job->tally->vanished_from = job->earliest;
    job->tally->of[outcome].bytes += job->amount.bytes;
    job->tally->of[outcome].packets += job->amount.packets;
    ledger->closed[outcome]++;
}

void sw_ledger_settle(SwLedger *ledger)
{
    for (unsigned i = ledger->count; i-- > 0;) {
        if (is_absent(ledger, &ledger->open[i], OPEN)) {
            close_job(ledger, &ledger->open[i]);
            ledger->open[i] = ledger->open[--ledger->count];
        }
    }
}

bool sw_ledger_has_helpers(const SwLedger *ledger)
{
    struct stat status;

    return fstatat(ledger->folder.fd, READY, &status, 0) == 0 &&
           labs(time(NULL) - status.st_mtime) <= READY_SECONDS;
}
