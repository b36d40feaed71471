/* SPDX-License-Identifier: GPL-2.0-only */
#include "core/store/folder.h"

#include "core/base/clock.h"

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

#define BOUNDLESS (INT64_MAX / 4)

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

bool sw_folder_lock(SwFolder *folder, const SwDiskConfig *config, SwError *error)
{
    *folder = (SwFolder){ .config = *config, .fd = -1, .lock = -1 };
    if (!sw_folder_check(config->directory, error))
        return false;
    folder->fd = open(config->directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder->fd < 0)
        return sw_fail(error, "%s: %s", config->directory, strerror(errno));
    if (take_lock(folder, error))
        return true;
    sw_folder_close(folder);
    return false;
}

bool sw_folder_open(SwFolder *folder, const SwDiskConfig *config, SwError *error)
{
    if (!sw_folder_lock(folder, config, error))
        return false;

    const int failure = sw_leftovers_list(&folder->leftovers, folder->fd);
    if (failure) {
        sw_folder_close(folder);
        return sw_fail(error, "cannot list %s: %s", config->directory, strerror(failure));
    }
    sw_folder_expire(folder, time(NULL));
    sw_leftovers_shrink(&folder->leftovers, config->max_size);
    return true;
}

void sw_folder_close(SwFolder *folder)
{
    sw_leftovers_free(&folder->leftovers);
    if (folder->lock >= 0)
        close(folder->lock);
    if (folder->fd >= 0)
        close(folder->fd);
}

int sw_folder_reopen(SwFolder *folder)
{
    SwFolder fresh = { .config = folder->config, .lock = -1, .leftovers.total.earliest = SW_NEVER };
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

int sw_folder_room(const SwFolder *folder, unsigned reserves, int64_t *room)
{
    struct statvfs filesystem;
    uint64_t reserve = folder->config.reserve;

    if (fstatvfs(folder->fd, &filesystem) != 0)
        return errno;
    if (reserve == SW_AUTO_RESERVE)
        reserve = SW_MIN(filesystem.f_blocks * filesystem.f_frsize / 10, SW_GB);
    /* Some filesystems state no size. */
    *room = filesystem.f_blocks > 0 ? (int64_t)(filesystem.f_bavail * filesystem.f_frsize) -
                                          (int64_t)(reserves * SW_MIN(reserve, BOUNDLESS))
                                    : BOUNDLESS;
    return 0;
}

static int claim(SwFolder *folder, uint64_t size, uint64_t expendable)
{
    SwLeftovers *leftovers = &folder->leftovers;
    int64_t room = 0;

    if (folder->used + size > folder->config.max_size)
        return EDQUOT;

    const int failure = sw_folder_room(folder, 1, &room);
    if (failure)
        return failure;

    /* Some filesystems free space late, so they are not asked a second time. */
    const int64_t in_quota = (int64_t)(folder->config.max_size - folder->used - leftovers->size);
    const uint64_t lacking = (uint64_t)SW_MAX((int64_t)size - SW_MIN(room, in_quota), 0);
    if (lacking > expendable)
        return ENOSPC;
    sw_leftovers_shrink(leftovers, leftovers->size - lacking);
    folder->used += size;
    return 0;
}

int sw_folder_claim(SwFolder *folder, uint64_t size)
{
    return claim(folder, size, folder->leftovers.size);
}

int sw_folder_claim_spare(SwFolder *folder, uint64_t size)
{
    return claim(folder, size, 0);
}

void sw_folder_expire(SwFolder *folder, time_t now)
{
    sw_leftovers_expire(&folder->leftovers,
                        now - (folder->config.retention + SW_SECOND - 1) / SW_SECOND);
}
