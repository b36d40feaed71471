/* SPDX-License-Identifier: GPL-2.0-only */
/* The gate's bookkeeping: classes, ledgers, the witness and the board. */
#include "core/board.h"
#include "core/witness.h"
#include "packets.h"
#include "unit.h"

#include <sched.h>

static unsigned class_of(const SwClasses *classes, uint16_t port, uint16_t vlan)
{
    SwFrame frame = packet(&(Connection){ .port = port }, CLIENT, SYN, 0);
    SwHeaders headers;

    frame.vlan_tci = vlan;
    assert_true(sw_parse(&frame, &(SwParseOptions){ 0 }, &headers));
    return sw_classes_match(classes, &frame, &headers);
}

TEST(the_first_matching_class_wins)
{
    SwClasses classes = { .list[0].cutoff.bytes = 42 };
    SwError error = { 0 };

    assert_null(sw_classes_add(&classes, "port of call", &error));
    assert_true(error.text[0] != 0);
    assert_non_null(sw_classes_add(&classes, "port 53", &error));
    assert_non_null(sw_classes_add(&classes, "vlan 7", &error));
    assert_int_equal(classes.list[2].cutoff.bytes, 42);
    assert_int_equal(class_of(&classes, 53, 7), 1);
    assert_int_equal(class_of(&classes, 80, 7), 2);
    assert_int_equal(class_of(&classes, 80, 8), 0);
    while (classes.count < SW_MAX_CLASSES)
        assert_non_null(sw_classes_add(&classes, "udp", &error));
    assert_null(sw_classes_add(&classes, "udp", &error));
    sw_classes_free(&classes);
}

TEST(a_ledger_lasts_until_its_last_reference)
{
    SwLedgers ledgers;

    assert_true(sw_ledgers_init(&ledgers, 1));
    assert_int_equal(sw_ledger_open(&ledgers, 5, SW_REASON_CUTOFF), 1);

    SwLedger *ledger = sw_ledger_share(&ledgers.entries[1]);
    sw_ledger_enter(ledger, (SwAmount){ 1, 100 }, 40);
    sw_ledger_release(ledger);
    assert_int_equal(sw_ledger_open(&ledgers, 0, SW_REASON_CUTOFF), 0);
    assert_int_equal(ledger->payload, 40);
    sw_ledger_release(ledger);
    assert_int_equal(sw_ledger_open(&ledgers, 0, SW_REASON_CUTOFF), 1);
    assert_int_equal(ledger->payload, 0);
    sw_ledgers_free(&ledgers);
}

#define HANDOVERS 5000

static _Atomic(SwLedger *) handed[HANDOVERS];
static unsigned misread;

static void *read_ledgers(void *unused)
{
    for (uint64_t i = 0; i < HANDOVERS; i++) {
        while (!handed[i])
            sched_yield();
        misread += handed[i]->offset != i;
        sw_ledger_release(handed[i]);
    }
    return unused;
}

TEST(a_ledger_is_not_reused_under_a_reader)
{
    SwLedgers ledgers;
    pthread_t reader;

    assert_true(sw_ledgers_init(&ledgers, 256));
    assert_int_equal(pthread_create(&reader, NULL, read_ledgers, NULL), 0);
    for (uint64_t i = 0; i < HANDOVERS; i++) {
        uint32_t index;

        while ((index = sw_ledger_open(&ledgers, i, SW_REASON_OVERLOAD)) == 0)
            sched_yield();
        handed[i] = sw_ledger_share(&ledgers.entries[index]);
        sw_ledger_enter(&ledgers.entries[index], (SwAmount){ 1, 1 }, 1);
        sw_ledger_release(&ledgers.entries[index]);
    }
    pthread_join(reader, NULL);
    assert_int_equal(misread, 0);
    sw_ledgers_free(&ledgers);
}

typedef struct {
    uint64_t events;
    uint64_t suppressed;
    SwFlowEvent last;
} Reports;

static void note_report(void *context, const SwFlowEvent *event)
{
    Reports *reports = context;

    reports->events++;
    reports->suppressed += event->suppressed;
    reports->last = *event;
}

static void refuse(SwWitness *witness, uint64_t hash, uint32_t packets, SwTime now)
{
    const SwFrame frame = { .length = 60, .origin.timestamp = now };
    const SwFlow flow = { .name = (uint32_t)hash };

    if (packets == 1)
        sw_witness_refusal(witness, &flow, &frame, &(SwHeaders){ 0 }, SW_REASON_SPOOL_FULL, now);
    sw_witness_packet(witness, &flow, &frame);
    sw_witness_flush(witness, now);
}

TEST(the_witness_keeps_its_rate_and_counts_the_rest)
{
    Reports reports = { 0 };
    const SwHost host = { .context = &reports, .report = note_report };
    SwWitness witness = { .host = &host };

    for (uint64_t flow = 1; flow <= 10000; flow++)
        refuse(&witness, flow, 1, (SwTime)flow * SW_MS);
    sw_witness_flush(&witness, SW_NEVER);
    assert_in_range(reports.events, 100, 121);

    refuse(&witness, 7, 1, 60 * SW_SECOND);
    refuse(&witness, 7, 2, 61 * SW_SECOND);
    sw_witness_flush(&witness, 70 * SW_SECOND);
    assert_int_equal(reports.events + reports.suppressed, 10001);
    assert_int_equal(reports.last.amount.bytes, 120);
    assert_int_equal(reports.last.end - reports.last.start, SW_SECOND);
}

TEST(gates_share_one_episode)
{
    static const struct {
        unsigned gate;
        SwStep step;
        uint64_t backlog;
        bool final;
        SwEpisodeNews news;
    } posts[] = {
        { 0, SW_STEP_CALM, 0, false, SW_EPISODE_NO_NEWS },
        { 0, SW_STEP_DEFERRING, 10, false, SW_EPISODE_STARTED },
        { 1, SW_STEP_DISCARDING, 20, false, SW_EPISODE_NO_NEWS },
        { 0, SW_STEP_CALM, 0, false, SW_EPISODE_NO_NEWS },
        { 1, SW_STEP_DEFERRING, 5, true, SW_EPISODE_ENDED },
        { 0, SW_STEP_CALM, 0, true, SW_EPISODE_NO_NEWS },
    };
    SwBoard board = SW_BOARD_INITIALIZER;
    SwEpisode episode = { 0 };

    assert_true(sw_board_reserve(&board, 2));
    for (size_t i = 0; i < SW_COUNT(posts); i++) {
        const SwStats stats = {
            .counts = { .seen.bytes = 100,
                        .inspected.bytes = 100 - posts[i].backlog,
                        .backlog.bytes = posts[i].backlog },
            .gauges.step = posts[i].step,
        };

        assert_int_equal(
            sw_board_post(&board, posts[i].gate, &stats, (SwTime)i, posts[i].final, &episode),
            posts[i].news);

        const SwCounts total = sw_board_read(&board).counts;
        assert_int_equal(total.seen.bytes, i < 2 ? 100 : 200);
        assert_int_equal(total.seen.bytes, total.inspected.bytes + total.backlog.bytes);
    }
    assert_int_equal(episode.number, 1);
    assert_int_equal(episode.start, 1);
    assert_int_equal(episode.end, 4);
    assert_int_equal(episode.peak_step, SW_STEP_DISCARDING);
    assert_int_equal(episode.peak_backlog.bytes, 30);
    sw_board_free(&board);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_first_matching_class_wins),
        cmocka_unit_test(a_ledger_lasts_until_its_last_reference),
        cmocka_unit_test(a_ledger_is_not_reused_under_a_reader),
        cmocka_unit_test(the_witness_keeps_its_rate_and_counts_the_rest),
        cmocka_unit_test(gates_share_one_episode),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
