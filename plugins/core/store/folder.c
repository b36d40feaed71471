/* SPDX-License-Identifier: GPL-2.0-only */
#include "core/store/folder.h"

#include "core/base/clock.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define SUFFIX ".spool"

bool sw_folder_check(const char *directory, SwError *error)
{
    struct stat status;

    if (stat(directory, &status) != 0)
        return sw_fail(error, "%s: %s", directory, strerror(errno));
    if (!S_ISDIR(status.st_mode))
        return sw_fail(error, "%s is not a folder", directory);
    if (faccessat(AT_FDCWD, directory, R_OK | W_OK | X_OK, AT_EACCESS) != 0)
        return sw_fail(error, "%s is not writable: %s", directory, strerror(errno));
    return true;
}

/* `spillway spool` may have to take the lock for an instant, to see whether it is free. */
static bool try_lock(int fd)
{
    for (int tries = 10; flock(fd, LOCK_EX | LOCK_NB) != 0; sw_clock_sleep(10 * SW_MS)) {
        if (errno != EWOULDBLOCK || --tries == 0)
            return false;
    }
    return true;
}

/* The lock file names the run, so that `spillway spool` can tell live files from leftovers. */
static bool take_lock(SwFolder *folder, SwError *error)
{
    const char *directory = folder->config.directory;
    uint32_t salt = 0;

    folder->lock = openat(folder->fd, "lock", O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
    if (folder->lock < 0)
        return sw_fail(error, "%s/lock: %s", directory, strerror(errno));
    if (!try_lock(folder->lock))
        return errno == EWOULDBLOCK
                   ? sw_fail(error,
                             "%s is in use by another process; each sensor needs its own folder",
                             directory)
                   : sw_fail(error, "cannot lock %s: %s", directory, strerror(errno));

    if (getrandom(&salt, sizeof(salt), 0) < 0)
        salt = (uint32_t)getpid();
    int length =
        snprintf(folder->run, sizeof(folder->run), "%010lld-%08x", (long long)time(NULL), salt);
    /* A full disk must not stop the spool from starting. An empty name protects every file. */
    if (ftruncate(folder->lock, 0) == 0)
        (void)!write(folder->lock, folder->run, (size_t)length);
    return true;
}

static int is_spool_file(const struct dirent *entry)
{
    size_t length = strlen(entry->d_name);

    return length > strlen(SUFFIX) && length < SW_FILE_NAME_SIZE &&
           strcmp(entry->d_name + length - strlen(SUFFIX), SUFFIX) == 0;
}

static void note_leftover(SwFolder *folder, const char *name)
{
    struct stat status;

    if (fstatat(folder->fd, name, &status, AT_SYMLINK_NOFOLLOW) != 0 || !S_ISREG(status.st_mode))
        return;
    SwLeftover *leftover = &folder->leftovers[folder->leftover_count++];
    *leftover = (SwLeftover){ .size = (uint64_t)status.st_size, .written = status.st_mtime };
    memcpy(leftover->name, name, strlen(name) + 1);
    folder->leftover_size += leftover->size;
}

static int newest_first(const void *left, const void *right)
{
    const SwLeftover *a = left;
    const SwLeftover *b = right;

    return a->written != b->written ? (a->written < b->written ? 1 : -1) : strcmp(b->name, a->name);
}

static bool list_leftovers(SwFolder *folder, SwError *error)
{
    struct dirent **entries;
    int count = scandirat(folder->fd, ".", &entries, is_spool_file, NULL);

    if (count < 0)
        return sw_fail(error, "cannot list %s: %s", folder->config.directory, strerror(errno));
    folder->leftovers = calloc((size_t)count + 1, sizeof(SwLeftover));
    for (int i = 0; i < count; i++) {
        if (folder->leftovers)
            note_leftover(folder, entries[i]->d_name);
        free(entries[i]);
    }
    free(entries);
    if (!folder->leftovers)
        return sw_fail(error, "out of memory");
    qsort(folder->leftovers, folder->leftover_count, sizeof(SwLeftover), newest_first);
    return true;
}

static bool remove_oldest_leftover(SwFolder *folder)
{
    if (folder->leftover_count == 0)
        return false;
    const SwLeftover *oldest = &folder->leftovers[--folder->leftover_count];
    unlinkat(folder->fd, oldest->name, 0);
    folder->leftover_size -= oldest->size;
    folder->removed_files++;
    folder->removed_size += oldest->size;
    return true;
}

bool sw_folder_open(SwFolder *folder, const SwDiskConfig *config, SwError *error)
{
    *folder = (SwFolder){ .config = *config, .fd = -1, .lock = -1 };
    if (!sw_folder_check(config->directory, error))
        return false;
    folder->fd = open(config->directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder->fd < 0)
        return sw_fail(error, "%s: %s", config->directory, strerror(errno));
    if (!take_lock(folder, error) || !list_leftovers(folder, error)) {
        sw_folder_close(folder);
        return false;
    }
    sw_folder_expire(folder, time(NULL));
    while (folder->leftover_size > config->max_size && remove_oldest_leftover(folder))
        continue;
    return true;
}

void sw_folder_close(SwFolder *folder)
{
    free(folder->leftovers);
    if (folder->lock >= 0)
        close(folder->lock);
    close(folder->fd);
}

int sw_folder_reopen(SwFolder *folder)
{
    SwFolder fresh = { .config = folder->config, .lock = -1 };
    SwError error;

    fresh.fd = open(folder->config.directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fresh.fd < 0)
        return errno;
    if (!take_lock(&fresh, &error)) {
        sw_folder_close(&fresh);
        return EBUSY;
    }
    fresh.used = folder->used;
    sw_folder_close(folder);
    *folder = fresh;
    return 0;
}

static uint64_t excess(uint64_t amount, uint64_t limit)
{
    return amount > limit ? amount - limit : 0;
}

int sw_folder_claim(SwFolder *folder, uint64_t size)
{
    struct statvfs filesystem;
    uint64_t reserve = folder->config.reserve;

    if (folder->used + size > folder->config.max_size)
        return EDQUOT;
    if (fstatvfs(folder->fd, &filesystem) != 0)
        return errno;
    if (reserve == SW_AUTO_RESERVE)
        reserve = SW_MIN(filesystem.f_blocks * filesystem.f_frsize / 10, SW_GB);

    /* Some filesystems state no size. Some free space late, so they are not asked a second time. */
    const uint64_t free_size =
        filesystem.f_blocks > 0 ? filesystem.f_bavail * filesystem.f_frsize : SW_NO_LIMIT;
    const uint64_t lacking =
        SW_MAX(excess(size + reserve, free_size),
               excess(folder->used + folder->leftover_size + size, folder->config.max_size));
    if (lacking > folder->leftover_size)
        return ENOSPC;
    for (const uint64_t kept = folder->leftover_size - lacking; folder->leftover_size > kept;)
        remove_oldest_leftover(folder);
    folder->used += size;
    return 0;
}

void sw_folder_expire(SwFolder *folder, time_t now)
{
    while (folder->leftover_count > 0 &&
           (now - folder->leftovers[folder->leftover_count - 1].written) * SW_SECOND >=
               folder->config.retention)
        remove_oldest_leftover(folder);
}
