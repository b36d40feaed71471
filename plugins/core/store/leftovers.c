/* SPDX-License-Identifier: GPL-2.0-only */
#include "core/store/leftovers.h"

#include "core/base/clock.h"
#include "core/store/format.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define SURVEY_TIME (100 * SW_MS)

typedef struct SwLeftover {
    char name[SW_FILE_NAME_SIZE];
    uint64_t size;
    time_t written;
    bool surveyed;
    SwSaved saved; /* nothing, for a file of context */
} Leftover;

static const SwSaved nothing = { .earliest = SW_NEVER };

static void add_saved(SwSaved *total, const SwSaved *part)
{
    total->files += part->files;
    total->size += part->size;
    sw_amount_add(&total->amount, part->amount.packets, part->amount.bytes);
    total->earliest = SW_MIN(total->earliest, part->earliest);
    total->latest = SW_MAX(total->latest, part->latest);
}

static void add_up(SwLeftovers *leftovers)
{
    leftovers->size = 0;
    leftovers->total = nothing;
    for (size_t i = 0; i < leftovers->count; i++) {
        leftovers->size += leftovers->list[i].size;
        add_saved(&leftovers->total, &leftovers->list[i].saved);
    }
}

static bool has_suffix(const char *name, const char *suffix)
{
    const char *dot = strrchr(name, '.');

    return dot && dot != name && strcmp(dot, suffix) == 0;
}

static int is_ours(const struct dirent *entry)
{
    return strlen(entry->d_name) < SW_FILE_NAME_SIZE &&
           (has_suffix(entry->d_name, ".spool") || has_suffix(entry->d_name, ".context"));
}

static void note_file(SwLeftovers *leftovers, const char *name)
{
    struct stat status;

    if (fstatat(leftovers->folder, name, &status, AT_SYMLINK_NOFOLLOW) != 0 ||
        !S_ISREG(status.st_mode))
        return;

    Leftover *file = &leftovers->list[leftovers->count++];
    *file = (Leftover){ .size = (uint64_t)status.st_size,
                        .written = status.st_mtime,
                        .surveyed = !has_suffix(name, ".spool"),
                        .saved = nothing };
    memcpy(file->name, name, strlen(name) + 1);
    /* Until the file has been read, the start of its run stands in for its earliest packet. */
    if (!file->surveyed)
        file->saved =
            (SwSaved){ 1, file->size,
                       .earliest = (SwTime)(uint32_t)strtoul(name, NULL, 10) * SW_SECOND };
}

static int newest_first(const void *left, const void *right)
{
    const Leftover *a = left;
    const Leftover *b = right;

    return a->written != b->written ? (a->written < b->written ? 1 : -1) : strcmp(b->name, a->name);
}

int sw_leftovers_list(SwLeftovers *leftovers, int folder)
{
    struct dirent **entries;
    const int count = scandirat(folder, ".", &entries, is_ours, NULL);

    if (count < 0)
        return errno;
    *leftovers = (SwLeftovers){ folder, .list = calloc((size_t)count + 1, sizeof(Leftover)) };
    for (int i = 0; i < count; i++) {
        if (leftovers->list)
            note_file(leftovers, entries[i]->d_name);
        free(entries[i]);
    }
    free(entries);
    if (!leftovers->list)
        return ENOMEM;
    qsort(leftovers->list, leftovers->count, sizeof(Leftover), newest_first);
    sw_leftovers_refresh(leftovers);
    return 0;
}

void sw_leftovers_free(SwLeftovers *leftovers)
{
    free(leftovers->list);
}

/* It reads only headers, which are alike in all versions and never encrypted. */
static void survey(int folder, Leftover *file)
{
    const int fd = openat(folder, file->name, O_RDONLY | O_CLOEXEC | O_NOFOLLOW);
    SwSaved found = { 1, file->size, .earliest = SW_NEVER };
    SwBlockHeader block;

    file->surveyed = true;
    if (fd < 0)
        return;
    for (off_t at = 0; (at = lseek(fd, at, SEEK_DATA)) >= 0 &&
                       pread(fd, &block, sizeof(block), at) == sizeof(block);) {
        const bool sound = memcmp(block.magic, SW_SPOOL_MAGIC, sizeof(block.magic)) == 0 &&
                           block.end >= sizeof(block) && block.end <= SW_MAX_BLOCK_SIZE;

        if (sound && block.packets > 0)
            add_saved(
                &found,
                &(SwSaved){ 0, 0, { block.packets, block.bytes }, block.earliest, block.latest });
        at += sound ? sw_block_extent(block.end) : SW_BLOCK_ALIGNMENT;
    }
    close(fd);
    file->saved = found;
}

static bool has_gone(const SwLeftovers *leftovers, const Leftover *file)
{
    return faccessat(leftovers->folder, file->name, F_OK, 0) != 0 && errno == ENOENT;
}

void sw_leftovers_refresh(SwLeftovers *leftovers)
{
    const SwTime deadline = sw_clock_steady() + SURVEY_TIME;
    size_t kept = 0;

    for (size_t i = 0; i < leftovers->count; i++) {
        Leftover *file = &leftovers->list[i];

        if (has_gone(leftovers, file))
            continue;
        if (!file->surveyed && sw_clock_steady() < deadline)
            survey(leftovers->folder, file);
        leftovers->list[kept++] = *file;
    }
    leftovers->count = kept;
    add_up(leftovers);
}

static void note_deletion(SwLeftovers *leftovers, const Leftover *file)
{
    const char *number = strrchr(file->name, '-');
    SwDeletion deletion = { .saved = nothing };
    unsigned place = 0;

    (void)snprintf(deletion.run, sizeof(deletion.run), "%.*s",
                   number ? (int)(number - file->name) : 0, file->name);
    while (place < SW_MIN(leftovers->deletion_count, SW_MAX_DELETIONS - 1) &&
           strcmp(leftovers->deletions[place].run, deletion.run) != 0)
        place++;
    if (place == leftovers->deletion_count)
        leftovers->deletions[leftovers->deletion_count++] = deletion;
    add_saved(&leftovers->deletions[place].saved, &file->saved);
}

static void delete_oldest(SwLeftovers *leftovers)
{
    Leftover *file = &leftovers->list[--leftovers->count];

    if (!file->surveyed)
        survey(leftovers->folder, file);
    if (unlinkat(leftovers->folder, file->name, 0) == 0 && file->saved.files > 0)
        note_deletion(leftovers, file);
    add_up(leftovers);
}

void sw_leftovers_shrink(SwLeftovers *leftovers, uint64_t size)
{
    while (leftovers->size > size)
        delete_oldest(leftovers);
}

void sw_leftovers_expire(SwLeftovers *leftovers, time_t written_until)
{
    while (leftovers->count > 0 && leftovers->list[leftovers->count - 1].written <= written_until)
        delete_oldest(leftovers);
}
