/* SPDX-License-Identifier: GPL-2.0-only */
/* The files that earlier runs left in the spool's folder, until they are replayed or deleted. */
#ifndef SW_LEFTOVERS_H
#define SW_LEFTOVERS_H

#include "core/base/base.h"

#include <time.h>

#define SW_FILE_NAME_SIZE 96
#define SW_RUN_NAME_SIZE  32
#define SW_MAX_DELETIONS  8

/* Packets that some files hold. */
typedef struct {
    uint64_t files;
    uint64_t size;
    SwAmount amount;
    SwTime earliest; /* SW_NEVER if there are none */
    SwTime latest;
} SwSaved;

typedef struct {
    char run[SW_RUN_NAME_SIZE];
    SwSaved saved;
} SwDeletion;

typedef struct {
    int folder;
    struct SwLeftover *list; /* newest first */
    size_t count;
    uint64_t size; /* with their context */
    SwSaved total;
    /* By run, until the owner takes them. The last stands for all that find no room. */
    SwDeletion deletions[SW_MAX_DELETIONS];
    unsigned deletion_count;
} SwLeftovers;

/* `folder` is an open directory. Returns 0 or an errno. */
int sw_leftovers_list(SwLeftovers *leftovers, int folder);
void sw_leftovers_free(SwLeftovers *leftovers);

/* Forgets those that have been replayed, and spends a moment on counting the others' packets. */
void sw_leftovers_refresh(SwLeftovers *leftovers);

/* Each deletes the oldest first. */
void sw_leftovers_shrink(SwLeftovers *leftovers, uint64_t size);
void sw_leftovers_expire(SwLeftovers *leftovers, time_t written_until);

#endif
