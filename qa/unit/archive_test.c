/* SPDX-License-Identifier: GPL-2.0-only */
/* The archive's thread beside a writer: its size, its order of ageing, and faults of the disk. */
#include "core/archive/archive.h"
#include "core/archive/retention.h"
#include "core/archive/slot_file.h"
#include "core/store/journal.h"
#include "faults.h"
#include "scratch.h"
#include "unit.h"

#include <fcntl.h>
#include <sched.h>
#include <stdlib.h>
#include <unistd.h>

#define SIZE           (2 * SW_MB)
#define PACKETS_A_FLOW 50
#define LENGTH         1000

static void ignore(bool trouble, const char *message)
{
    (void)trouble;
    (void)message;
}

static SwArchive *open_archive(const Scratch *scratch)
{
    const SwArchiveConfig config = { scratch->path, SIZE, .max_age = 3600 * SW_SECOND };
    SwError error;
    SwArchive *archive =
        sw_archive_open(&config, &(SwDiskConfig){ 0 }, &sw_parse_defaults, ignore, &error);

    assert_non_null(archive);
    return archive;
}

/* Returns how many packets it could not write. */
static uint64_t write_flows(const Scratch *scratch, uint32_t first, uint32_t count,
                            uint32_t alerted, unsigned failing_call)
{
    SwArchive *archive = open_archive(scratch);
    const SwJournalConfig config = {
        sw_archive_submit, archive, "test0", sw_archive_block_size(archive), 4, SW_WAIT_FOR_BUFFER
    };
    SwJournal journal;

    assert_true(sw_journal_init(&journal, &config));
    faults_plan(failing_call > 0 ? FAULT_ONCE : FAULT_NONE, failing_call);
    if (alerted != 0)
        sw_archive_mark(archive, alerted, SW_KEPT_ALERTED);
    for (uint32_t number = first * PACKETS_A_FLOW; number < (first + count) * PACKETS_A_FLOW;
         number++) {
        SwRecord *record =
            sw_journal_add(&journal, &(SwRecord){ LENGTH, .origin.timestamp = number,
                                                  .key = number / PACKETS_A_FLOW,
                                                  .reach = number % PACKETS_A_FLOW * LENGTH });

        memset(record + 1, (int)number, LENGTH);
        assert_in_range(sw_archive_stats(archive).used, 0, SIZE);
    }
    while (!sw_journal_tick(&journal, 0, 0))
        sched_yield();
    assert_true(sw_archive_close(archive));
    faults_plan(FAULT_NONE, 0);
    sw_journal_free(&journal);
    return journal.unwritten;
}

/* Counts the packets of each flow, and checks that they are whole, in order and there once. */
static void read_back(const Scratch *scratch, unsigned *packets)
{
    SwFolder folder = { .fd = open(scratch->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC) };
    SwBlockHeader *block = aligned_alloc(SW_BLOCK_ALIGNMENT, SW_MAX_BLOCK_SIZE);
    SwCatalog catalog = { 0 };
    SwCoder coder;
    SwTime latest = -1;

    assert_true(sw_coder_init(&coder, &folder.config.key));
    assert_int_equal(sw_catalog_read(&catalog, &folder), 0);
    assert_in_range(catalog.size, 1, SIZE);
    for (uint32_t i = 0; i < catalog.slots.count; i++) {
        SwSlotReader reader =
            sw_slot_open(&folder, (SwSlot *)catalog.slots.items + i, SW_SLOT_SUFFIX);

        while (sw_slot_read(&reader, &coder, block)) {
            for (const SwRecord *record = NULL; (record = sw_record_next(block, record));) {
                if (record->notice)
                    continue;
                assert_true(record->origin.timestamp > latest);
                latest = record->origin.timestamp;
                assert_int_equal(sw_record_frame(record).data[LENGTH - 1], (uint8_t)latest);
                packets[record->key]++;
            }
        }
    }
    sw_catalog_free(&catalog);
    sw_coder_free(&coder);
    free(block);
    close(folder.fd);
}

TEST(older_flows_are_thinner_and_a_mark_outlasts_a_restart)
{
    unsigned packets[201] = { 0 };
    Scratch scratch;

    scratch_create(&scratch);
    assert_int_equal(write_flows(&scratch, 1, 10, 3, 0) + write_flows(&scratch, 11, 190, 0, 0), 0);
    read_back(&scratch, packets);
    assert_int_equal(packets[3], PACKETS_A_FLOW);
    assert_int_equal(packets[200], PACKETS_A_FLOW);
    assert_in_range(packets[1], 2, 5);
    for (size_t flow = 1; flow < SW_COUNT(packets); flow++)
        assert_true(packets[flow] >= 2);
    scratch_remove(&scratch);
}

TEST(whichever_call_fails_what_is_there_stays_sound_and_within_its_size)
{
    for (unsigned call = 1; call < 600; call += 37) {
        unsigned packets[81] = { 0 };
        Scratch scratch;

        scratch_create(&scratch);
        write_flows(&scratch, 1, 40, 0, 0);
        write_flows(&scratch, 41, 20, 0, call);
        assert_int_equal(write_flows(&scratch, 61, 20, 0, 0), 0);
        read_back(&scratch, packets);
        assert_int_equal(packets[80], PACKETS_A_FLOW);
        scratch_remove(&scratch);
    }
}

TEST(what_exceeds_its_share_gives_way_and_an_operators_pin_does_not_pay_for_it)
{
    SwSlot slots[] = {
        { .level = 4, .kept[SW_KEPT_PINNED] = 100, .size = 100 },
        { .level = 3, .kept[SW_KEPT_CHANGE] = 300, .size = 1000 },
        { .level = 0, .size = 500 },
    };
    SwPlan plan;

    assert_true(sw_retention_plan(slots, SW_COUNT(slots), 3200, &plan));
    assert_true(plan.slot == 1 && plan.level == 3 && plan.released == SW_KEPT_CHANGE);
    slots[1].kept[SW_KEPT_CHANGE] = 0;
    assert_false(sw_retention_plan(slots, SW_COUNT(slots), 3200, &plan));
    slots[2].size = 900;
    assert_true(sw_retention_plan(slots, SW_COUNT(slots), 3200, &plan));
    assert_true(plan.slot == 2 && plan.level == 1 && plan.released == SW_KEPT_KINDS);
}

TEST(a_packet_goes_only_when_every_reason_has_run_out_of_room)
{
    const SwPin pin = { 0, INT64_MAX, 0, SW_KEPT_PINNED };
    SwKeySet none = { calloc(1, sizeof(*none.sets)), 1 };
    const SwMarked marked = { &pin, 1, &none, &none };
    SwRecord record = { .flags = SW_RECORD_ALERTED, .reach = SW_MB };
    SwKept kind;

    assert_true(sw_retention_keeps(&(SwPlan){ 0, 1, SW_KEPT_PINNED }, &marked, &record, &kind));
    assert_int_equal(kind, SW_KEPT_ALERTED);
    assert_true(sw_retention_keeps(&(SwPlan){ 0, 2, SW_KEPT_KINDS }, &marked, &record, &kind));
    assert_int_equal(kind, SW_KEPT_ALERTED);
    assert_false(sw_retention_keeps(&(SwPlan){ 0, 2, SW_KEPT_ALERTED }, &marked, &record, &kind));
    free(none.sets);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(older_flows_are_thinner_and_a_mark_outlasts_a_restart),
        cmocka_unit_test(whichever_call_fails_what_is_there_stays_sound_and_within_its_size),
        cmocka_unit_test(what_exceeds_its_share_gives_way_and_an_operators_pin_does_not_pay_for_it),
        cmocka_unit_test(a_packet_goes_only_when_every_reason_has_run_out_of_room),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
