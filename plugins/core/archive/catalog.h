/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What the archive's folder holds. Names say all that ageing needs, so to list the folder is to
 * recover from a crash, and an operator's command needs no lock to add a pin or remove a slot.
 */
#ifndef SW_CATALOG_H
#define SW_CATALOG_H

#include "core/base/array.h"
#include "core/store/folder.h"

/* Why a packet stays beyond its flow's head. Each reason has a share, and the first that fits
 * counts. */
typedef enum {
    SW_KEPT_PINNED,
    SW_KEPT_ALERTED,
    SW_KEPT_CHANGE, /* it came around a change in the traffic */
    SW_KEPT_SUSPECT,
    SW_KEPT_SAMPLE,
    SW_KEPT_KINDS,
} SwKept;

/* A stretch of the archive: one file of packets, and its index. */
typedef struct {
    SwTime first; /* by the wall clock, when the first and the last of its parts were begun */
    SwTime last;
    unsigned level;               /* of thinning; 0 for none */
    uint64_t kept[SW_KEPT_KINDS]; /* bytes */
    uint64_t size;
} SwSlot;

typedef struct {
    SwTime from;
    SwTime to;
    uint32_t key; /* of one flow, or 0 for all */
    SwKept kind;
} SwPin;

#define SW_MAX_PINS 256 /* of each of the two kinds; the newest stay */

typedef struct {
    SwArray slots; /* oldest first */
    SwArray pins;
    uint64_t size;
} SwCatalog;

#define SW_SLOT_SUFFIX  ".archive"
#define SW_INDEX_SUFFIX ".index"
#define SW_UNFINISHED   "unfinished"

/* Also deletes what a finished ageing has replaced. Returns 0 or an errno. */
int sw_catalog_read(SwCatalog *catalog, const SwFolder *folder);
void sw_catalog_free(SwCatalog *catalog);

void sw_slot_name(const SwSlot *slot, const char *suffix, char name[SW_FILE_NAME_SIZE]);
void sw_slot_delete(const SwFolder *folder, const SwSlot *slot);
void sw_pin_create(const SwFolder *folder, SwTime from, SwTime to);

static inline uint64_t sw_slot_kept(const SwSlot *slot)
{
    uint64_t total = 0;

    for (SwKept kind = 0; kind < SW_KEPT_KINDS; kind++)
        total += slot->kept[kind];
    return SW_MIN(total, slot->size);
}

#endif
