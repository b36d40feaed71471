/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Spools packets to a real file, damages the file, and has the gate's spool read it back. Each
 * packet must return unchanged and in order, or be counted as lost.
 *
 * An input is a sequence of edits: a byte for the kind, three for the offset, a byte of length, and
 * that many to write.
 */
#include "core/queue/writeback.h"
#include "fuzz.h"

#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <unistd.h>

#define PACKETS 12
#define A_BLOCK 4

static char folder[] = "/dev/shm/spillway-fuzz-XXXXXX";
static SwDisk *disk;

static void ignore(bool trouble, const char *message)
{
    (void)trouble;
    (void)message;
}

static void clean_up(void)
{
    char lock[sizeof(folder) + 8];

    sw_disk_close(disk);
    (void)snprintf(lock, sizeof(lock), "%s/lock", folder);
    unlink(lock);
    rmdir(folder);
}

static void open_disk(void)
{
    static SwDiskConfig config = { .directory = folder,
                                   .max_size = SW_GB,
                                   .write_rate = SW_NO_LIMIT };
    SwError error;

    REQUIRE(mkdtemp(folder) && (disk = sw_disk_open(&config, ignore, &error)));
    REQUIRE(atexit(clean_up) == 0);
}

static SwFrame frame_number(uint64_t number)
{
    static uint8_t data[PACKETS * 40];
    const uint32_t length = (uint32_t)(37 * number + 1);

    return (SwFrame){ memset(data, (int)number, length), length, .origin.number = number };
}

static void await_disk(SwSpool *spool)
{
    for (sw_pager_pump(spool, 0); spool->jobs_out > 0; sw_pager_pump(spool, 0))
        sched_yield();
}

static void fill(SwSpool *spool)
{
    for (uint64_t number = 0; number < PACKETS; number++) {
        const SwFrame frame = frame_number(number);
        const SwRecord record = { .length = frame.length, .origin = frame.origin };
        REQUIRE(sw_spool_push(spool, SW_BAND_TAILS, false, &record, &frame));
        if (number % A_BLOCK == A_BLOCK - 1)
            sw_spool_seal(spool);
    }
    await_disk(spool);
}

static void damage(const SwSegment *segment, const uint8_t *at, const uint8_t *end)
{
    char path[sizeof(folder) + sizeof(segment->name)];
    uint8_t block[SW_BLOCK_ALIGNMENT];

    (void)snprintf(path, sizeof(path), "%s/%s", folder, segment->name);
    const int fd = open(path, O_RDWR | O_CLOEXEC);
    REQUIRE(fd >= 0);
    while (end - at >= 5) {
        const off_t offset = (at[1] << 16 | at[2] << 8 | at[3]) % (off_t)segment->size;
        const off_t its_block = offset - offset % SW_BLOCK_ALIGNMENT;
        const size_t length = (size_t)SW_MIN(at[4], end - at - 5);
        if (at[0] == 0xff)
            REQUIRE(ftruncate(fd, offset) == 0);
        else if (at[0] == 0xfe && pread(fd, block, sizeof(block), 0) > 0) /* a misplaced write */
            REQUIRE(pwrite(fd, block, sizeof(block), its_block) > 0);
        else
            REQUIRE(pwrite(fd, at + 5, length, offset) >= 0);
        at += 5 + length;
    }
    close(fd);
}

static void drain(SwSpool *spool)
{
    uint64_t returned = 0;
    uint64_t next = 0;

    for (SwBlock *front; (front = sw_spool_front(spool, SW_BAND_TAILS)); await_disk(spool)) {
        const SwRecord *record = sw_block_peek(front);
        if (!record)
            continue;
        REQUIRE(record->origin.number >= next && record->origin.number < PACKETS);
        const SwFrame sent = frame_number(record->origin.number);
        REQUIRE(record->length == sent.length && memcmp(record + 1, sent.data, sent.length) == 0);
        next = record->origin.number + 1;
        returned++;
        sw_spool_pop(spool, front);
    }
    REQUIRE(returned + spool->lost.packets == PACKETS && spool->buffers.used == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    SwSpool spool;

    if (!disk)
        open_disk();
    const SwSpoolConfig config = { SW_MIN_SPOOL_MEMORY, disk, SW_MB, "fuzz", .through_disk = true };
    REQUIRE(sw_spool_init(&spool, &config));
    fill(&spool);
    damage(sw_spool_front(&spool, SW_BAND_TAILS)->job.place.segment, data, data + size);
    drain(&spool);
    sw_spool_free(&spool);
    return 0;
}
