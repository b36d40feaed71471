/* SPDX-License-Identifier: GPL-2.0-only */
/* Which flows go to the outbox, what a job holds, and how the counts follow it. */
#include "core/base/clock.h"
#include "faults.h"
#include "rig.h"

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>

#define PATIENCE (60 * SW_SECOND)
#define CLOSING  3 /* packets */

static Rig *start(bool with_disk)
{
    Rig *rig = rig_create(SW_MODE_AUTO, with_disk);

    rig_add_outbox(rig);
    rig->config.outbox.delay = 500 * SW_MS;
    rig->config.max_delay = 30 * SW_SECOND;
    rig->config.spool_memory = with_disk ? rig->config.spool_memory : 32 * SW_MB;
    rig_add_class(rig, "port 993")->memory_only = true;
    rig_start(rig);
    return rig;
}

/* From here on the engine takes nothing, and new flows are postponed. */
static void jam(Rig *rig)
{
    rig->credit = 0;
    for (uint16_t id = 60000; !rig->gate->control.now.postpone; id++) {
        assert_in_range(id, 60000, 61000);
        if (rig->seen[id].sent > 0)
            continue;

        Connection connection = rig_connect(rig, id, 80);
        rig_send(rig, &connection, CLIENT, ACK, 100);
        for (int i = 0; i < 20; i++)
            rig_send(rig, &connection, SERVER, ACK, 10);
        rig_run(rig, 10);
    }
}

static void close_connection(Rig *rig, Connection *connection)
{
    rig_send(rig, connection, CLIENT, FIN, 0);
    rig_send(rig, connection, SERVER, FIN, 0);
    rig_send(rig, connection, CLIENT, ACK, 0);
}

static void converse(Rig *rig, uint16_t id, uint16_t port, unsigned packets)
{
    Connection connection = rig_connect(rig, id, port);

    rig_send_data(rig, &connection, packets);
    close_connection(rig, &connection);
}

/* The threads take real time, in which none passes for the gate. */
static void run(Rig *rig, unsigned milliseconds)
{
    for (; milliseconds >= 10; milliseconds -= 10) {
        rig_run(rig, 10);
        if (rig->disk)
            rig_await_disk(rig);
        sw_clock_sleep(50);
    }
}

#define RUN_UNTIL(rig, condition)                                                                  \
    for (const SwTime since = sw_clock_steady(); !(condition);                                     \
         run(rig, 10), sw_clock_sleep(SW_MS))                                                      \
    assert_true(sw_clock_steady() - since < PATIENCE)

static glob_t list_jobs(const Rig *rig)
{
    char pattern[PATH_MAX + 8];
    glob_t jobs = { 0 };

    (void)snprintf(pattern, sizeof(pattern), "%s/*.job", rig->outbox.path);
    glob(pattern, 0, NULL, &jobs);
    return jobs;
}

/* Checks that each flow in the file is whole and in order, and adds up their backlogs. */
static void read_job(const Rig *rig, const char *path, uint64_t *backlog)
{
    uint8_t *data = calloc(1, SW_MAX_JOB_SIZE);
    FILE *file = fopen(path, "rb");
    uint32_t left = 0;
    uint64_t number = 0;
    SwRecord note = { 0 };

    assert_true(data && file);
    const size_t size = fread(data, 1, SW_MAX_JOB_SIZE, file);
    for (SwBlockHeader *block = (SwBlockHeader *)data; (uint8_t *)block < data + size;
         block = (SwBlockHeader *)((uint8_t *)block + sw_block_extent(block->end))) {
        for (uint32_t at = sizeof(*block); at < block->index;) {
            const SwRecord *record = sw_record_at(block, at);
            const Seen *seen = &rig->seen[record->origin.tenant];

            at += sw_record_size(record);
            assert_int_equal(record->notice, left == 0);
            if (record->notice) {
                note = *record;
                left = note.wire_length;
                number = 0;
                *backlog += note.wire_length - note.order;
                continue;
            }
            assert_int_equal(note.order, seen->packets);
            assert_int_equal(note.wire_length, seen->sent);
            assert_true(record->origin.number > number);
            number = record->origin.number;
            left--;
        }
    }
    assert_int_equal(left, 0);
    (void)fclose(file);
    free(data);
}

static bool is_all_on_disk(const Rig *rig)
{
    glob_t jobs = list_jobs(rig);
    uint64_t backlog = 0;

    for (size_t i = 0; i < jobs.gl_pathc; i++)
        read_job(rig, jobs.gl_pathv[i], &backlog);
    globfree(&jobs);
    return backlog > 0 && backlog == rig_counts(rig).shipped.away.packets;
}

/* As `ship` does. With no suffix, they are deleted. */
static void close_jobs(Rig *rig, const char *suffix)
{
    char closed[PATH_MAX];

    RUN_UNTIL(rig, is_all_on_disk(rig));

    glob_t jobs = list_jobs(rig);
    for (size_t i = 0; i < jobs.gl_pathc; i++) {
        const char *job = jobs.gl_pathv[i];

        (void)snprintf(closed, sizeof(closed), "%.*s%s", (int)strlen(job) - 4, job,
                       suffix ? suffix : "");
        assert_int_equal(suffix ? rename(job, closed) : remove(job), 0);
    }
    globfree(&jobs);
    RUN_UNTIL(rig, rig_counts(rig).shipped.away.packets == 0 &&
                       sw_outbox_earliest(rig->shared.outbox) == SW_NEVER);
}

TEST(only_whole_flows_that_have_ended_and_may_leave_are_shipped)
{
    Rig *rig = start(false);
    Connection begun = rig_connect(rig, 1, 80);

    jam(rig);
    rig_send_data(rig, &begun, 5);
    close_connection(rig, &begun);

    Connection open = rig_connect(rig, 2, 80);
    rig_send_data(rig, &open, 5);
    Connection midstream = { 3, 80, { 1, 1 }, false };
    rig_send_data(rig, &midstream, 5);
    close_connection(rig, &midstream);
    Connection reset = rig_connect(rig, 8, 80);
    rig_send_data(rig, &reset, 5);
    rig_send(rig, &reset, CLIENT, RST, 0);
    Connection unacknowledged = rig_connect(rig, 9, 80);
    rig_send_data(rig, &unacknowledged, 5);
    rig_send(rig, &unacknowledged, CLIENT, FIN, 0);
    rig_send(rig, &unacknowledged, SERVER, FIN, 0);
    converse(rig, 4, SECRET_PORT, 5);
    converse(rig, 5, 80, SW_MAX_SHIPPED_FLOW / 1000);
    converse(rig, 6, 80, 3000);
    converse(rig, 7, 80, 5);

    run(rig, 400);
    assert_int_equal(rig_counts(rig).shipped.flows, 0);
    run(rig, 400);
    assert_int_equal(rig_counts(rig).shipped.flows, 1);
    run(rig, 15000);
    close_jobs(rig, ".done");
    assert_int_equal(rig_counts(rig).shipped.flows, 2);
    assert_int_equal(rig_counts(rig).shipped.inspected.packets,
                     rig->seen[6].sent + rig->seen[7].sent);
    assert_int_equal(faults.secrets_written, 0);
    rig_drain(rig);
    rig_destroy(rig);
}

TEST(a_flow_that_the_engine_has_begun_goes_with_its_head_once_it_is_at_risk)
{
    Rig *rig = start(false);
    Connection shallow = rig_connect(rig, 1, 80);
    Connection deep = rig_connect(rig, 2, 80);

    rig_send_data(rig, &shallow, 20);
    rig_send_data(rig, &deep, 200); /* beyond spool.context */
    jam(rig);
    for (Connection *each = &shallow; each; each = each == &shallow ? &deep : NULL) {
        rig_send_data(rig, each, 10);
        close_connection(rig, each);
    }
    run(rig, 14000);
    assert_int_equal(rig_counts(rig).shipped.flows, 0);
    run(rig, 1500);
    close_jobs(rig, ".done");
    assert_int_equal(rig_counts(rig).shipped.flows_with_context, 1);
    assert_int_equal(rig_counts(rig).shipped.inspected.packets, 10 + CLOSING);
    assert_true(rig->seen[1].notices & SW_NOTICE_END);
    assert_int_equal(rig->seen[1].loss.reason, SW_REASON_SHIPPED);
    rig_drain(rig);
    rig_destroy(rig);
}

TEST(flows_come_back_from_the_disk_to_be_shipped_while_the_engine_serves_others)
{
    Rig *rig = start(true);
    Connection connections[200];
    uint64_t seed = 1;

    jam(rig);
    for (size_t i = 0; i < SW_COUNT(connections); i++)
        connections[i] = rig_connect(rig, (uint16_t)(i + 1), 80);
    for (int turn = 0; turn < 600; turn++) {
        rig_send_data(rig, &connections[draw(&seed, SW_COUNT(connections))], 10);
        rig_run(rig, 1);
        rig_await_disk(rig);
    }
    assert_true(sw_disk_stats(rig->disk).used > 4 * SW_MB);
    for (size_t i = 0; i < SW_COUNT(connections); i++)
        close_connection(rig, &connections[i]);
    run(rig, 200);
    rig->speed = 2000;
    RUN_UNTIL(rig, rig->gate->backlog.occupied == 0);
    close_jobs(rig, ".done");
    assert_in_range(rig_counts(rig).shipped.flows, 1, SW_COUNT(connections));
    assert_int_equal(rig_counts(rig).discarded.packets, 0);
    rig_drain(rig);
    rig_destroy(rig);
}

TEST(the_watermark_waits_for_a_job_and_a_deleted_one_is_a_reported_loss)
{
    Rig *rig = start(false);

    jam(rig);
    const SwTime sent = rig->now;
    converse(rig, 1, 80, 5);
    run(rig, 700);
    assert_int_equal(rig_counts(rig).shipped.flows, 1);
    rig->speed = 1e9;
    for (int i = 0; i < 100; i++) {
        run(rig, 10);
        sw_gate_note_silence(rig->gate, rig->now);
        assert_int_equal(sw_gate_stats(rig->gate).gauges.watermark, sent);
    }
    close_jobs(rig, NULL);
    sw_gate_note_silence(rig->gate, rig->now);
    assert_int_equal(sw_gate_stats(rig->gate).gauges.watermark, rig->now);
    assert_int_equal(rig_counts(rig).lost.packets, rig->seen[1].sent);
    rig_drain(rig);
    rig_destroy(rig);
}

TEST(a_job_that_cannot_be_written_is_tried_again_and_reported_at_a_stop)
{
    for (int recovers = 0; recovers < 2; recovers++) {
        Rig *rig = start(false);

        jam(rig);
        converse(rig, 1, 80, 50);
        RUN_UNTIL(rig, rig_counts(rig).shipped.flows == 1);
        faults_plan(FAULT_FOR_GOOD, 1);
        RUN_UNTIL(rig, sw_outbox_stats(rig->shared.outbox).errors >= 2);
        jam(rig); /* postponing has ended, since nothing came meanwhile */
        converse(rig, 2, 80, 5);
        run(rig, 1000);
        assert_int_equal(rig_counts(rig).shipped.flows, 1);
        assert_int_equal(rig_troubles, 1);
        if (recovers) {
            faults_plan(FAULT_NONE, 0);
            RUN_UNTIL(rig, rig_counts(rig).shipped.flows == 2);
            close_jobs(rig, ".done");
        } else {
            rig->speed = 1e9;
            run(rig, 10);
            rig_save(rig);
        }
        assert_int_equal(rig_counts(rig).lost.packets, recovers ? 0 : rig->seen[1].sent);
        rig_drain(rig);
        faults_plan(FAULT_NONE, 0);
        rig_destroy(rig);
    }
}

TEST(a_full_outbox_leaves_flows_in_the_backlog)
{
    Rig *rig = rig_create(SW_MODE_AUTO, false);

    rig_add_outbox(rig);
    rig->config.outbox.max_size = SW_MAX_JOB_SIZE + SW_MB;
    rig->config.spool_memory = 32 * SW_MB;
    rig_start(rig);
    jam(rig);
    for (uint16_t id = 1; id <= 80; id++)
        converse(rig, id, 80, 100);
    RUN_UNTIL(rig, is_all_on_disk(rig));
    run(rig, 2000);
    assert_in_range(rig_counts(rig).shipped.flows, 1, 40);
    assert_in_range(sw_outbox_stats(rig->shared.outbox).used, SW_MB, rig->config.outbox.max_size);
    rig->speed = 1e9;
    close_jobs(rig, ".done");
    rig_drain(rig);
    rig_destroy(rig);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_whole_flows_that_have_ended_and_may_leave_are_shipped),
        cmocka_unit_test(a_flow_that_the_engine_has_begun_goes_with_its_head_once_it_is_at_risk),
        cmocka_unit_test(
            flows_come_back_from_the_disk_to_be_shipped_while_the_engine_serves_others),
        cmocka_unit_test(the_watermark_waits_for_a_job_and_a_deleted_one_is_a_reported_loss),
        cmocka_unit_test(a_job_that_cannot_be_written_is_tried_again_and_reported_at_a_stop),
        cmocka_unit_test(a_full_outbox_leaves_flows_in_the_backlog),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
