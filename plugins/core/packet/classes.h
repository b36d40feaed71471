/* SPDX-License-Identifier: GPL-2.0-only */
/* Traffic classes: BPF expressions that give some flows their own limit or priority. */
#ifndef SW_CLASSES_H
#define SW_CLASSES_H

#include "core/packet/parse.h"

#define SW_MAX_CLASSES 31

typedef enum { SW_PRIORITY_LOW, SW_PRIORITY_NORMAL, SW_PRIORITY_HIGH } SwPriority;

/* A flow is cut at whichever it reaches first. The first two count both directions together. */
typedef struct {
    uint64_t bytes;
    uint64_t packets;
    /* To the server and to the client. One that is not 0 stands in for `bytes` in its direction. */
    uint64_t directed[2];
} SwCutoff;

typedef struct SwFilter SwFilter;

typedef struct {
    SwFilter *filter;
    SwCutoff cutoff;
    SwPriority priority;
    bool memory_only;
} SwClass;

typedef struct {
    SwClass list[1 + SW_MAX_CLASSES]; /* the first is for flows that match no filter */
    unsigned count;                   /* not counting that one */
} SwClasses;

/* Returns the new class, a copy of the default one, or NULL. */
SwClass *sw_classes_add(SwClasses *classes, const char *expression, SwError *error);
void sw_classes_free(SwClasses *classes);

/* The index of the first class with the same expression, or 0. */
unsigned sw_classes_find(const SwClasses *classes, const SwClass *like);

/* The default class is left out. */
bool sw_classes_equal(const SwClasses *one, const SwClasses *other);

bool sw_classes_any_memory_only(const SwClasses *classes);

/* The index of the first class that matches, or 0. */
unsigned sw_classes_match(const SwClasses *classes, const SwFrame *frame, const SwHeaders *headers);

#endif
