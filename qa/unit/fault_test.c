/* SPDX-License-Identifier: GPL-2.0-only */
/* Disks that fail, hang, and give back something else than they took. */
#include "core/base/clock.h"
#include "faults.h"
#include "rig.h"

#include <unistd.h>

/* Blocks of 64 packets, two to a file. */
static Rig *paging_rig(void)
{
    Rig *rig = rig_create(SW_MODE_PAGE, true);

    rig->config.spool_memory = SW_MIN_SPOOL_MEMORY;
    rig->config.disk.max_size = 32 * SW_MB;
    rig_start(rig);
    return rig;
}

/* The disk keeps up, so that the calls come in the same order on every run. */
static void pile_up(Rig *rig, Connection *connection, unsigned blocks)
{
    rig->credit = 0;
    while (blocks-- > 0) {
        rig_send_data(rig, connection, 60);
        rig_await_disk(rig);
    }
}

/* Returns false if the run had fewer calls than that. */
static bool survive(FaultKind kind, unsigned call)
{
    Rig *rig = paging_rig();
    Connection connection = rig_connect(rig, 1, 80);

    faults_plan(kind, call);
    pile_up(rig, &connection, 8);
    rig_drain(rig);

    const bool struck = faults.struck > 0;
    assert_in_range(rig_troubles, rig_counts(rig).lost.packets > 0, struck);
    assert_int_equal(rig_troubles, sw_disk_stats(rig->disk).errors > 0);
    if (kind != FAULT_FOR_GOOD)
        assert_int_equal(rig->delivered, rig->sent);
    assert_int_equal(sw_disk_stats(rig->disk).used, 0);
    assert_int_equal(rig_stop_disk(rig).files, faults.unlinks_failed);
    rig_destroy(rig);
    return struck;
}

TEST(any_call_may_fail)
{
    for (FaultKind kind = FAULT_ONCE; kind <= FAULT_SHORT; kind++) {
        unsigned call = 1;

        while (survive(kind, call))
            call++;
        assert_true(call > 15);
    }
}

TEST(the_spool_comes_back_when_the_disk_does)
{
    Rig *rig = paging_rig();
    Connection first = rig_connect(rig, 1, 80);

    faults_plan(FAULT_FOR_GOOD, 1);
    for (int round = 0; round < 20; round++) {
        pile_up(rig, &first, 1);
        rig_run(rig, 200);
    }
    assert_true(rig_counts(rig).discarded.packets > 0);
    rig_await_disk(rig);
    faults_plan(FAULT_NONE, 0);
    for (int round = 0; round < 10; round++) {
        rig_run(rig, 200);
        rig_await_disk(rig);
    }

    Connection second = rig_connect(rig, 2, 80);
    pile_up(rig, &second, 30);
    rig_drain(rig);
    assert_int_equal(rig->seen[2].packets, 3 + 30 * 60);
    assert_int_equal(rig_troubles, 1);
    rig_destroy(rig);
}

static void cut_short(int fd, uint64_t size, void *context)
{
    (void)context;
    assert_int_equal(ftruncate(fd, (off_t)size - 5000), 0);
}

static void flip_a_bit(int fd, uint64_t size, void *context)
{
    const off_t at = (off_t)draw(context, (uint32_t)SW_MIN(size, 60000) - 12) + 12;
    uint8_t byte = 0;

    assert_int_equal(pread(fd, &byte, 1, at), 1);
    byte ^= 0x10;
    assert_int_equal(pwrite(fd, &byte, 1, at), 1);
}

TEST(damaged_blocks_are_lost_and_the_rest_come_back)
{
    ScratchVisitor *const damages[] = { cut_short, flip_a_bit };
    uint64_t seed = 3;

    for (size_t i = 0; i < SW_COUNT(damages); i++) {
        Rig *rig = paging_rig();
        Connection connection = rig_connect(rig, 1, 80);

        pile_up(rig, &connection, 20);

        const Survey survey = scratch_survey(&rig->scratch, damages[i], &seed);
        rig_drain(rig);
        assert_in_range(rig_counts(rig).lost.packets, 60 * survey.files, 64 * survey.files);
        assert_int_equal(rig->seen[1].loss.reason, SW_REASON_DISK_FAULT);
        assert_int_equal(rig_troubles, 1);
        assert_int_equal(rig_stop_disk(rig).files, 0);
        rig_destroy(rig);
    }
}

TEST(a_flow_does_not_wait_for_lost_packets)
{
    Rig *rig = paging_rig();
    Connection victim = rig_connect(rig, 1, 80);
    Connection other = rig_connect(rig, 2, 80);

    for (int losses = 0; losses < 8; losses++) {
        pile_up(rig, losses == 0 ? &victim : &other, 10);
        scratch_survey(&rig->scratch, cut_short, NULL);
        rig_drain(rig);
    }
    assert_true(rig_counts(rig).lost.packets > 0);
    rig_send_data(rig, &victim, 1);
    assert_int_equal(rig_counts(rig).backlog.packets, 0);
    rig_destroy(rig);
}

static void hang(Rig *rig, Connection *connection)
{
    faults_plan(FAULT_HANG, 1);
    rig_send_data(rig, connection, 2000);
    rig_run(rig, 1);
    while (!sw_disk_is_stalled(rig->disk))
        sw_clock_sleep(10 * SW_MS);
}

TEST(a_hanging_disk_holds_up_only_what_is_on_it)
{
    for (int by_flow = 0; by_flow < 2; by_flow++) {
        Rig *rig = rig_create(by_flow ? SW_MODE_AUTO : SW_MODE_PAGE, true);

        rig_start(rig);
        Connection connection = rig_connect(rig, 1, 80);
        pile_up(rig, &connection, 30);
        hang(rig, &connection);
        rig->speed = 1e6;
        rig_run(rig, 2000);
        for (uint16_t id = 2; id < 20; id++) {
            Connection other = rig_connect(rig, id, 80);

            rig_send_data(rig, &connection, 20);
            rig_send_data(rig, &other, 100);
            rig_run(rig, 100);
            assert_int_equal(rig->seen[id].packets, 103);
        }
        assert_in_range(rig->seen[1].packets, 0, 30 * 60 - 1);

        faults_plan(FAULT_NONE, 0);
        rig_drain(rig);
        assert_int_equal(rig_counts(rig).lost.packets, 0);
        assert_true(rig->seen[1].packets > 30 * 60);
        rig_destroy(rig);
    }
}

TEST(what_a_hanging_disk_keeps_past_max_delay_is_given_up)
{
    Rig *rig = rig_create(SW_MODE_PAGE, true);

    rig->config.max_delay = SW_SECOND;
    rig_start(rig);
    Connection connection = rig_connect(rig, 1, 80);
    Connection other = rig_connect(rig, 2, 80);
    for (int i = 0; i < 30; i++)
        pile_up(rig, i % 2 ? &connection : &other, 1);
    hang(rig, &connection);
    rig->speed = 1e6;
    rig_run(rig, 5000);
    assert_int_equal(rig_counts(rig).backlog.packets, 0);
    assert_true(rig_counts(rig).lost.packets > 0);

    /* The blocks that were given up now come back from their jobs. */
    faults_plan(FAULT_NONE, 0);
    rig_drain(rig);
    assert_int_equal(rig_stop_disk(rig).files, 0);
    rig_destroy(rig);
}

static void count_saved(int fd, uint64_t size, void *context)
{
    SwBlockHeader header;

    for (uint64_t at = 0; at < size; at += SW_BLOCK_ALIGNMENT) {
        assert_int_equal(pread(fd, &header, sizeof(header), (off_t)at), sizeof(header));
        if (memcmp(header.magic, SW_SPOOL_MAGIC, sizeof(header.magic)) == 0)
            sw_amount_add(context, header.packets, header.bytes);
    }
}

TEST(shutdown_saves_exactly_the_backlog)
{
    Rig *rig = rig_create(SW_MODE_PAGE, true);
    SwAmount saved = { 0 };

    rig_add_class(rig, "port 993")->memory_only = true;
    rig_start(rig);
    Connection connection = rig_connect(rig, 1, 80);
    Connection secret = rig_connect(rig, 2, SECRET_PORT);
    pile_up(rig, &connection, 30);
    rig_send_data(rig, &secret, 7);
    /* This ends in the middle of a block that has come back from the disk. */
    rig->speed = 2000;
    while (rig->delivered < 1000) {
        rig_run(rig, 1);
        rig_await_disk(rig);
    }
    rig_save(rig);
    assert_int_equal(faults.secrets_written, 0);
    assert_int_equal(rig_stop_disk(rig).modes, 0600);
    scratch_survey(&rig->scratch, count_saved, &saved);
    assert_int_equal(rig_counts(rig).lost.packets, 7);
    assert_int_equal(saved.packets, 30 * 60 + 6 - 1000);
    assert_int_equal(saved.bytes, rig_counts(rig).backlog.bytes);
    rig_destroy(rig);
}

TEST(what_cannot_be_saved_is_lost)
{
    static const FaultKind kinds[] = { FAULT_FOR_GOOD, FAULT_HANG };

    for (size_t i = 0; i < SW_COUNT(kinds); i++) {
        Rig *rig = paging_rig();
        Connection connection = rig_connect(rig, 1, 80);

        pile_up(rig, &connection, 2);
        faults_plan(kinds[i], 1);
        if (kinds[i] == FAULT_HANG) {
            assert_false(sw_gate_save(rig->gate, rig->now, false));
            assert_true(sw_gate_save(rig->gate, rig->now, true));
        } else {
            rig_save(rig);
        }
        assert_int_equal(rig_counts(rig).lost.packets, 120);
        faults_plan(FAULT_NONE, 0);
        rig_destroy(rig);
    }
}

TEST(writes_keep_to_the_cap)
{
    const uint64_t rate = 4 * SW_MB;
    const SwTime start = sw_clock_steady();
    Rig *rig = rig_create(SW_MODE_PAGE, true);

    rig->config.disk.write_rate = rate;
    rig_start(rig);
    Connection connection = rig_connect(rig, 1, 80);
    pile_up(rig, &connection, 30);

    /* A slow machine only widens this bound. The extra time is the burst that the cap allows. */
    const uint64_t written = sw_disk_stats(rig->disk).written;
    assert_in_range(written, SW_MB,
                    rate * (uint64_t)(sw_clock_steady() - start + 100 * SW_MS) / SW_SECOND);
    rig_destroy(rig);
}

TEST(a_drain_begins_by_storing_what_it_may_not_finish)
{
    Rig *rig = rig_create(SW_MODE_AUTO, true);
    SwAmount stored = { 0 };

    rig->config.spool_memory = 16 * SW_MB;
    rig_start(rig);
    Connection connection = rig_connect(rig, 1, 80);
    pile_up(rig, &connection, 50);
    assert_int_equal(sw_disk_stats(rig->disk).written, 0);
    sw_gate_unplug(rig->gate);
    rig_await_disk(rig);
    scratch_survey(&rig->scratch, count_saved, &stored);
    assert_in_range(stored.packets, 50 * 60 * 4 / 5, 50 * 60);
    rig_drain(rig);
    assert_int_equal(rig_stop_disk(rig).files, 0);
    rig_destroy(rig);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_call_may_fail),
        cmocka_unit_test(the_spool_comes_back_when_the_disk_does),
        cmocka_unit_test(damaged_blocks_are_lost_and_the_rest_come_back),
        cmocka_unit_test(a_flow_does_not_wait_for_lost_packets),
        cmocka_unit_test(a_hanging_disk_holds_up_only_what_is_on_it),
        cmocka_unit_test(what_a_hanging_disk_keeps_past_max_delay_is_given_up),
        cmocka_unit_test(shutdown_saves_exactly_the_backlog),
        cmocka_unit_test(what_cannot_be_saved_is_lost),
        cmocka_unit_test(writes_keep_to_the_cap),
        cmocka_unit_test(a_drain_begins_by_storing_what_it_may_not_finish),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
