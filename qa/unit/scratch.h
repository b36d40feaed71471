/* SPDX-License-Identifier: GPL-2.0-only */
/* A temporary folder for a spool, and ways to look into it. */
#ifndef SCRATCH_H
#define SCRATCH_H

#include "core/base/base.h"

#include <limits.h>

typedef struct {
    char path[PATH_MAX];
} Scratch;

typedef struct {
    unsigned files;
    uint64_t size;
    unsigned modes; /* of all files together */
} Survey;

typedef void ScratchVisitor(int fd, uint64_t size, void *context);

void scratch_create(Scratch *scratch);
void scratch_remove(const Scratch *scratch);

/* Looks at each spool file, and shows it to `visit` unless that is NULL. */
Survey scratch_survey(const Scratch *scratch, ScratchVisitor *visit, void *context);

#endif
