/* SPDX-License-Identifier: GPL-2.0-only */
#include "core/store/segment.h"

#include "core/store/format.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <isa-l/crc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int sw_segment_create(const SwFolder *folder, uint64_t number, SwSegment **segment)
{
    SwSegment *created = calloc(1, sizeof(*created));

    if (!created)
        return ENOMEM;
    (void)snprintf(created->name, sizeof(created->name), "%s-%08" PRIu64 ".spool", folder->run,
                   number);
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

static uint32_t checksum(uint8_t *block, uint32_t end)
{
    const uint32_t from = offsetof(SwBlockHeader, index);

    return ~crc32_iscsi(block + from, (int)(end - from), UINT32_MAX);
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

static void finish_block(uint8_t *block, uint32_t extent)
{
    SwBlockHeader *header = (SwBlockHeader *)block;

    /* The buffer's earlier contents may be packets that must never reach a disk. */
    memset(block + header->end, 0, extent - header->end);
    memcpy(header->magic, SW_SPOOL_MAGIC, sizeof(header->magic));
    header->version = SW_SPOOL_VERSION;
    header->checksum = checksum(block, header->end);
}

int sw_segment_overwrite(SwPlace *place, uint8_t *block)
{
    finish_block(block, place->extent);

    const ssize_t written = pwrite(place->segment->fd, block, place->extent, (off_t)place->offset);
    if (written != (ssize_t)place->extent)
        return written < 0 ? errno : ENOSPC;
    place->checksum = ((const SwBlockHeader *)block)->checksum;
    return 0;
}

int sw_segment_append(SwSegment *segment, uint8_t *block, SwPlace *place)
{
    const SwBlockHeader *header = (const SwBlockHeader *)block;
    const uint32_t extent = sw_block_extent(header->end);

    finish_block(block, extent);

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
    *place = (SwPlace){ segment, segment->size, extent, header->checksum };
    segment->size += extent;
    segment->blocks++;
    leave_page_cache(place);
    return 0;
}

int sw_segment_read(const SwPlace *place, uint8_t *block)
{
    const SwBlockHeader *header = (const SwBlockHeader *)block;
    ssize_t got = pread(place->segment->fd, block, place->extent, (off_t)place->offset);

    if (got < 0)
        return errno;
    leave_page_cache(place);
    if (got != (ssize_t)place->extent || header->end < sizeof(*header) ||
        header->end > place->extent || checksum(block, header->end) != place->checksum)
        return EBADMSG;
    return 0;
}

void sw_segment_release(const SwPlace *place)
{
    /* The hole frees the space now, and keeps inspected packets out of an export after a crash. */
    if (--place->segment->blocks > 0)
        fallocate(place->segment->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
                  (off_t)place->offset, place->extent);
}

int sw_segment_close(SwFolder *folder, SwSegment *segment)
{
    int error = 0;

    if (segment->blocks > 0) {
        error = fdatasync(segment->fd) == 0 && fsync(folder->fd) == 0 ? 0 : errno;
    } else {
        /* If the name cannot go, at least the space does. */
        if (unlinkat(folder->fd, segment->name, 0) != 0)
            (void)!ftruncate(segment->fd, 0);
        folder->used -= segment->size;
    }
    close(segment->fd);
    free(segment);
    return error;
}
