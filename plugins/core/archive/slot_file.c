/* SPDX-License-Identifier: GPL-2.0-only */
#include "core/archive/slot_file.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#define ENTRIES_A_BLOCK                                                                            \
    ((SW_MAX_BLOCK_SIZE - sizeof(SwBlockHeader) - SW_BLOCK_TRAILER) / sizeof(SwFlowEntry))

SwRecord *sw_record_next(SwBlockHeader *block, const SwRecord *record)
{
    const size_t at =
        record ? (size_t)((const uint8_t *)record - (uint8_t *)block) + sw_record_size(record)
               : sizeof(*block);
    SwRecord *next =
        at + sizeof(SwRecord) <= block->index ? sw_record_at(block, (uint32_t)at) : NULL;

    return next && next->length <= SW_MAX_RECORD_SIZE - sizeof(*next) &&
                   at + sw_record_size(next) <= block->index
               ? next
               : NULL;
}

int sw_slot_begin(SwSlotWriter *writer, const char *name)
{
    writer->earliest = SW_NEVER;
    writer->latest = 0;
    memset(writer->recent, 0, sizeof(writer->recent));
    return sw_segment_create(writer->folder, name, &writer->segment);
}

static int write_block(const SwSlotWriter *writer, SwSegment *segment, SwBlockHeader *block,
                       bool compress)
{
    const SwBlockHeader *coded = sw_block_encode(writer->coder, block, compress);
    const uint32_t extent = sw_block_extent(coded->end);
    SwPlace place;
    int error = sw_folder_claim(writer->folder, extent);

    if (!error && (error = sw_segment_append(segment, coded, &place)))
        writer->folder->used -= extent;
    return error;
}

int sw_slot_append(SwSlotWriter *writer, SwBlockHeader *block, bool compress)
{
    const uint32_t page = (uint32_t)(writer->segment->size / SW_BLOCK_ALIGNMENT);
    const int error = write_block(writer, writer->segment, block, compress);

    if (error)
        return error;
    writer->earliest = SW_MIN(writer->earliest, block->earliest);
    writer->latest = SW_MAX(writer->latest, block->latest);
    for (const SwRecord *record = NULL; (record = sw_record_next(block, record));) {
        const SwFlowEntry entry = { record->community, record->key, page };
        SwFlowEntry *recent = &writer->recent[record->key % SW_RECENT_FLOWS];

        if (record->key == 0 || memcmp(recent, &entry, sizeof(entry)) == 0)
            continue;
        *recent = entry;
        sw_array_add(&writer->index, &entry, sizeof(entry), 1);
    }
    return 0;
}

uint64_t sw_slot_size(const SwSlotWriter *writer)
{
    return (writer->segment ? writer->segment->size : 0) +
           writer->index.count * sizeof(SwFlowEntry);
}

/* A reader that finds no index reads the slot itself, but a part of one would mislead it. */
static void write_index(const SwSlotWriter *writer, const SwSlot *slot, SwBlockHeader *block)
{
    const SwFlowEntry *entries = writer->index.items;
    char name[SW_FILE_NAME_SIZE];
    SwSegment *segment;
    uint32_t done = 0;
    int error;

    sw_slot_name(slot, SW_INDEX_SUFFIX, name);
    if (writer->index.failed || sw_segment_create(writer->folder, name, &segment) != 0)
        return;
    do {
        const uint32_t count = (uint32_t)SW_MIN(writer->index.count - done, ENTRIES_A_BLOCK);

        sw_block_begin(block, "");
        if (count > 0)
            memcpy(block + 1, entries + done, count * sizeof(*entries));
        block->index = block->end += count * (uint32_t)sizeof(*entries);
        block->packets = writer->index.count;
        block->earliest = writer->earliest;
        block->latest = writer->latest;
        done += count;
        error = write_block(writer, segment, block, false);
    } while (!error && done < writer->index.count);
    (error ? sw_segment_remove : sw_segment_close)(writer->folder, segment);
}

void sw_slot_finish(SwSlotWriter *writer, const SwSlot *slot, SwBlockHeader *buffer)
{
    if (writer->segment->blocks > 0)
        write_index(writer, slot, buffer);
    sw_segment_close(writer->folder, writer->segment);
    writer->segment = NULL;
    sw_array_free(&writer->index);
}

void sw_slot_abandon(SwSlotWriter *writer)
{
    if (writer->segment)
        sw_segment_remove(writer->folder, writer->segment);
    writer->segment = NULL;
    sw_array_free(&writer->index);
}

SwSlotReader sw_slot_open(const SwFolder *folder, const SwSlot *slot, const char *suffix)
{
    char name[SW_FILE_NAME_SIZE];

    sw_slot_name(slot, suffix, name);

    const int fd = openat(folder->fd, name, O_RDONLY | O_CLOEXEC | O_NOFOLLOW);
    if (fd >= 0)
        fcntl(fd, F_SETFL, O_DIRECT);
    return (SwSlotReader){ .fd = fd };
}

static ssize_t read_at(const SwSlotReader *reader, void *to, size_t size)
{
    const ssize_t got = pread(reader->fd, to, size, (off_t)reader->offset);

    /* Some filesystems take the flag for direct I/O, and then refuse the read. */
    return got < 0 && errno == EINVAL && fcntl(reader->fd, F_SETFL, 0) == 0
               ? pread(reader->fd, to, size, (off_t)reader->offset)
               : got;
}

bool sw_slot_read(SwSlotReader *reader, SwCoder *coder, SwBlockHeader *block)
{
    for (; reader->fd >= 0 && read_at(reader, block, SW_BLOCK_ALIGNMENT) == SW_BLOCK_ALIGNMENT;
         reader->offset += SW_BLOCK_ALIGNMENT, reader->unreadable++) {
        if (memcmp(block->magic, SW_SPOOL_MAGIC, sizeof(block->magic)) != 0 ||
            block->end > SW_MAX_BLOCK_SIZE)
            continue;

        const uint32_t extent = sw_block_extent(block->end);
        const ssize_t got = read_at(reader, block, extent);
        if (got > 0 && sw_block_decode(coder, block, (size_t)got) == 0) {
            reader->offset += extent;
            return true;
        }
    }
    sw_slot_close(reader);
    return false;
}

void sw_slot_close(SwSlotReader *reader)
{
    if (reader->fd >= 0)
        close(reader->fd);
    reader->fd = -1;
}
