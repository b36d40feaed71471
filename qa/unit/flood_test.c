/* SPDX-License-Identifier: GPL-2.0-only */
/* What a flood may and may not take from the traffic beside it. */
#include "rig.h"

/* A handshake and a request for each identifier in the range. The engine does no work meanwhile. */
static void flood(Rig *rig, uint16_t from, uint16_t to)
{
    for (uint16_t id = from; id < to; id++) {
        Connection newcomer = rig_connect(rig, id, 80);

        rig_send_data(rig, &newcomer, 1);
        sw_gate_tick(rig->gate, rig->now);
    }
}

TEST(a_burst_of_new_flows_leaves_room_for_an_open_one)
{
    Rig *rig = rig_create(SW_MODE_AUTO, false);

    rig->config.spool_memory = 100 * SW_MIN_BLOCK_SIZE;
    rig_start(rig);
    Connection open = rig_connect(rig, 0, 80);

    /* No time passes, so the controller never has its turn. */
    rig->credit = 0;
    flood(rig, 1, 10000);
    assert_true(rig_counts(rig).flows_refused > 1000);
    assert_true(rig_passes(rig, &open, 1));
    rig_drain(rig);
    rig_destroy(rig);
}

static void outlast_flood(SwMode mode, bool tracked, bool postponed)
{
    enum { FAVOURED, OPEN, FLOOD, FLOOD_END = 10000, PACKETS = 2000 };
    Rig *rig = rig_create(mode, false);

    rig->config.spool_memory = 100 * SW_MIN_BLOCK_SIZE;
    rig->config.flow_memory = tracked ? 4 * SW_MB : 16 * SW_KB;
    rig_add_class(rig, "port 2")->priority = SW_PRIORITY_HIGH;
    rig_start(rig);
    Connection favoured = rig_connect(rig, FAVOURED, 2);
    Connection open = rig_connect(rig, OPEN, 80);

    rig->credit = 0;
    rig->gate->control.now.postpone = postponed;
    flood(rig, FLOOD, FLOOD_END);
    /* A third of the memory, and ten times what the flood has left free. */
    for (unsigned i = 0; i < PACKETS; i++) {
        assert_true(rig_passes(rig, &favoured, 1));
        sw_gate_tick(rig->gate, rig->now);
    }
    assert_true(rig_passes(rig, &open, 1));
    rig_drain(rig);

    assert_int_equal(rig->seen[FAVOURED].packets, 3 + PACKETS);
    assert_int_equal(rig->seen[OPEN].packets, 3 + 1);
    assert_int_equal(rig_counts(rig).flows_cut, 0);
    assert_int_equal(rig_counts(rig).untracked == 0, tracked);
    if (tracked) {
        unsigned refused = 0;

        for (unsigned id = FLOOD; id < FLOOD_END; id++) {
            assert_true(rig->seen[id].packets == 0 || rig->seen[id].packets == 4);
            refused += rig->seen[id].packets == 0;
        }
        assert_int_equal(rig_counts(rig).flows_refused, refused);
    }
    rig_destroy(rig);
}

TEST(a_stored_flood_makes_way_for_flows_under_way)
{
    outlast_flood(SW_MODE_AUTO, true, false);
    outlast_flood(SW_MODE_AUTO, true, true);
    outlast_flood(SW_MODE_PAGE, true, false);
    outlast_flood(SW_MODE_SAMPLE, true, false);
}

TEST(so_does_one_that_overflows_the_flow_table)
{
    outlast_flood(SW_MODE_AUTO, false, false);
    outlast_flood(SW_MODE_AUTO, false, true);
}

/* The flood and the class arrive mixed, so making room meets the class's own packets. */
static void share_lanes_with_flood(bool postponed, double speed)
{
    enum { ROUNDS = 1000, BURST = 30 };
    Rig *rig = rig_create(SW_MODE_AUTO, false);

    rig->config.spool_memory = 100 * SW_MIN_BLOCK_SIZE;
    rig_add_class(rig, "port 2")->priority = SW_PRIORITY_HIGH;
    rig_start(rig);
    Connection favoured = rig_connect(rig, 0, 2);

    rig->credit = 0;
    rig->speed = speed;
    rig->gate->control.now.postpone = postponed;
    rig->gate->control.now.limit = postponed ? 1 : SW_NO_LIMIT;
    for (unsigned round = 0; round < ROUNDS; round++) {
        flood(rig, (uint16_t)(1 + round * BURST), (uint16_t)(1 + (round + 1) * BURST));
        rig_send_data(rig, &favoured, 1);
        if (speed > 0)
            rig_run(rig, 1);
    }
    rig_drain(rig);
    assert_int_equal(rig->seen[0].packets, 3 + ROUNDS);
    rig_destroy(rig);
}

TEST(making_room_keeps_a_high_class_whole_and_in_order)
{
    share_lanes_with_flood(true, 0);
    share_lanes_with_flood(false, 400);
}

enum { DEEP, FIRST_REAL, REAL_FLOWS = 50, FIRST_FORGED = 100, FLOOD_MS = 5000 };

/* Sends the flood's packets for one millisecond. */
typedef void Attack(Rig *rig, unsigned ms);

static void syns(Rig *rig, unsigned ms)
{
    for (unsigned i = 0; i < 12; i++)
        rig_send(rig, &(Connection){ .id = (uint16_t)(FIRST_FORGED + 12 * ms + i), .port = 80 },
                 CLIENT, SYN, 0);
}

static void malformed_frames(Rig *rig, unsigned ms)
{
    (void)ms;
    for (unsigned i = 0; i < 12; i++)
        rig_send(rig, &(Connection){ .id = FIRST_FORGED, .malformed = true }, CLIENT, ACK, 0);
}

static void one_tuple(Rig *rig, unsigned flags)
{
    for (unsigned i = 0; i < 12; i++)
        rig_send(rig, &(Connection){ .id = FIRST_FORGED, .port = 80 }, CLIENT, flags, 0);
}

static void syns_on_one_tuple(Rig *rig, unsigned ms)
{
    (void)ms;
    one_tuple(rig, SYN);
}

static void fins_on_one_tuple(Rig *rig, unsigned ms)
{
    (void)ms;
    one_tuple(rig, FIN | ACK);
}

/*
 * The real traffic takes a quarter of the engine, and the flood asks for over three times all.
 * Returns how many packets of a deep flow were inspected while the flood lasted.
 */
static unsigned endure(Attack *attack, uint64_t blocks, SwTime max_delay, SwReason reason)
{
    Rig *rig = rig_create(SW_MODE_AUTO, false);

    rig->config.spool_memory = blocks * SW_MIN_BLOCK_SIZE;
    rig->config.flow_memory = 8 * SW_MB;
    rig->config.max_delay = max_delay;
    rig_start(rig);
    Connection deep = rig_connect(rig, DEEP, 80);
    rig_send_data(rig, &deep, 100);

    rig->speed = 4000;
    for (unsigned ms = 0; ms < FLOOD_MS; ms++) {
        attack(rig, ms);
        if (ms % 2 == 0)
            rig_send_data(rig, &deep, 1);
        if (ms % (FLOOD_MS / REAL_FLOWS) == 0) {
            Connection real =
                rig_connect(rig, (uint16_t)(FIRST_REAL + ms / (FLOOD_MS / REAL_FLOWS)), 80);

            rig_send_data(rig, &real, 1);
        }
        rig_run(rig, 1);
    }
    assert_int_equal(sw_gate_stats(rig->gate).gauges.step, SW_STEP_DISCARDING);
    assert_true(rig_counts(rig).discarded_for[reason] > 10000);

    const unsigned in_time = rig->seen[DEEP].packets;
    rig_drain(rig);

    assert_int_equal(rig->seen[DEEP].packets, 3 + 100 + FLOOD_MS / 2);
    for (unsigned id = FIRST_REAL; id < FIRST_REAL + REAL_FLOWS; id++)
        assert_int_equal(rig->seen[id].packets, 4);
    rig_destroy(rig);
    return in_time;
}

TEST(a_flood_of_empty_flows_costs_real_ones_nothing)
{
    assert_true(endure(syns, 40, 600 * SW_SECOND, SW_REASON_SPOOL_FULL) > FLOOD_MS / 4);
}

TEST(nor_does_one_that_outlasts_max_delay)
{
    assert_true(endure(syns, 400, 2 * SW_SECOND, SW_REASON_MAX_DELAY) > FLOOD_MS / 4);
}

TEST(nor_does_a_flood_of_junk)
{
    Attack *const attacks[] = { malformed_frames, syns_on_one_tuple, fins_on_one_tuple };

    for (size_t i = 0; i < SW_COUNT(attacks); i++)
        assert_true(endure(attacks[i], 40, 600 * SW_SECOND, SW_REASON_SPOOL_FULL) > FLOOD_MS / 4);
}

static double nearly_full(void)
{
    return 0.95;
}

TEST(a_flood_is_kept_from_an_engine_that_is_short_of_memory)
{
    for (int by_flow = 0; by_flow < 2; by_flow++) {
        Rig *rig = rig_create(by_flow ? SW_MODE_AUTO : SW_MODE_PAGE, false);

        rig->config.flow_memory = 8 * SW_MB;
        rig->engine_fill = nearly_full;
        rig->speed = 1e9;
        rig_start(rig);
        for (unsigned ms = 0; ms < 2000; ms++) {
            syns(rig, ms);
            if (ms % 40 == 0) {
                Connection real = rig_connect(rig, (uint16_t)(FIRST_REAL + ms / 40), 80);

                rig_send_data(rig, &real, 1);
            }
            rig_run(rig, 1);
        }
        assert_in_range(rig->delivered, 4 * REAL_FLOWS, 1000);
        for (unsigned id = FIRST_REAL; id < FIRST_REAL + REAL_FLOWS; id++)
            assert_int_equal(rig->seen[id].packets, 4);
        /* The answer to a SYN that it has had must not keep that connection alive. */
        rig_send(rig, &(Connection){ .id = FIRST_FORGED, .port = 80, .seq[CLIENT] = 1 }, SERVER,
                 SYN | ACK, 0);
        rig_run(rig, 1);
        assert_int_equal(rig->seen[FIRST_FORGED].packets, 2);
        assert_false(rig->seen[FIRST_FORGED].held);
        rig_destroy(rig);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_burst_of_new_flows_leaves_room_for_an_open_one),
        cmocka_unit_test(a_stored_flood_makes_way_for_flows_under_way),
        cmocka_unit_test(so_does_one_that_overflows_the_flow_table),
        cmocka_unit_test(making_room_keeps_a_high_class_whole_and_in_order),
        cmocka_unit_test(a_flood_of_empty_flows_costs_real_ones_nothing),
        cmocka_unit_test(nor_does_one_that_outlasts_max_delay),
        cmocka_unit_test(nor_does_a_flood_of_junk),
        cmocka_unit_test(a_flood_is_kept_from_an_engine_that_is_short_of_memory),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
