/* SPDX-License-Identifier: GPL-2.0-only */
/* Writes a slot with its index, and reads either back. The calls return 0 or an errno. */
#ifndef SW_SLOT_FILE_H
#define SW_SLOT_FILE_H

#include "core/archive/catalog.h"
#include "core/store/segment.h"

/* One for each flow of each block. */
typedef struct {
    uint64_t community;
    uint32_t key;
    uint32_t page; /* at which the block starts */
} SwFlowEntry;

/* In place of a page, plus an SwKept: that flow was marked while the slot was being written. */
#define SW_PAGE_OF_MARK 0xffffff00

#define SW_RECENT_FLOWS 4096

typedef struct {
    SwFolder *folder;
    SwCoder *coder;
    SwSegment *segment; /* NULL between slots */
    SwArray index;
    SwTime earliest;
    SwTime latest;
    SwFlowEntry recent[SW_RECENT_FLOWS]; /* the latest entries, by key */
} SwSlotWriter;

int sw_slot_begin(SwSlotWriter *writer, const char *name);

/* Its records must have their `community`. */
int sw_slot_append(SwSlotWriter *writer, SwBlockHeader *block, bool compress);

/* With the index so far. */
uint64_t sw_slot_size(const SwSlotWriter *writer);

/* Writes the index, by way of `buffer`, and closes the slot. */
void sw_slot_finish(SwSlotWriter *writer, const SwSlot *slot, SwBlockHeader *buffer);
void sw_slot_abandon(SwSlotWriter *writer);

typedef struct {
    int fd; /* -1 if there is no file */
    uint64_t offset;
    unsigned unreadable; /* pages that it skipped */
} SwSlotReader;

SwSlotReader sw_slot_open(const SwFolder *folder, const SwSlot *slot, const char *suffix);

/* Reads the next sound block into a buffer of the largest size. At the end it closes the file. */
bool sw_slot_read(SwSlotReader *reader, SwCoder *coder, SwBlockHeader *block);
void sw_slot_close(SwSlotReader *reader);

/* Its first record if `record` is NULL. A block may come from a file, so no length is trusted. */
SwRecord *sw_record_next(SwBlockHeader *block, const SwRecord *record);

#endif
