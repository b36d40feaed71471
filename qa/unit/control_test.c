/* SPDX-License-Identifier: GPL-2.0-only */
/* The controllers in closed loop with a simulated engine, and the PID's formula on its own. */
#include "plant.h"
#include "unit.h"

#include <math.h>
#include <stdlib.h>

#define STEPS(seconds) ((int)((seconds)*SW_SECOND / PLANT_STEP))

static const SwMode adaptive_modes[] = { SW_MODE_DISCARD, SW_MODE_SAMPLE };
static const PlantParams workloads[] = {
    { 1000, 4e7, 0.75, 10, 30000, 0.03, 0 }, /* heavy-tailed */
    { 1000, 1e9, 0.6, 10, 30000, 0.03, 0 },  /* mostly elephants */
    { 5e4, 2e5, 1.0, 10, 30000, 0.03, 0 },   /* all of a size */
    { 1000, 4e7, 0.75, 16, 30000, 0.08, 0 }, /* costly heads, on a noisy machine */
};

typedef struct {
    double lowest; /* limits */
    double highest;
    double busy;
    double delay; /* the longest */
} Summary;

static Summary run(Plant *plant, double load, double seconds)
{
    Summary summary = { .lowest = INFINITY };

    for (int step = 0; step < STEPS(seconds); step++) {
        plant_step(plant, load);
        summary.lowest = fmin(summary.lowest, (double)plant->control.now.limit);
        summary.highest = fmax(summary.highest, (double)plant->control.now.limit);
        summary.busy += plant->busy / STEPS(seconds);
        summary.delay = fmax(summary.delay, plant->delay);
    }
    return summary;
}

static void for_each_case(void (*check)(Plant *plant), bool dry_run)
{
    for (size_t mode = 0; mode < SW_COUNT(adaptive_modes); mode++) {
        for (size_t workload = 0; workload < SW_COUNT(workloads); workload++) {
            SwConfig config = sw_config_defaults();

            config.mode = adaptive_modes[mode];
            config.dry_run = dry_run;
            Plant *plant = plant_create(&config, &workloads[workload], 1 + workload);
            check(plant);
            free(plant);
        }
    }
}

static void check_calm(Plant *plant)
{
    run(plant, 0.8, 5);
    run(plant, 2, 0.1); /* a burst that the buffer absorbs */
    run(plant, 0.5, 2);
    assert_int_equal(plant->discarded, 0);
    assert_int_equal(plant->control.step, SW_STEP_CALM);
}

TEST(nothing_is_shed_with_room_to_spare)
{
    for_each_case(check_calm, false);
}

static void check_step(Plant *plant)
{
    run(plant, 0.5, 1);
    assert_true(run(plant, 2, 2).delay < 1);

    /* Within a factor of two of one value. */
    const Summary settled = run(plant, 2, 6);
    assert_true(settled.highest < 4 * settled.lowest);
    assert_true(settled.delay < 1 && settled.busy > 0.9);
    assert_int_equal(plant->control.step, SW_STEP_DISCARDING);

    run(plant, 0.5, 2);
    assert_true(run(plant, 0.5, 1.5).lowest == (double)SW_NO_LIMIT);
    const uint64_t discarded = plant->discarded;
    run(plant, 0.5, 2);
    assert_int_equal(plant->discarded, discarded); /* every cut flow has resumed */
    assert_int_equal(plant->control.step, SW_STEP_CALM);
}

TEST(the_limit_settles_within_two_seconds_each_way)
{
    for_each_case(check_step, false);
}

TEST(a_dry_run_settles_on_its_model_alike)
{
    for_each_case(check_step, true);
}

static void check_step_with_costly_capture(Plant *plant)
{
    plant->params.capture_share = 0.3;
    run(plant, 2, 4);
    assert_true(plant->control.now.limit != SW_NO_LIMIT);
    for (int step = 0; plant->delay > 0; step++) {
        assert_true(step < STEPS(30));
        plant_step(plant, 0.5);
    }
    run(plant, 0.5, 2);
    assert_true(run(plant, 0.5, 1.5).lowest == (double)SW_NO_LIMIT);
}

TEST(the_limit_goes_within_two_seconds_of_the_queue)
{
    for_each_case(check_step_with_costly_capture, false);
}

static void check_slight_overload(Plant *plant)
{
    const Summary summary = run(plant, 1.3, 10);

    assert_true(plant->discarded > 0);
    assert_true(summary.busy > 0.9 && summary.delay < 1);
}

TEST(no_more_is_shed_than_needed)
{
    for_each_case(check_slight_overload, false);
}

static void check_hopeless_overload(Plant *plant)
{
    run(plant, 12, 1.5);
    assert_true(plant->least_cut >= plant->control.config->min_head);
    for (int step = 0; plant->delay > 0; step++) {
        assert_true(step < STEPS(30));
        plant_step(plant, 0.2);
    }
    /* A wound-up integral would hold the limit down long after the queue has gone. */
    run(plant, 0.2, 2);
    assert_true(plant->control.now.limit == SW_NO_LIMIT);
}

TEST(the_floor_holds_and_nothing_winds_up)
{
    for_each_case(check_hopeless_overload, false);
}

TEST(each_flow_has_a_limit_of_its_own)
{
    SwConfig config = sw_config_defaults();
    SwControl control;
    uint64_t seed = 1;
    unsigned cut[3] = { 0 };

    config.mode = SW_MODE_SAMPLE;
    sw_control_init(&control, &config);
    control.now.limit = 10000;
    for (int i = 0; i < 1000; i++) {
        const SwFlow flow = { .name = (uint32_t)(seed = sw_rehash(seed, 0)) };
        const uint64_t depths[] = { 9999, 13333, 20000 };

        for (size_t at = 0; at < SW_COUNT(depths); at++) {
            const SwPosition position = { .sent = (uint32_t)depths[at],
                                          .packets = 9,
                                          .advances = true };

            const SwCase judged = sw_case_of(&config, &flow, 0, &position);

            cut[at] += sw_policy_decide(&control, &judged).discard;
        }
    }
    assert_int_equal(cut[0], 0);
    assert_in_range(cut[1], 400, 600);
    assert_int_equal(cut[2], 1000);
}

TEST(kernel_drops_make_discard_shed_that_share)
{
    const SwDiscardParams params = { .floor = 10, .window = 100 * SW_MS };
    SwWindow discard = SW_WINDOW_START;
    SwHistogram histogram = { 0 };
    SwLoad load = { .span = 0.1, .demand = 0.09, .utilisation = 0.9 };

    for (uint64_t depth = 0; depth < 1024; depth++)
        sw_histogram_add(&histogram, depth, 1);
    for (int window = 0; window < 20; window++)
        assert_true(sw_window_update(&discard, &params, &load, 0.25, &histogram) == SW_NO_LIMIT);
    load.drop_share = 0.25;
    assert_int_equal(sw_window_update(&discard, &params, &load, 0.25, &histogram), 768);
}

static uint64_t manual_step(SwPid *sample, const SwSampleParams *params, double fill)
{
    static const SwHistogram histogram;
    const SwLoad load = { .span = 0.5, .delay = fill, .demand = fill > 0 ? 0.5 : 0 };

    return sw_pid_update(sample, params, &load, 1, &histogram, 100);
}

TEST(the_papers_parameters_follow_its_formula)
{
    const SwSampleParams params = { true, 10000, 4000, 800, 100, 0.5, 0.25 };
    SwPid sample = sw_pid_start(&params);

    /* n = 10000 - 2000 + 0 - 150, and N = (n + 10000) / 2 */
    assert_int_equal(manual_step(&sample, &params, 0.75), 8925);
    /* n = 10000 - 2000 - 200 + 0 */
    assert_int_equal(manual_step(&sample, &params, 0.75), 8362);

    for (int step = 0; step < 1000; step++)
        manual_step(&sample, &params, 1);
    assert_int_equal(manual_step(&sample, &params, 1), 100);
    assert_in_range(manual_step(&sample, &params, 0.01), 1000, 20000);
    assert_int_equal(manual_step(&sample, &params, 0), SW_NO_LIMIT);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(nothing_is_shed_with_room_to_spare),
        cmocka_unit_test(the_limit_settles_within_two_seconds_each_way),
        cmocka_unit_test(a_dry_run_settles_on_its_model_alike),
        cmocka_unit_test(the_limit_goes_within_two_seconds_of_the_queue),
        cmocka_unit_test(no_more_is_shed_than_needed),
        cmocka_unit_test(the_floor_holds_and_nothing_winds_up),
        cmocka_unit_test(each_flow_has_a_limit_of_its_own),
        cmocka_unit_test(kernel_drops_make_discard_shed_that_share),
        cmocka_unit_test(the_papers_parameters_follow_its_formula),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
