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

static void await_disk(SwBacklog *backlog)
{
    for (sw_writeback_pump(backlog, 0); backlog->blocks.jobs_out > 0; sw_writeback_pump(backlog, 0))
        sched_yield();
}

static void fill(SwBacklog *backlog, SwQueue *queue)
{
    backlog->bands[SW_BAND_TAILS].due_size = SW_GB; /* so that nothing is read ahead */
    for (uint64_t number = 0; number < PACKETS; number++) {
        const SwFrame frame = frame_number(number);
        const SwRecord record = { .length = frame.length, .origin = frame.origin };
        REQUIRE(sw_backlog_push(backlog, (SwPlacement){ queue, .band = SW_BAND_TAILS }, &record,
                                &frame, 0));
        if (number % A_BLOCK == A_BLOCK - 1) {
            sw_backlog_seal(backlog);
            await_disk(backlog);
        }
    }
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

static void drain(SwBacklog *backlog)
{
    uint64_t accounted = 0;
    uint64_t next = 0;

    for (SwRun *run; (run = sw_band_front(backlog, SW_BAND_TAILS)); await_disk(backlog)) {
        const SwRunState state = sw_run_fetch(backlog, run);
        if (state == SW_RUN_DAMAGED) {
            accounted += sw_run_amount(run).packets;
            sw_run_remove(backlog, run);
        }
        if (state != SW_RUN_READY)
            continue;

        const SwRecord *record = sw_run_peek(backlog, run);
        REQUIRE(record->origin.number >= next && record->origin.number < PACKETS);
        const SwFrame sent = frame_number(record->origin.number);
        REQUIRE(record->length == sent.length && memcmp(record + 1, sent.data, sent.length) == 0);
        next = record->origin.number + 1;
        accounted++;
        sw_run_pop(backlog, run, record);
    }
    REQUIRE(accounted == PACKETS && sw_backlog_memory(backlog) == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static SwBacklog backlog;
    SwArena arena;
    SwQueue queue = 0;

    if (!disk)
        open_disk();
    const SwBacklogConfig config = {
        &arena, { disk, SW_MIN_BLOCK_SIZE, 4, "fuzz", .through_disk = true }, SW_MB, 1, 1
    };
    REQUIRE(sw_arena_init(&arena, 64 * SW_KB, 1, false) && sw_backlog_init(&backlog, &config));
    fill(&backlog, &queue);
    damage(sw_queue_first(&backlog, queue)->block->job.place.segment, data, data + size);
    drain(&backlog);
    sw_backlog_free(&backlog);
    sw_arena_free(&arena);
    return 0;
}
