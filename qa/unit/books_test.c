/* SPDX-License-Identifier: GPL-2.0-only */
/* The gate's bookkeeping: classes, accounts, flow events and the board. */
#include "core/flow/accounts.h"
#include "core/gate/flow_events.h"
#include "core/runtime/series.h"
#include "core/runtime/stats_board.h"
#include "core/runtime/watermark.h"
#include "packets.h"
#include "unit.h"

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

TEST(accounts_fall_due_in_order_and_are_reused)
{
    SwAccounts accounts;

    assert_true(sw_accounts_init(&accounts, 2));
    SwAccount *first = sw_account_at(&accounts, sw_account_open(&accounts, 7, 100));
    SwAccount *second = sw_account_at(&accounts, sw_account_open(&accounts, 8, 200));
    assert_int_equal(sw_account_open(&accounts, 9, 300), 0);
    assert_null(sw_accounts_next(&accounts, 99));
    assert_ptr_equal(sw_accounts_next(&accounts, 250), first);
    sw_account_schedule(&accounts, first, SW_NEVER);
    assert_ptr_equal(sw_accounts_next(&accounts, 250), second);
    second->loss.any = true;
    sw_account_close(&accounts, second);
    assert_null(sw_accounts_next(&accounts, 250));
    assert_ptr_equal(sw_account_at(&accounts, sw_account_open(&accounts, 9, 300)), second);
    assert_false(second->loss.any);
    sw_accounts_free(&accounts);
}

TEST(a_loss_keeps_the_reason_of_its_earliest_part)
{
    SwLoss total = { 0 };

    sw_loss_add(&total, &(SwLoss){ { { 1, 60 } }, 6, 900, SW_REASON_SPOOL_FULL, true });
    sw_loss_add(&total, &(SwLoss){ { [1] = { 2, 40 } }, 4, 500, SW_REASON_MAX_DELAY, true });
    sw_loss_add(&total, &(SwLoss){ 0 });
    assert_int_equal(sw_loss_amount(&total).packets, 3);
    assert_int_equal(sw_loss_amount(&total).bytes, 100);
    assert_int_equal(total.offset, 500);
    assert_int_equal(total.reason, SW_REASON_MAX_DELAY);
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

static void refuse(SwFlowEvents *events, uint64_t hash, uint32_t packets, SwTime now)
{
    const SwFrame frame = { .length = 60, .origin.timestamp = now };
    const SwFlow flow = { .name = (uint32_t)hash };

    if (packets == 1)
        sw_flow_events_refusal(events, &flow, &frame, &(SwHeaders){ 0 }, SW_REASON_SPOOL_FULL, now);
    sw_flow_events_packet(events, &flow, &frame);
    sw_flow_events_flush(events, now);
}

TEST(flow_events_keep_their_rate_and_count_the_rest)
{
    Reports reports = { 0 };
    const SwHost host = { .context = &reports, .report = note_report };
    SwFlowEvents events = { .host = &host };

    for (uint64_t flow = 1; flow <= 10000; flow++)
        refuse(&events, flow, 1, (SwTime)flow * SW_MS);
    sw_flow_events_flush(&events, SW_NEVER);
    assert_in_range(reports.events, 100, 121);

    refuse(&events, 7, 1, 60 * SW_SECOND);
    refuse(&events, 7, 2, 61 * SW_SECOND);
    sw_flow_events_flush(&events, 70 * SW_SECOND);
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
    SwBoard board = { .lock = PTHREAD_MUTEX_INITIALIZER, .total = sw_stats_at_rest() };
    SwEpisode episode = { 0 };

    assert_true(sw_board_reserve(&board, 2));
    for (size_t i = 0; i < SW_COUNT(posts); i++) {
        const SwStats stats = {
            .counts = { .seen.bytes = 100,
                        .inspected.bytes = 100 - posts[i].backlog,
                        .backlog.bytes = posts[i].backlog },
            .gauges.step = posts[i].step,
        };

        assert_int_equal(sw_board_post(&board, posts[i].gate, &stats, (SwTime)i,
                                       posts[i].final ? SW_POST_FINAL : SW_POST_SURELY, &episode),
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

TEST(the_watermark_waits_for_a_stalled_worker)
{
    SwWatermark mark = { 0 };

    assert_int_equal(sw_watermark_follow(&mark, 100, 5, 5), 100);
    assert_int_equal(sw_watermark_follow(&mark, 200, 9, 6), 100);
    assert_int_equal(sw_watermark_follow(&mark, 300, 12, 8), 100);
    assert_int_equal(sw_watermark_follow(&mark, 400, 15, 9), 200);
    assert_int_equal(sw_watermark_follow(&mark, 500, 15, 15), 500);
}

/* Returns how many changes they show. */
static unsigned feed(SwSeries *series, uint64_t packets, unsigned seconds, SwChange *change)
{
    unsigned changes = 0;

    while (seconds-- > 0)
        changes += sw_series_add(series, &(SwRates){ { packets } }, change);
    return changes;
}

TEST(a_change_must_last_and_be_new)
{
    SwSeries series = { 0 };
    SwChange change;

    assert_int_equal(feed(&series, 0, 100, &change) + feed(&series, 10000, 20, &change), 0);
    assert_int_equal(feed(&series, 14000, 20, &change) + feed(&series, 10000, 20, &change), 0);
    assert_int_equal(feed(&series, 30000, 3, &change), 1);
    assert_true(change.rise && change.kinds == 1U << SW_SERIES_PACKETS);
    assert_int_equal(change.after.of[SW_SERIES_PACKETS], 30000);
    for (int burst = 0; burst < 30; burst++)
        assert_int_equal(feed(&series, 10000, 25, &change) + feed(&series, 30000, 5, &change), 0);
    assert_int_equal(feed(&series, 0, 9, &change), 0);
    assert_int_equal(feed(&series, 0, 1, &change), 1);
    assert_false(change.rise);
    assert_int_equal(feed(&series, 0, 1000, &change), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_change_must_last_and_be_new),
        cmocka_unit_test(the_first_matching_class_wins),
        cmocka_unit_test(accounts_fall_due_in_order_and_are_reused),
        cmocka_unit_test(a_loss_keeps_the_reason_of_its_earliest_part),
        cmocka_unit_test(flow_events_keep_their_rate_and_count_the_rest),
        cmocka_unit_test(gates_share_one_episode),
        cmocka_unit_test(the_watermark_waits_for_a_stalled_worker),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
