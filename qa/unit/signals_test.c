/* SPDX-License-Identifier: GPL-2.0-only */
/* What the gate reads of the world: the ring's age, a packet's cost, a dry run's queues. */
#include "unit.h"

#include "core/policy/cost.h"
#include "core/policy/model.h"
#include "core/runtime/strain.h"
#include "suricata/preprocessor/ring_lag.h"

#include <stdlib.h>

#define EPOCH (1700000000 * SW_SECOND)

/* Frames of 1000 bytes every 10 us fill a ring of 4 MB in 40 ms. */
static SwTime feed(SwRingLag *ring_lag, SwTime *stamp, int frames, SwTime age)
{
    SwTime slack = 0;

    for (int i = 0; i < frames; i++, *stamp += 10)
        slack = sw_ring_lag_arrival(ring_lag, *stamp, 904, *stamp + age);
    return slack;
}

TEST(the_engine_may_let_a_quarter_of_the_ring_fill)
{
    SwRingLag ring_lag;
    SwTime stamp = EPOCH;

    sw_ring_lag_init(&ring_lag, 4000000);
    assert_in_range(feed(&ring_lag, &stamp, 5000, 0), 9900, 10100);
    assert_in_range(feed(&ring_lag, &stamp, 1, 4 * SW_MS), 5900, 6100);
    assert_int_equal(feed(&ring_lag, &stamp, 1, 11 * SW_MS), 0);
    assert_int_equal(feed(&ring_lag, &stamp, 1, 4 * SW_MS), 0); /* it goes on emptying the ring */
    assert_true(feed(&ring_lag, &stamp, 1, SW_MS) > 0);
}

TEST(timestamps_from_another_clock_do_not_starve_the_engine)
{
    const SwTime skews[] = { 3600 * SW_SECOND, -3600 * SW_SECOND };

    for (size_t i = 0; i < SW_COUNT(skews); i++) {
        SwRingLag ring_lag;
        SwTime stamp = EPOCH;
        int turns = 0;

        sw_ring_lag_init(&ring_lag, 4000000);
        for (int batch = 0; batch < 1000; batch++)
            turns += feed(&ring_lag, &stamp, 500, skews[i]) > 0;
        assert_in_range(turns, 850, 1000);
    }
}

static void spend(SwStrain *strain, SwTime *now, int steps, bool behind)
{
    for (int i = 0; i < steps; i++)
        sw_strain_follow(strain, behind, *now += 10);
}

TEST(a_thread_is_strained_while_the_ring_takes_nearly_all_its_time)
{
    SwStrain strain = { 0 };
    SwTime now = EPOCH;

    for (int behind = 2; behind <= 9; behind += 7) {
        for (int turn = 0; turn < 30; turn++) {
            spend(&strain, &now, 1000 * (10 - behind), false);
            spend(&strain, &now, 1000 * behind, true);
        }
        assert_int_equal(strain.high, behind == 9);
    }
    spend(&strain, &now, 50000, false);
    assert_false(strain.high);
}

static int64_t cpu_ns;

static int64_t cpu_clock(void)
{
    return cpu_ns;
}

static int count_costly(int64_t wall_us, int64_t cpu_us)
{
    const SwCostlyParams params = { true, 1000, 5000 };
    SwStopwatch watch = { .seed = 1 };
    int64_t now = SW_SECOND * 1000;
    int costly = 0;

    for (int i = 0; i < 1000; i++) {
        sw_stopwatch_start(&watch, &params, now, cpu_clock);
        cpu_ns += cpu_us * 1000;
        costly += sw_stopwatch_excess(&watch, &params, now, now + wall_us * 1000, cpu_clock) > 0;
        now += wall_us * 1000;
    }
    return costly;
}

TEST(the_threshold_is_random_between_its_bounds)
{
    assert_int_equal(count_costly(999, 999), 0);
    assert_in_range(count_costly(3000, 3000), 430, 570);
    assert_int_equal(count_costly(5000, 5000), 1000);
}

TEST(a_preempted_thread_is_not_blamed)
{
    assert_int_equal(count_costly(80000, 50), 0);
}

TEST(a_slightly_slow_packet_convicts_only_when_its_sender_repeats_it)
{
    const SwCostlyParams params = { true, 1000, 5000 };
    const int64_t second = 1000 * SW_SECOND;
    SwStopwatch watch = { 0 };

    for (int64_t now = 0; now < 30 * second; now += 3 * second)
        assert_false(sw_stopwatch_convicts(&watch, &params, 7, 2000, now));
    assert_false(sw_stopwatch_convicts(&watch, &params, 7, 2000, 28 * second));
    assert_true(sw_stopwatch_convicts(&watch, &params, 7, 2000, 28 * second));
    assert_true(sw_stopwatch_convicts(&watch, &params, 8, 5000, 28 * second));
}

TEST(a_source_is_suspect_from_its_second_flow_until_it_stops)
{
    SwOffenders *offenders = calloc(1, sizeof(*offenders));
    const uint8_t culprit[16] = { 198, 18, 0, 1 };
    const uint8_t neighbour[16] = { 198, 18, 0, 2 };

    sw_offenders_strike(offenders, culprit, SW_SECOND);
    assert_false(sw_offenders_include(offenders, culprit, SW_SECOND));
    sw_offenders_strike(offenders, culprit, 2 * SW_SECOND);
    assert_true(sw_offenders_any(offenders, 30 * SW_SECOND));
    assert_true(sw_offenders_include(offenders, culprit, 30 * SW_SECOND));
    assert_false(sw_offenders_include(offenders, neighbour, 30 * SW_SECOND));
    assert_false(sw_offenders_include(offenders, culprit, 70 * SW_SECOND));
    free(offenders);
}

TEST(a_dry_run_charges_each_queue_and_counts_what_the_kernel_dropped)
{
    SwModel model = { .memory = 1000, .unseen = 0.5 };
    const SwModelQueue arrived[SW_FATES] = { { 0.25, 100 }, { 0.5, 400 }, { 9, 9000 } };
    SwLoad load;

    /* Half a second of urgent work leaves half a second for one second of deferred work. */
    sw_model_update(&model, arrived, 1, &load);
    assert_true(load.delay == 0 && load.demand == 0.5 && load.backlog);
    assert_true(load.memory_fill == 0.4);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_engine_may_let_a_quarter_of_the_ring_fill),
        cmocka_unit_test(a_thread_is_strained_while_the_ring_takes_nearly_all_its_time),
        cmocka_unit_test(timestamps_from_another_clock_do_not_starve_the_engine),
        cmocka_unit_test(the_threshold_is_random_between_its_bounds),
        cmocka_unit_test(a_preempted_thread_is_not_blamed),
        cmocka_unit_test(a_slightly_slow_packet_convicts_only_when_its_sender_repeats_it),
        cmocka_unit_test(a_source_is_suspect_from_its_second_flow_until_it_stops),
        cmocka_unit_test(a_dry_run_charges_each_queue_and_counts_what_the_kernel_dropped),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
