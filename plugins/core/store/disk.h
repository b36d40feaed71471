/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The thread that does all of the spool's I/O, for every gate.
 *
 * A gate posts a job and later finds it in its own list, done or failed; it never waits. Reads
 * go before writes, as the engine may be waiting for one. The thread knows nothing of queues.
 */
#ifndef SW_DISK_H
#define SW_DISK_H

#include "core/base/log.h"
#include "core/store/job.h"

typedef struct SwDisk SwDisk;

typedef struct {
    uint64_t used; /* by this run's files and the leftovers */
    uint64_t written;
    uint64_t errors;
    SwSaved leftovers;
    bool awaited; /* the folder has yet to be opened */
    bool failing;
    bool stuck;
} SwDiskStats;

/* It logs once when trouble starts, and once when it has passed. */
SwDisk *sw_disk_open(const SwDiskConfig *config, SwLog *log, SwError *error);

/* For a folder that cannot be opened yet. Writes fail until it can. */
SwDisk *sw_disk_await(const SwDiskConfig *config, SwLog *log, SwError *error);

/* Finishes the jobs in hand. False if the disk hangs: nothing that they use may then be freed. */
bool sw_disk_close(SwDisk *disk);

void sw_disk_submit(SwDisk *disk, SwDiskJob *job);

/* Lifts the cap on the write rate, for shutdown. */
void sw_disk_hurry(SwDisk *disk);

/* A number that no other block has. */
uint64_t sw_disk_stamp(SwDisk *disk);

/* The context on disk is deleted whenever no gate holds it. */
void sw_disk_hold_context(SwDisk *disk, bool held);

SwDiskStats sw_disk_stats(SwDisk *disk);

/* Copies the name of this run, which begins those of its files. */
void sw_disk_name_run(SwDisk *disk, char name[SW_RUN_NAME_SIZE]);

/* Leftovers that were deleted, once each. It never waits. */
bool sw_disk_take_deletion(SwDisk *disk, SwDeletion *deletion);

/* Whether the job in hand is taking long. The thread cannot say so itself, so this also logs it. */
bool sw_disk_is_stalled(SwDisk *disk);

#endif
