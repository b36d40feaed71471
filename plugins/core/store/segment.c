/* SPDX-License-Identifier: GPL-2.0-only */
#include "core/store/segment.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int sw_segment_create(const SwFolder *folder, const char *name, SwSegment **segment)
{
    SwSegment *created = calloc(1, sizeof(*created));

    if (!created)
        return ENOMEM;
    (void)snprintf(created->name, sizeof(created->name), "%s", name);
    created->fd = openat(folder->fd, created->name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (created->fd < 0) {
        int error = errno;

        free(created);
        return error;
    }
    created->direct = fcntl(created->fd, F_SETFL, O_DIRECT) == 0;
    *segment = created;
    return 0;
}

/* Without direct I/O, a long backlog would push everything else out of the page cache. */
static void leave_page_cache(const SwPlace *place)
{
    const SwSegment *segment = place->segment;

    if (segment->direct)
        return;
    sync_file_range(segment->fd, (off_t)place->offset, place->extent,
                    SYNC_FILE_RANGE_WAIT_BEFORE | SYNC_FILE_RANGE_WRITE |
                        SYNC_FILE_RANGE_WAIT_AFTER);
    posix_fadvise(segment->fd, (off_t)place->offset, place->extent, POSIX_FADV_DONTNEED);
}

int sw_segment_overwrite(SwPlace *place, SwBlockHeader *block)
{
    memset((uint8_t *)block + block->end, 0, place->extent - block->end);

    const ssize_t written = pwrite(place->segment->fd, block, place->extent, (off_t)place->offset);
    if (written != (ssize_t)place->extent)
        return written < 0 ? errno : ENOSPC;
    place->checksum = block->checksum;
    return 0;
}

int sw_segment_append(SwSegment *segment, const SwBlockHeader *block, SwPlace *place)
{
    const uint32_t extent = sw_block_extent(block->end);
    ssize_t written = pwrite(segment->fd, block, extent, (off_t)segment->size);
    /* Some filesystems take the flag for direct I/O, and then refuse the write. */
    if (written < 0 && errno == EINVAL && segment->direct && fcntl(segment->fd, F_SETFL, 0) == 0) {
        segment->direct = false;
        written = pwrite(segment->fd, block, extent, (off_t)segment->size);
    }
    if (written != (ssize_t)extent) {
        int error = written < 0 ? errno : ENOSPC;

        (void)!ftruncate(segment->fd, (off_t)segment->size);
        return error;
    }
    *place = (SwPlace){ segment, segment->size, extent, block->checksum };
    segment->size += extent;
    segment->blocks++;
    leave_page_cache(place);
    return 0;
}

int sw_segment_read(const SwPlace *place, SwCoder *coder, SwBlockHeader *block)
{
    ssize_t got = pread(place->segment->fd, block, place->extent, (off_t)place->offset);

    if (got < 0)
        return errno;
    leave_page_cache(place);
    if (got != (ssize_t)place->extent || block->checksum != place->checksum)
        return EBADMSG;
    return sw_block_decode(coder, block, place->extent);
}

void sw_segment_release(const SwPlace *place)
{
    /* The hole frees the space now, and keeps inspected packets out of an export after a crash. */
    if (--place->segment->blocks > 0)
        fallocate(place->segment->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
                  (off_t)place->offset, place->extent);
}

int sw_segment_sync(const SwFolder *folder, const SwSegment *segment)
{
    return fdatasync(segment->fd) == 0 && fsync(folder->fd) == 0 ? 0 : errno;
}

void sw_segment_close(SwFolder *folder, SwSegment *segment)
{
    if (segment->blocks == 0) {
        /* If the name cannot go, at least the space does. */
        if (unlinkat(folder->fd, segment->name, 0) != 0)
            (void)!ftruncate(segment->fd, 0);
        folder->used -= segment->size;
    }
    close(segment->fd);
    free(segment);
}

void sw_segment_remove(SwFolder *folder, SwSegment *segment)
{
    segment->blocks = 0;
    sw_segment_close(folder, segment);
}
