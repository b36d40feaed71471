/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The folder of the spool or the archive: its lock and its quota.
 * After sw_folder_open(), only the thread that writes to it calls these.
 */
#ifndef SW_FOLDER_H
#define SW_FOLDER_H

#include "core/store/key.h"
#include "core/store/leftovers.h"

#define SW_AUTO_RESERVE UINT64_MAX

typedef struct {
    const char *directory;
    uint64_t max_size;
    uint64_t reserve;    /* free space to leave on the filesystem */
    uint64_t write_rate; /* bytes a second, or SW_NO_LIMIT */
    SwTime retention;
    uint64_t context; /* of each flow, the bytes that are kept for a replay */
    const char *key_file;
    SwKey key;
    const char *const *confinement; /* the disk thread's `folders`, as for sw_thread_start() */
} SwDiskConfig;

typedef struct {
    SwDiskConfig config;
    int fd;
    int lock;
    char run[SW_RUN_NAME_SIZE]; /* begins the name of each file of this run */
    uint64_t used;
    SwLeftovers leftovers;
} SwFolder;

/* Checks that the folder could be used. It neither locks nor writes. */
bool sw_folder_check(const char *directory, SwError *error);

/* The first leaves any leftovers alone. */
bool sw_folder_lock(SwFolder *folder, const SwDiskConfig *config, SwError *error);
bool sw_folder_open(SwFolder *folder, const SwDiskConfig *config, SwError *error);
void sw_folder_close(SwFolder *folder);

/* For a folder that was deleted, and may have been made again. Returns 0 or an errno. */
int sw_folder_reopen(SwFolder *folder);

/* What the filesystem has free beyond so many times the reserve; negative for a shortfall. */
int sw_folder_room(const SwFolder *folder, unsigned reserves, int64_t *room);

/* Books room for a write, removing leftovers if that helps. Returns 0 or an errno. */
int sw_folder_claim(SwFolder *folder, uint64_t size);

/* The same, for what is worth less than leftovers. */
int sw_folder_claim_spare(SwFolder *folder, uint64_t size);

/* Removes the leftovers that have passed their retention. */
void sw_folder_expire(SwFolder *folder, time_t now);

#endif
