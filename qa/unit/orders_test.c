/* SPDX-License-Identifier: GPL-2.0-only */
/* An operator's commands, and the list of heavy flows that they rest on. */
#include "rig.h"

#include <math.h>

TEST(a_pass_lets_cut_flows_through_until_it_is_lifted)
{
    for (SwTracker tracker = SW_TRACKER_EXACT; tracker <= SW_TRACKER_BLOOM; tracker++) {
        Rig *rig = rig_create(SW_MODE_CUTOFF, false);

        rig->config.tracker = tracker;
        rig->config.classes.list[0].cutoff.bytes = 2000;
        rig->speed = 1e9;
        rig_start(rig);
        Connection connection = rig_connect(rig, 1, 80);
        rig_send_data(rig, &connection, 5);
        for (int passing = 1; passing >= 0; passing--) {
            const uint64_t before = rig->delivered;

            rig->shared.commands.pass = passing;
            rig_run(rig, 30);
            rig_send_data(rig, &connection, 5);
            assert_int_equal(rig->delivered - before, passing ? 5 : 0);
        }
        rig_destroy(rig);
    }
}

TEST(a_pass_overtakes_the_backlog_but_not_its_own_flow)
{
    Rig *rig = rig_create(SW_MODE_PAGE, false);

    rig_start(rig);
    rig->credit = 0;
    Connection waiting = rig_connect(rig, 1, 80);
    rig->shared.commands.pass = true;
    rig_run(rig, 30);
    rig->credit = INFINITY;
    rig_send_data(rig, &waiting, 1);
    rig_connect(rig, 2, 80);
    assert_int_equal(rig->seen[1].packets, 0);
    assert_int_equal(rig->seen[2].packets, 3);
    rig_drain(rig);
    assert_int_equal(rig->seen[1].packets, 4);
    rig_destroy(rig);
}

TEST(dropping_the_backlog_spares_what_comes_later)
{
    Rig *rig = rig_create(SW_MODE_PAGE, false);

    rig_start(rig);
    rig->credit = 0;
    Connection old = rig_connect(rig, 1, 80);
    rig_send_data(rig, &old, 100);
    rig_run(rig, 5);
    rig->shared.commands.drop_until = rig->now;
    rig_run(rig, 5);
    rig_connect(rig, 2, 80);
    rig_run(rig, 100);
    assert_int_equal(rig_counts(rig).discarded_for[SW_REASON_COMMAND], 103);
    assert_int_equal(rig_counts(rig).backlog.packets, 3);
    assert_int_equal(sw_gate_stats(rig->gate).gauges.step, SW_STEP_CALM);
    rig_drain(rig);
    rig_destroy(rig);
}

TEST(elephants_stand_out_among_many_mice)
{
    SwTopFlows top_flows = { 0 };
    uint64_t seed = 1;

    for (uint32_t i = 0; i < 100000; i++) {
        const uint32_t luck = draw(&seed, 10);
        const uint16_t flow = luck < 3 ? 1 : luck < 4 ? 2 : (uint16_t)(3 + draw(&seed, 60000));

        sw_top_flows_note(&top_flows, &(SwHeaders){ .tuple.port[0] = flow }, flow, 1000);
    }
    sw_top_flows_tick(&top_flows, SW_SECOND);
    assert_int_equal(top_flows.latest.list[0].tuple.port[0], 1);
    assert_in_range(top_flows.latest.list[0].rate, 27000000, 33000000);
    assert_int_equal(top_flows.latest.list[1].tuple.port[0], 2);
    assert_in_range(top_flows.latest.list[2].rate, 0, 100000);
    sw_top_flows_tick(&top_flows, 2 * SW_SECOND);
    assert_int_equal(top_flows.latest.list[0].rate, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_pass_lets_cut_flows_through_until_it_is_lifted),
        cmocka_unit_test(a_pass_overtakes_the_backlog_but_not_its_own_flow),
        cmocka_unit_test(dropping_the_backlog_spares_what_comes_later),
        cmocka_unit_test(elephants_stand_out_among_many_mice),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
