/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The files that hold the context of a run's backlog: what the engine has had of the flows that
 * wait on disk. They are only appended to, the oldest goes first, and all go with the backlog.
 * Only the disk thread calls these.
 */
#ifndef SW_CONTEXT_FILES_H
#define SW_CONTEXT_FILES_H

#include "core/store/segment.h"

typedef struct {
    SwFolder *folder;
    struct SwSegments segments;
    uint64_t size;
    uint64_t created;
} SwContextFiles;

void sw_context_files_init(SwContextFiles *files, SwFolder *folder);

/* Returns 0 or an errno. */
int sw_context_files_append(SwContextFiles *files, SwCoder *coder, SwBlockHeader *block);

/* Gives up all but a small share of the quota, if that lets the backlog have `size` more. */
bool sw_context_files_make_room(SwContextFiles *files, uint64_t size);

void sw_context_files_clear(SwContextFiles *files);
void sw_context_files_close(SwContextFiles *files);

#endif
