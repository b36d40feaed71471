/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * One file of the spool: blocks are appended, read back and given up one by one, and the file
 * goes with its last block. Only the disk thread calls these. They return 0 or an errno.
 */
#ifndef SW_SEGMENT_H
#define SW_SEGMENT_H

#include "core/store/folder.h"

#include <sys/queue.h>

typedef struct SwSegment {
    LIST_ENTRY(SwSegment) link;
    struct SwSegment **appender; /* the pointer through which blocks are still being added */
    char name[SW_FILE_NAME_SIZE];
    int fd;
    bool direct;
    uint64_t size;
    uint32_t blocks;
} SwSegment;

/* Where a block is, and what must be found there. */
typedef struct {
    SwSegment *segment;
    uint64_t offset;
    uint32_t extent;
    uint32_t checksum;
} SwPlace;

int sw_segment_create(const SwFolder *folder, uint64_t number, SwSegment **segment);

/* `block` is aligned and has its header filled in, but for the magic, version and checksum. */
int sw_segment_append(SwSegment *segment, uint8_t *block, SwPlace *place);

/* For a block that has shrunk. A crash in the middle damages it, so this is for a full disk. */
int sw_segment_overwrite(SwPlace *place, uint8_t *block);

/* EBADMSG if the block is not what was written. */
int sw_segment_read(const SwPlace *place, uint8_t *block);

void sw_segment_release(const SwPlace *place);

/* Removes the file if it has no blocks left, and otherwise makes them durable. */
int sw_segment_close(SwFolder *folder, SwSegment *segment);

#endif
