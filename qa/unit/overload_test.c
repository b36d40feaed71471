/* SPDX-License-Identifier: GPL-2.0-only */
/* The gate and its controllers together, in front of an engine that cannot keep up. */
#include "rig.h"

#include <math.h>

TEST(packets_are_discarded_in_order_of_worth)
{
    enum { WORTHLESS, DEEP, LOW, NEW, PRECIOUS, HIGH, KINDS };
    Rig *rig = rig_create(SW_MODE_PAGE, false);
    Connection flows[KINDS];
    unsigned first_loss[KINDS] = { 0 };

    rig->config.spool_memory = 100 * SW_MIN_BLOCK_SIZE;
    rig_add_class(rig, "port 1")->priority = SW_PRIORITY_LOW;
    rig_add_class(rig, "port 2")->priority = SW_PRIORITY_HIGH;
    rig_start(rig);
    for (int kind = 0; kind < KINDS; kind++) {
        flows[kind] = rig_connect(rig, (uint16_t)kind, kind == LOW ? 1 : kind == HIGH ? 2 : 80);
        rig_send_data(rig, &flows[kind], kind == LOW ? 0 : 1000);
    }
    rig_mark(rig, WORTHLESS, SW_MARK_WORTHLESS);
    rig_mark(rig, PRECIOUS, SW_MARK_PRECIOUS);

    /* The engine has stopped, and the high class alone fills the memory. */
    rig->credit = 0;
    for (unsigned round = 1; sw_backlog_fill(&rig->gate->backlog) < 0.99; round++) {
        flows[NEW] = (Connection){ .id = (uint16_t)(KINDS + round), .port = 80 };
        for (int kind = 0; kind < KINDS; kind++) {
            if (!rig_passes(rig, &flows[kind], kind == HIGH ? 10 : 1) && first_loss[kind] == 0)
                first_loss[kind] = round;
        }
        rig_run(rig, 20);
    }
    assert_true(first_loss[WORTHLESS] > 0);
    assert_in_range(first_loss[DEEP], first_loss[WORTHLESS] + 1, first_loss[NEW] - 1);
    assert_in_range(first_loss[LOW], first_loss[WORTHLESS] + 1, first_loss[NEW] - 1);
    assert_in_range(first_loss[PRECIOUS], SW_MAX(first_loss[DEEP], first_loss[LOW]) + 1,
                    first_loss[NEW] - 1);
    assert_int_equal(first_loss[HIGH], 0);

    rig->speed = 1e6;
    rig_run(rig, 5000);
    assert_true(rig->events[SW_EVENT_REFUSED] > 0);
    assert_true(rig_passes(rig, &flows[DEEP], 1));
    assert_true(rig->seen[DEEP].advice & SW_ADVICE_AFTER_HOLE);
    rig_destroy(rig);
}

#define ACTIVE 50

typedef struct {
    uint64_t seed;
    uint16_t opened;
    Connection connections[ACTIVE];
    unsigned left[ACTIVE];
} Traffic;

/* Flow sizes run from 2 to 256 packets, so most of the bytes are in tails. */
static void offer(Rig *rig, Traffic *traffic)
{
    const uint32_t i = draw(&traffic->seed, ACTIVE);

    if (traffic->left[i] == 0) {
        traffic->connections[i] = rig_connect(rig, traffic->opened++, 80);
        traffic->left[i] = 2U << draw(&traffic->seed, 8);
    }
    rig_send_data(rig, &traffic->connections[i], 1);
    if (--traffic->left[i] == 0)
        rig_send(rig, &traffic->connections[i], SERVER, RST, 0);
}

static void endure(SwMode mode, unsigned load)
{
    Rig *rig = rig_create(mode, false);
    Traffic traffic = { .seed = load };
    SwStep step = SW_STEP_CALM;
    unsigned descents = 0;

    rig->config.max_delay = 5 * SW_SECOND;
    rig->config.spool_memory = 4 * SW_MB;
    rig->speed = 2100; /* a packet each millisecond */
    rig->credit = 0;
    rig_start(rig);
    for (unsigned ms = 0; ms < 20000; ms++) {
        for (unsigned i = 0; i < load; i++)
            offer(rig, &traffic);
        rig_run(rig, 1);

        const SwGauges gauges = sw_gate_stats(rig->gate).gauges;
        /* A record that changed bands expires late. The rig checks that no payload goes on. */
        assert_in_range(gauges.oldest, 0, 2 * rig->config.max_delay);
        descents += gauges.step < step;
        step = gauges.step;
    }
    assert_int_equal(step, SW_STEP_DISCARDING);
    assert_in_range(descents, 0, 1);
    assert_true(rig->delivered > 16000);

    rig_run(rig, 20000);
    assert_int_equal(sw_gate_stats(rig->gate).gauges.step, SW_STEP_CALM);
    rig_drain(rig);
    rig_destroy(rig);
}

TEST(endless_overload_stays_bounded_and_steady)
{
    endure(SW_MODE_AUTO, 2);
    endure(SW_MODE_AUTO, 12);
    endure(SW_MODE_PAGE, 3);
    endure(SW_MODE_SAMPLE, 2);
    endure(SW_MODE_DISCARD, 2);
}

TEST(a_head_runs_over_until_the_engine_has_inspected_it)
{
    static const struct {
        unsigned before_ack;
        unsigned inspected;
    } cases[] = { { 1, 3 }, { 6, 8 }, { 40, 16 } };

    for (size_t i = 0; i < SW_COUNT(cases); i++) {
        Rig *rig = rig_create(SW_MODE_AUTO, false);

        rig_start(rig);
        Connection connection = rig_connect(rig, 1, 80);
        rig->gate->control.now.limit = 1;
        rig->gate->idle = false;
        rig_send_data(rig, &connection, cases[i].before_ack);
        rig_send(rig, &connection, CLIENT, ACK, 0);
        rig_send_data(rig, &connection, 10);
        assert_int_equal(rig->seen[1].packets, 3 + cases[i].inspected);
        rig_drain(rig);
        rig_destroy(rig);
    }
}

static double engine_fill;

static double read_engine_fill(void)
{
    return engine_fill;
}

TEST(an_engine_short_of_memory_gets_old_tails_before_new_heads)
{
    for (int crowded = 0; crowded < 2; crowded++) {
        Rig *rig = rig_create(SW_MODE_AUTO, false);

        engine_fill = crowded ? 0.95 : 0.85;
        rig->engine_fill = read_engine_fill;
        rig_start(rig);
        Connection old = rig_connect(rig, 1, 80);
        rig->credit = 0;
        rig->gate->control.now.limit = 1;
        rig_send_data(rig, &old, 1);
        rig_send(rig, &old, CLIENT, ACK, 0);
        rig_send_data(rig, &old, 10);
        rig_run(rig, 40);
        rig_connect(rig, 2, 80);

        rig->credit = 1e9;
        while (rig->seen[2].packets == 0)
            assert_int_equal(sw_gate_serve(rig->gate, rig->now), SW_SERVED);
        assert_int_equal(rig->seen[1].packets, 5 + (crowded ? 10 : 1));
        rig_drain(rig);
        rig_destroy(rig);
    }
}

static unsigned packets_kept(unsigned gates)
{
    Rig *rig = rig_create(SW_MODE_AUTO, false);
    unsigned kept = 0;

    rig->gates = gates;
    rig->config.spool_memory = 8 * SW_MB;
    rig_start(rig);
    Connection connection = rig_connect(rig, 1, 80);
    for (rig->credit = 0; rig_counts(rig).discarded.packets == 0; kept++) {
        rig_send_data(rig, &connection, 1);
        sw_gate_tick(rig->gate, rig->now);
    }
    rig_drain(rig);
    rig_destroy(rig);
    return kept;
}

TEST(one_busy_gate_of_eight_can_use_all_the_memory)
{
    assert_true(packets_kept(1) > 5000);
    assert_true(packets_kept(8) > packets_kept(1) * 99 / 100);
}

TEST(a_backlog_drains_flow_by_flow_except_in_page)
{
    for (int by_flow = 0; by_flow < 2; by_flow++) {
        Rig *rig = rig_create(by_flow ? SW_MODE_AUTO : SW_MODE_PAGE, false);

        rig_start(rig);
        Connection flows[] = { rig_connect(rig, 0, 80), rig_connect(rig, 1, 80) };
        rig->credit = 0;
        for (unsigned i = 0; i < 40; i++)
            rig_send_data(rig, &flows[i % 2], 1);
        rig->credit = 1e9;
        for (unsigned i = 0; i < 20; i++)
            assert_int_equal(sw_gate_serve(rig->gate, rig->now), SW_SERVED);
        assert_int_equal(rig->seen[0].packets, 3 + (by_flow ? 20 : 10));
        rig_drain(rig);
        rig_destroy(rig);
    }
}

TEST(flows_of_one_service_go_together_but_overtake_only_so_far)
{
    static const uint16_t ports[] = { 0, 80, 443, 80, 443, 80, 80 };
    static const uint16_t order[] = { 1, 3, 5, 2, 4, 6 };
    Rig *rig = rig_create(SW_MODE_AUTO, false);

    rig_start(rig);
    rig->credit = 0;
    for (uint16_t id = 1; id <= 6; id++) {
        rig->now += id == 6 ? 300 * SW_MS : 0;
        rig_connect(rig, id, ports[id]);
    }
    rig->credit = INFINITY;
    for (size_t turn = 0; turn < SW_COUNT(order); turn++) {
        for (int packet = 0; packet < 3; packet++)
            assert_int_equal(sw_gate_serve(rig->gate, rig->now), SW_SERVED);
        assert_int_equal(rig->seen[order[turn]].packets, 3);
    }
    rig_drain(rig);
    rig_destroy(rig);
}

TEST(under_a_standing_backlog_only_the_excess_goes_to_disk)
{
    Rig *rig = rig_create(SW_MODE_AUTO, true);
    uint64_t written = 0;

    rig->config.spool_memory = 8 * SW_MB;
    rig_start(rig);
    /* The engine takes one flow a round, and at first two arrive. */
    for (uint16_t id = 1; id <= 1500; id++) {
        rig->credit = 0;
        Connection connection = rig_connect(rig, id, 80);
        rig->gate->control.now.limit = 1;
        rig_send_data(rig, &connection, 50);
        rig_await_disk(rig);
        rig->credit = id < 300 && id % 2 ? 0 : INFINITY;
        for (int packet = 0; packet < 53; packet++) {
            if (sw_gate_serve(rig->gate, rig->now) == SW_SERVE_WAIT)
                rig_await_disk(rig);
        }
        written = id == 300 ? sw_disk_stats(rig->disk).written : written;
    }
    /* A block that is not due must not keep a buffer from those that are. */
    for (const SwBlock *block = TAILQ_FIRST(&rig->gate->backlog.blocks.buffered); block;
         block = TAILQ_NEXT(block, in_buffered))
        assert_true(TAILQ_FIRST(&block->runs)->due);
    assert_in_range(written, 2 * SW_MB, 10 * SW_MB);
    assert_in_range(sw_disk_stats(rig->disk).written - written, 0, 10 * SW_MB); /* of 60 */
    rig_drain(rig);
    assert_int_equal(rig_counts(rig).discarded.packets, 0);
    rig_destroy(rig);
}

TEST(eviction_takes_the_end_of_the_deepest_flow_and_calls_no_engine)
{
    enum { DEEP, SHALLOW, FAVOURED };
    Rig *rig = rig_create(SW_MODE_AUTO, false);

    rig->config.spool_memory = 8 * SW_MB;
    rig_add_class(rig, "port 2")->priority = SW_PRIORITY_HIGH;
    rig_start(rig);
    Connection flows[] = { rig_connect(rig, DEEP, 80), rig_connect(rig, SHALLOW, 80),
                           rig_connect(rig, FAVOURED, 2) };
    rig_mark(rig, FAVOURED, SW_MARK_PRECIOUS | SW_MARK_COSTLY);
    rig->credit = 0;
    rig_send_data(rig, &flows[DEEP], 4000);
    rig_send_data(rig, &flows[SHALLOW], 50);
    for (unsigned i = 0; i < 3000; i++) {
        rig_send_data(rig, &flows[FAVOURED], 1);
        sw_gate_tick(rig->gate, rig->now);
    }
    assert_false(rig->seen[DEEP].notices & SW_NOTICE_CUT);
    rig_drain(rig);
    assert_int_equal(rig->seen[FAVOURED].packets, 3 + 3000);
    assert_int_equal(rig->seen[SHALLOW].packets, 3 + 50);
    assert_in_range(rig->seen[DEEP].packets, 2000, 3900);
    assert_int_equal(rig->seen[DEEP].loss.offset, (rig->seen[DEEP].packets - 3) * 1000);
    assert_int_equal(rig->seen[DEEP].packets_at_cut, rig->seen[DEEP].packets);
    rig_destroy(rig);
}

TEST(a_flow_that_expires_whole_is_refused_by_name)
{
    Rig *rig = rig_create(SW_MODE_AUTO, false);

    rig->config.max_delay = SW_SECOND;
    rig_start(rig);
    rig->credit = 0;
    for (uint16_t id = 0; id < 10; id++)
        rig_connect(rig, id, 80);
    rig_run(rig, 5000);
    assert_int_equal(rig_counts(rig).flows_refused, 10);
    assert_int_equal(rig_counts(rig).flows_cut, 0);
    assert_int_equal(rig->events[SW_EVENT_REFUSED], 10);
    rig_destroy(rig);
}

TEST(a_growing_quarantine_is_an_overload)
{
    Rig *rig = rig_create(SW_MODE_AUTO, false);

    rig_start(rig);
    Connection costly = rig_connect(rig, 1, 80);
    rig_mark(rig, 1, SW_MARK_COSTLY);
    rig->credit = 0;
    rig->speed = 1000;
    for (unsigned ms = 0; ms < 8000; ms += 10) {
        rig_send_data(rig, &costly, ms < 4000 ? 2 : 0);
        rig->speed = ms < 100 ? 1000 : 0;
        rig_run(rig, 10);
    }
    assert_int_equal(sw_gate_stats(rig->gate).gauges.step, SW_STEP_DEFERRING);
    rig_destroy(rig);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_engine_short_of_memory_gets_old_tails_before_new_heads),
        cmocka_unit_test(a_head_runs_over_until_the_engine_has_inspected_it),
        cmocka_unit_test(packets_are_discarded_in_order_of_worth),
        cmocka_unit_test(endless_overload_stays_bounded_and_steady),
        cmocka_unit_test(one_busy_gate_of_eight_can_use_all_the_memory),
        cmocka_unit_test(a_backlog_drains_flow_by_flow_except_in_page),
        cmocka_unit_test(flows_of_one_service_go_together_but_overtake_only_so_far),
        cmocka_unit_test(under_a_standing_backlog_only_the_excess_goes_to_disk),
        cmocka_unit_test(eviction_takes_the_end_of_the_deepest_flow_and_calls_no_engine),
        cmocka_unit_test(a_flow_that_expires_whole_is_refused_by_name),
        cmocka_unit_test(a_growing_quarantine_is_an_overload),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
