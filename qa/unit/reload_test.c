/* SPDX-License-Identifier: GPL-2.0-only */
/* A running gate under other settings, and what a dry run forecasts. */
#include "rig.h"

static SwConfig without_classes(const Rig *rig)
{
    SwConfig config = rig->config;

    config.classes.count = 0;
    return config;
}

static SwClass *add_class(SwConfig *config, const char *expression)
{
    SwError error;

    return sw_classes_add(&config->classes, expression, &error);
}

static void change_to(Rig *rig, const SwConfig *config)
{
    rig->shared.config = config;
    rig_run(rig, 30);
}

TEST(open_flows_follow_classes_that_come_move_and_go)
{
    Rig *rig = rig_create(SW_MODE_CUTOFF, false);

    rig->config.classes.list[0].cutoff.bytes = 20000;
    rig_add_class(rig, "port 25")->cutoff.bytes = SW_NO_LIMIT;
    rig_add_class(rig, "port 22")->cutoff.bytes = SW_NO_LIMIT;
    rig->speed = 1e9;
    rig_start(rig);
    Connection gone = rig_connect(rig, 1, 25);
    Connection moved = rig_connect(rig, 2, 22);
    Connection added = rig_connect(rig, 3, 80);

    SwConfig next = without_classes(rig);
    add_class(&next, "port 22")->cutoff.bytes = SW_NO_LIMIT;
    add_class(&next, "port 80")->cutoff.bytes = 5000;
    change_to(rig, &next);
    assert_true(rig_passes(rig, &gone, 15));
    assert_false(rig_passes(rig, &gone, 15));
    assert_true(rig_passes(rig, &moved, 50));
    assert_false(rig_passes(rig, &added, 10));
    rig_destroy(rig);
    sw_classes_free(&next.classes);
}

TEST(a_longer_max_delay_renews_each_hold)
{
    Rig *rig = rig_create(SW_MODE_PAGE, false);

    rig_start(rig);
    Connection connection = rig_connect(rig, 1, 80);
    rig->credit = 0;
    rig_send_data(rig, &connection, 3);

    assert_true(rig->seen[1].held);
    rig->seen[1].held = false;

    SwConfig next = rig->config;
    next.max_delay *= 2;
    change_to(rig, &next);
    rig_run(rig, 1500);
    assert_true(rig->seen[1].held);
    rig_drain(rig);
    rig_destroy(rig);
}

/* The rig checks each flow's order, and that every loss is reported. */
TEST(any_mode_can_take_over_the_backlog_of_any_other)
{
    for (uint64_t seed = 1; seed <= 4; seed++) {
        Rig *rig = rig_create(SW_MODE_AUTO, seed % 2);
        const bool keeps_all = seed <= 2;
        uint64_t dice = seed;
        SwConfig modes[SW_MODE_PAGE + 1];
        Connection flows[20];

        rig->config.spool_memory = seed % 2 ? 8 * SW_MB : 64 * SW_MB;
        rig->speed = 1500;
        rig_start(rig);
        rig->credit = 0;
        for (SwMode mode = 0; mode < SW_COUNT(modes); mode++) {
            modes[mode] = rig->config;
            modes[mode].mode = mode;
        }
        for (size_t id = 0; id < SW_COUNT(flows); id++)
            flows[id] = rig_connect(rig, (uint16_t)id, 80);
        for (unsigned step = 0; step < 6000; step++) {
            if (step % 300 == 0)
                rig->shared.config = &modes[keeps_all ? step / 300 % 2 * SW_MODE_PAGE
                                                      : draw(&dice, SW_COUNT(modes))];
            rig_send(rig, &flows[draw(&dice, SW_COUNT(flows))], (int)draw(&dice, 2), ACK,
                     draw(&dice, 1400));
            if (step % 3 == 0)
                rig_run(rig, 1);
            if (step % 100 == 0 && rig->disk)
                rig_await_disk(rig);
        }
        assert_true(rig_counts(rig).deferred.packets > 1000);
        rig_drain(rig);
        assert_int_equal(rig_counts(rig).discarded.packets == 0, keeps_all);
        rig_destroy(rig);
    }
}

/* The engine takes a millisecond for each packet, of which 870 us are timed. */
static void pass_seconds(SwForecast *forecast, unsigned seconds, uint64_t rate, double room)
{
    while (seconds-- > 0) {
        SwForecastSample sample = forecast->latest;
        const uint64_t seen = SW_MIN(rate, 1000);

        sample.time += SW_SECOND;
        sample.offered += rate;
        sample.dropped += rate - seen;
        sw_amount_add(&sample.seen, seen, seen * 930);
        sample.engine_ns += seen * 870000;
        sw_forecast_update(forecast, &sample, room, 600 * SW_SECOND);
    }
}

TEST(a_forecast_queues_an_overload_and_drains_it_in_idle_time)
{
    SwForecast forecast = { 0 };

    pass_seconds(&forecast, 100, 500, 15e6);
    assert_int_equal(forecast.counts.peak.bytes, 0);
    pass_seconds(&forecast, 10, 3000, 15e6);
    pass_seconds(&forecast, 20, 500, 15e6);
    assert_int_equal(forecast.counts.peak.packets, 30000);
    assert_int_equal(forecast.counts.peak.bytes, 30000000);
    assert_int_equal(forecast.counts.peak_rate, 3000000);
    assert_int_equal(forecast.counts.overflow, 15000);
    assert_in_range(forecast.peak_delay, 29900 * SW_MS, 30100 * SW_MS);
    assert_in_range(forecast.counts.waiting.packets, 19900, 20100);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(open_flows_follow_classes_that_come_move_and_go),
        cmocka_unit_test(a_longer_max_delay_renews_each_hold),
        cmocka_unit_test(any_mode_can_take_over_the_backlog_of_any_other),
        cmocka_unit_test(a_forecast_queues_an_overload_and_drains_it_in_idle_time),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
