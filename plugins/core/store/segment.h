/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * One file: blocks are appended, read back and given up one by one, and the file goes with its
 * last block. Only the thread that owns its folder calls these. They return 0 or an errno.
 */
#ifndef SW_SEGMENT_H
#define SW_SEGMENT_H

#include "core/store/coder.h"
#include "core/store/folder.h"

#include <sys/queue.h>

typedef struct SwSegment {
    TAILQ_ENTRY(SwSegment) link;
    struct SwSegment **appender; /* the pointer through which blocks are still being added */
    char name[SW_FILE_NAME_SIZE];
    int fd;
    bool direct;
    uint64_t size;
    uint32_t blocks;
} SwSegment;

TAILQ_HEAD(SwSegments, SwSegment);

/* Where a block is, and what must be found there. */
typedef struct {
    SwSegment *segment;
    uint64_t offset;
    uint32_t extent;
    uint32_t checksum;
} SwPlace;

int sw_segment_create(const SwFolder *folder, const char *name, SwSegment **segment);

/* `block` comes from sw_block_encode(). */
int sw_segment_append(SwSegment *segment, const SwBlockHeader *block, SwPlace *place);

/* For a block that has shrunk. A crash in the middle damages it, so this is for a full disk. */
int sw_segment_overwrite(SwPlace *place, SwBlockHeader *block);

/* EBADMSG if the block is not what was written. */
int sw_segment_read(const SwPlace *place, SwCoder *coder, SwBlockHeader *block);

void sw_segment_release(const SwPlace *place);

/* Makes the file outlast a power cut. */
int sw_segment_sync(const SwFolder *folder, const SwSegment *segment);

/* Removes the file if it has no blocks left. The second removes it in any case. */
void sw_segment_close(SwFolder *folder, SwSegment *segment);
void sw_segment_remove(SwFolder *folder, SwSegment *segment);

#endif
