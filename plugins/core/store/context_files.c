/* SPDX-License-Identifier: GPL-2.0-only */
#include "core/store/context_files.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

/* Parts of the quota: one file, what the backlog leaves to them, and the most that they take. */
#define FILE_PARTS  128
#define LEAST_PARTS 16
#define MOST_PARTS  4

void sw_context_files_init(SwContextFiles *files, SwFolder *folder)
{
    *files = (SwContextFiles){ .folder = folder };
    TAILQ_INIT(&files->segments);
}

static bool remove_oldest(SwContextFiles *files)
{
    SwSegment *oldest = TAILQ_FIRST(&files->segments);

    if (!oldest)
        return false;
    TAILQ_REMOVE(&files->segments, oldest, link);
    files->size -= oldest->size;
    sw_segment_remove(files->folder, oldest);
    return true;
}

static int append_claimed(SwContextFiles *files, const SwBlockHeader *coded)
{
    SwSegment *last = TAILQ_LAST(&files->segments, SwSegments);
    char name[SW_FILE_NAME_SIZE];
    SwPlace place;

    if (!last || last->size >= files->folder->config.max_size / FILE_PARTS) {
        (void)snprintf(name, sizeof(name), "%s-%08" PRIu64 ".context", files->folder->run,
                       files->created++);

        const int error = sw_segment_create(files->folder, name, &last);
        if (error)
            return error;
        TAILQ_INSERT_TAIL(&files->segments, last, link);
    }
    return sw_segment_append(last, coded, &place);
}

int sw_context_files_append(SwContextFiles *files, SwCoder *coder, SwBlockHeader *block)
{
    SwFolder *folder = files->folder;
    const uint64_t quota = folder->config.max_size;
    const uint32_t extent = sw_coded_extent(coder, block);

    while ((files->size + extent > quota / MOST_PARTS || folder->used + extent > quota) &&
           remove_oldest(files))
        continue;

    int error = sw_folder_claim_spare(folder, extent);
    if (error)
        return error;
    error = append_claimed(files, sw_block_encode(coder, block, false));
    if (error)
        folder->used -= extent;
    else
        files->size += extent;
    return error;
}

bool sw_context_files_make_room(SwContextFiles *files, uint64_t size)
{
    const SwFolder *folder = files->folder;
    const uint64_t quota = folder->config.max_size;
    const uint64_t least = folder->config.context > 0 ? quota / LEAST_PARTS : 0;

    if (folder->used - files->size + size > quota - least)
        return false;
    while (folder->used + size > quota && remove_oldest(files))
        continue;
    return true;
}

void sw_context_files_clear(SwContextFiles *files)
{
    while (remove_oldest(files))
        continue;
}

void sw_context_files_close(SwContextFiles *files)
{
    for (SwSegment *segment = TAILQ_FIRST(&files->segments), *next; segment; segment = next) {
        next = TAILQ_NEXT(segment, link);
        sw_segment_sync(files->folder, segment);
        sw_segment_close(files->folder, segment);
    }
}
