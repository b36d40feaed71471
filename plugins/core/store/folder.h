/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The spool's folder: its lock, its quota, and what earlier runs left in it.
 * After sw_folder_open(), only the disk thread calls these.
 */
#ifndef SW_FOLDER_H
#define SW_FOLDER_H

#include "core/base/base.h"

#include <time.h>

#define SW_FILE_NAME_SIZE 64
#define SW_AUTO_RESERVE   UINT64_MAX

typedef struct {
    const char *directory;
    uint64_t max_size;
    uint64_t reserve;    /* free space to leave on the filesystem */
    uint64_t write_rate; /* bytes a second, or SW_NO_LIMIT */
    SwTime retention;
    const char *const *confinement; /* the disk thread's `folders`, as for sw_thread_start() */
} SwDiskConfig;

typedef struct {
    char name[SW_FILE_NAME_SIZE];
    uint64_t size;
    time_t written;
} SwLeftover;

typedef struct {
    SwDiskConfig config;
    int fd;
    int lock;
    char run[32]; /* begins the name of each file of this run */
    uint64_t used;
    SwLeftover *leftovers; /* newest first */
    size_t leftover_count;
    uint64_t leftover_size;
    uint64_t removed_files; /* leftovers, since that was last logged */
    uint64_t removed_size;
} SwFolder;

/* Checks that the folder could be used. It neither locks nor writes. */
bool sw_folder_check(const char *directory, SwError *error);

bool sw_folder_open(SwFolder *folder, const SwDiskConfig *config, SwError *error);
void sw_folder_close(SwFolder *folder);

/* For a folder that was deleted, and may have been made again. Returns 0 or an errno. */
int sw_folder_reopen(SwFolder *folder);

/* Books room for a write, removing leftovers if that helps. Returns 0 or an errno. */
int sw_folder_claim(SwFolder *folder, uint64_t size);

/* Removes the leftovers that have passed their retention. */
void sw_folder_expire(SwFolder *folder, time_t now);

#endif
