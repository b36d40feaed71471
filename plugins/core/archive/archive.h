/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The archive: every packet that reached a gate, in a fixed amount of disk that thins with age.
 *
 * One thread writes it and ages it. It never exceeds its size, and no gate waits for it. The calls
 * here, but for the first two, are for any thread.
 */
#ifndef SW_ARCHIVE_H
#define SW_ARCHIVE_H

#include "core/archive/catalog.h"
#include "core/archive/config.h"
#include "core/base/log.h"
#include "core/packet/parse.h"
#include "core/store/job.h"

typedef struct SwArchive SwArchive;

typedef struct {
    uint64_t used;
    uint64_t written;
    uint64_t errors;
    bool failing;
} SwArchiveStats;

/* It takes its key, reserve and confinement from `spool`. `parse` must outlive it. */
SwArchive *sw_archive_open(const SwArchiveConfig *config, const SwDiskConfig *spool,
                           const SwParseOptions *parse, SwLog *log, SwError *error);

/* As sw_disk_close(). */
bool sw_archive_close(SwArchive *archive);

/* For a journal, whose blocks must be no larger than the first of these. */
uint32_t sw_archive_block_size(const SwArchive *archive);
void sw_archive_submit(void *archive, SwDiskJob *job);

/* Keeps a flow for longer, as SW_KEPT_ALERTED or SW_KEPT_SUSPECT. */
void sw_archive_mark(SwArchive *archive, uint32_t key, SwKept kind);

/* Keeps all that comes around that time, by the packets' clock. */
void sw_archive_note_change(SwArchive *archive, SwTime time);

SwArchiveStats sw_archive_stats(const SwArchive *archive);

#endif
