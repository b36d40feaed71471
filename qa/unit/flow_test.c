/* SPDX-License-Identifier: GPL-2.0-only */
/* Following one connection, and the table of them. */
#include "core/flow/table.h"
#include "core/flow/tcp.h"
#include "packets.h"
#include "unit.h"

static SwPosition link(SwFlow *flow, Connection *connection, int side, unsigned flags,
                       uint32_t payload)
{
    const SwHeaders headers = segment(connection, side, flags, payload);

    return sw_flow_advance(flow, &headers);
}

static bool succeeds(const SwFlow *flow, Connection connection, int side, unsigned flags)
{
    const SwHeaders headers = segment(&connection, side, flags, 0);

    return sw_tcp_is_succeeded_by(flow, &headers);
}

/* Leaves the flow 100 bytes deep. */
static Connection establish(SwFlow *flow, uint32_t first_seq)
{
    Connection connection = { .port = 80, .seq = { first_seq, first_seq } };

    assert_true(link(flow, &connection, CLIENT, SYN, 0).control);
    assert_true(link(flow, &connection, SERVER, SYN | ACK, 0).control);
    assert_true(link(flow, &connection, CLIENT, ACK, 100).advances);
    return connection;
}

TEST(a_segment_is_placed_by_its_sequence_number)
{
    static const struct {
        unsigned flags;
        int32_t offset;
        uint32_t payload;
        uint32_t deeper;
        bool control, stray, closes;
    } cases[] = {
        { ACK, 0, 50, .deeper = 50 },
        { ACK, 0, 0, .deeper = 0 },
        { ACK, -100, 100, .deeper = 0 },
        { ACK, -30, 50, .deeper = 20 },
        { ACK, 5000, 50, .deeper = 0 },
        { ACK, 50000, 50, .deeper = 50 },
        { ACK, 100000, 50, .stray = true },
        { ACK, 1 << 30, 50, .stray = true },
        { FIN, 0, 0, .control = true },
        { FIN, 1 << 30, 0, .stray = true },
        { RST, 0, 0, .control = true, .closes = true },
        { RST, 1, 0, .stray = true },
        { RST, -50, 0, .stray = true },
        { SYN, 777, 0, .control = true, .stray = true },
    };
    /* The numbers wrap in the handshake, in the first segment, and in the one under test. */
    static const uint32_t starts[] = { 1000, UINT32_MAX, UINT32_MAX - 50, UINT32_MAX - 110 };

    for (size_t start = 0; start < SW_COUNT(starts); start++) {
        for (size_t i = 0; i < SW_COUNT(cases); i++) {
            SwFlow flow = { 0 };
            Connection connection = establish(&flow, starts[start]);

            connection.seq[CLIENT] += (uint32_t)cases[i].offset;
            const SwPosition position =
                link(&flow, &connection, CLIENT, cases[i].flags, cases[i].payload);
            const bool old =
                cases[i].payload > 0 && cases[i].offset + (int64_t)cases[i].payload <= 0;
            assert_int_equal(position.depth, old ? 100 + cases[i].offset : 100);
            assert_int_equal(position.packets, 3);
            assert_int_equal(flow.depth, 100 + cases[i].deeper);
            assert_int_equal(position.control, cases[i].control);
            assert_int_equal(position.stray, cases[i].stray);
            assert_int_equal(sw_flow_closed(&flow), cases[i].closes);
        }
    }
}

TEST(acknowledged_data_counts_though_capture_lost_it)
{
    SwFlow flow = { 0 };
    Connection connection = establish(&flow, 1);

    connection.seq[CLIENT] += 400;
    link(&flow, &connection, SERVER, ACK, 0);
    assert_int_equal(flow.depth, 500);
}

TEST(a_close_takes_both_sides_and_frees_the_ports)
{
    SwFlow flow = { 0 };
    Connection connection = establish(&flow, 1);

    link(&flow, &connection, CLIENT, FIN, 0);
    assert_true(link(&flow, &connection, SERVER, ACK, 10).advances);
    assert_false(succeeds(&flow, connection, CLIENT, SYN));
    link(&flow, &connection, SERVER, FIN, 0);
    assert_true(link(&flow, &connection, CLIENT, ACK, 0).control);
    assert_int_equal(flow.depth, 110);
    assert_true(succeeds(&flow, connection, CLIENT, SYN));
}

TEST(a_syn_in_mid_flow_counts_once_the_server_accepts_it)
{
    SwFlow flow = { 0 };
    const Connection old = establish(&flow, 1);
    Connection next = { .port = 80, .seq = { 900000, 5 } };

    assert_false(succeeds(&flow, next, CLIENT, SYN));
    link(&flow, &next, CLIENT, SYN, 0);
    assert_false(succeeds(&flow, old, SERVER, SYN | ACK));
    assert_true(succeeds(&flow, next, SERVER, SYN | ACK));
}

TEST(a_repeated_handshake_starts_nothing)
{
    SwFlow flow = { 0 };
    Connection again = { .port = 80, .seq = { 1, 1 } };

    establish(&flow, 1);
    link(&flow, &again, CLIENT, SYN, 0);
    assert_false(succeeds(&flow, again, SERVER, SYN | ACK));
}

TEST(data_beyond_a_gap_counts_once_the_gap_is_filled_or_acknowledged)
{
    for (int acknowledged = 0; acknowledged < 2; acknowledged++) {
        SwFlow flow = { 0 };
        Connection late = establish(&flow, UINT32_MAX - 1000);
        Connection ahead = late;

        ahead.seq[CLIENT] += 2000;
        for (int i = 0; i < 5; i++)
            assert_int_equal(link(&flow, &ahead, CLIENT, ACK, 1000).depth, 100);
        assert_int_equal(link(&flow, &late, CLIENT, ACK, 1000).depth, 100);
        if (acknowledged)
            link(&flow, &ahead, SERVER, ACK, 0);
        else
            assert_true(link(&flow, &late, CLIENT, ACK, 1000).advances);
        assert_int_equal(flow.depth, 7100);
    }
}

TEST(a_gap_that_is_never_filled_is_given_up)
{
    SwFlow flow = { 0 };
    Connection connection = establish(&flow, 1);

    connection.seq[CLIENT] += 1000;
    for (int i = 0; i < 40; i++)
        link(&flow, &connection, CLIENT, ACK, 1000);
    assert_int_equal(flow.depth, 40100);
}

TEST(a_second_copy_counts_for_nothing_and_a_third_for_both)
{
    SwFlow connection = { 0 };
    SwFlow datagrams = { 0 };
    Connection sender = { .port = 80 };

    for (uint16_t i = 0; i < 20; i++) {
        const SwHeaders tcp =
            segment(&sender, i % 2, i < 2 ? SYN | (i ? ACK : 0) : ACK, i % 2 ? 0 : 10U * i);
        const SwHeaders udp = { .tuple.protocol = 17, .payload = 10, .checksum = i };
        for (int copy = 0; copy < 2; copy++) {
            sw_flow_advance(&connection, &tcp);
            sw_flow_advance(&datagrams, &udp);
        }
    }
    assert_int_equal(connection.packets, 20);
    assert_int_equal(connection.depth, 900);
    assert_int_equal(datagrams.depth, 200);

    sw_flow_advance(&datagrams,
                    &(SwHeaders){ .tuple.protocol = 17, .payload = 10, .checksum = 19 });
    assert_int_equal(datagrams.depth, 220);
}

TEST(forged_ends_and_a_syn_do_not_renew_a_cut_connection)
{
    SwFlow flow = { 0 };
    Connection real = establish(&flow, 1);
    Connection forged = real;

    flow.cut = true;
    link(&flow, &forged, CLIENT, RST, 0);
    forged.seq[CLIENT] = 900000;
    assert_false(succeeds(&flow, forged, CLIENT, SYN));
    link(&flow, &forged, CLIENT, SYN, 0);
    assert_false(succeeds(&flow, real, CLIENT, ACK));

    forged = real;
    link(&flow, &forged, CLIENT, FIN, 0);
    link(&flow, &forged, SERVER, FIN, 0);
    link(&flow, &real, CLIENT, ACK, 50);
    assert_false(sw_flow_closed(&flow));
    assert_false(link(&flow, &real, SERVER, ACK, 0).control);
}

TEST(a_forged_syn_in_the_handshake_misleads_nobody)
{
    for (int after = 1; after <= 2; after++) {
        SwFlow flow = { 0 };
        Connection real = { .port = 80, .seq = { 1, 1 } };

        for (int step = 0; step < 3; step++) {
            if (step == after)
                link(&flow, &(Connection){ .port = 80, .seq = { 1 << 30 } }, CLIENT, SYN, 0);
            link(&flow, &real, step % 2, (step < 2 ? SYN : 0) | (step > 0 ? ACK : 0), 0);
        }
        assert_false(link(&flow, &real, CLIENT, ACK, 50).stray);
    }
}

TEST(with_one_side_in_sight_its_next_segment_confirms_a_syn)
{
    for (int side = CLIENT; side <= SERVER; side++) {
        const unsigned syn = side == CLIENT ? SYN : SYN | ACK;
        SwFlow flow = { 0 };
        Connection old = { .port = 80, .seq = { 1, 1 } };
        Connection next = { .port = 80, .seq = { 7000, 7000 } };

        link(&flow, &old, side, syn, 0);
        link(&flow, &old, side, ACK, 100);
        link(&flow, &next, side, syn, 0);
        assert_true(succeeds(&flow, next, side, ACK));
        link(&flow, &old, side, ACK, 100);
        assert_false(succeeds(&flow, next, side, ACK));
    }
}

static SwFlowTable small_table(uint64_t memory)
{
    SwFlowTable table;

    assert_true(sw_flow_table_init(&table, memory,
                                   (SwIdleTimeouts){ 600 * SW_SECOND, 30 * SW_SECOND }, false));
    return table;
}

static SwFlow *insert(SwFlowTable *table, uint64_t name, uint32_t packets, SwTime now)
{
    SwFlow *flow = sw_flow_table_victim(table, sw_rehash(name, 0), now);

    assert_non_null(flow);
    sw_flow_table_assign(table, flow, sw_rehash(name, 0));
    flow->packets = packets;
    flow->tcp = true;
    flow->seen_ms = sw_flow_time(now);
    return flow;
}

TEST(a_flood_displaces_only_its_own_kind)
{
    SwFlowTable table = small_table(64 * SW_KB);

    assert_in_range(sw_flow_table_capacity(&table) * sizeof(SwFlow), 48 * SW_KB, 64 * SW_KB);
    for (uint64_t name = 0; name < 200; name++)
        insert(&table, name, 10, 0)->cut = name % 2;
    for (uint64_t name = 200; name < 50000; name++) {
        const SwFlow *flow = insert(&table, name, 1, (SwTime)name * SW_MS);

        assert_ptr_equal(sw_flow_table_find(&table, sw_rehash(name, 0)), flow);
    }
    for (uint64_t name = 0; name < 200; name++)
        assert_non_null(sw_flow_table_find(&table, sw_rehash(name, 0)));
    sw_flow_table_free(&table);
}

TEST(a_flood_that_waits_displaces_no_established_flow)
{
    for (uint32_t packets = 1; packets <= 4; packets += 3) {
        SwFlowTable table = small_table(0);

        insert(&table, 0, 10, 0);
        for (uint64_t name = 1; name < sw_flow_table_capacity(&table); name++)
            insert(&table, name, packets, 0)->waiting = 1;
        assert_null(sw_flow_table_victim(&table, 99, 0));
        sw_flow_table_free(&table);
    }
}

TEST(nor_does_one_that_is_refused)
{
    SwFlowTable table = small_table(0);

    insert(&table, 0, 10, 0);
    for (uint64_t name = 1; name < 100; name++) {
        SwFlow *flow = insert(&table, name, 4, SW_SECOND);

        flow->cut = flow->refused = true;
    }
    assert_non_null(sw_flow_table_find(&table, sw_rehash(0, 0)));
    sw_flow_table_free(&table);
}

TEST(the_least_missed_entry_goes_and_a_waiting_one_never)
{
    const SwTime now = 1000 * SW_SECOND;
    SwFlowTable table = small_table(0);
    SwFlow *cut = insert(&table, 0, 10, now - 9 * SW_SECOND);
    SwFlow *established = insert(&table, 1, 10, now - 8 * SW_SECOND);
    SwFlow *young = insert(&table, 2, 1, now - 7 * SW_SECOND);
    SwFlow *closed = insert(&table, 3, 10, now - 6 * SW_SECOND);
    SwFlow *idle = insert(&table, 4, 10, 0);
    SwFlow *const order[] = { idle, closed, young, established, cut };

    cut->cut = closed->reset = true;
    for (uint64_t name = 5; name < sw_flow_table_capacity(&table); name++) {
        SwFlow *inspected = insert(&table, name, 10, 0);

        inspected->known = true;
        inspected->waiting = 1;
    }
    for (size_t i = 0; i < SW_COUNT(order); i++) {
        assert_ptr_equal(sw_flow_table_victim(&table, 99, now), order[i]);
        order[i]->waiting = 1;
        order[i]->known = true;
        order[i]->packets = 10;
    }
    assert_null(sw_flow_table_victim(&table, 99, now));
    sw_flow_table_free(&table);
}

TEST(a_flood_that_waits_takes_one_entry_of_a_full_bucket)
{
    SwFlowTable table = small_table(0);

    for (uint64_t name = 0; name < sw_flow_table_capacity(&table); name++)
        insert(&table, name, 10, 0);
    insert(&table, 98, 1, 0)->waiting = 1;
    assert_null(sw_flow_table_victim(&table, 99, 0));
    sw_flow_table_free(&table);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_segment_is_placed_by_its_sequence_number),
        cmocka_unit_test(acknowledged_data_counts_though_capture_lost_it),
        cmocka_unit_test(a_close_takes_both_sides_and_frees_the_ports),
        cmocka_unit_test(a_syn_in_mid_flow_counts_once_the_server_accepts_it),
        cmocka_unit_test(a_repeated_handshake_starts_nothing),
        cmocka_unit_test(data_beyond_a_gap_counts_once_the_gap_is_filled_or_acknowledged),
        cmocka_unit_test(a_gap_that_is_never_filled_is_given_up),
        cmocka_unit_test(a_second_copy_counts_for_nothing_and_a_third_for_both),
        cmocka_unit_test(forged_ends_and_a_syn_do_not_renew_a_cut_connection),
        cmocka_unit_test(a_forged_syn_in_the_handshake_misleads_nobody),
        cmocka_unit_test(with_one_side_in_sight_its_next_segment_confirms_a_syn),
        cmocka_unit_test(a_flood_displaces_only_its_own_kind),
        cmocka_unit_test(a_flood_that_waits_displaces_no_established_flow),
        cmocka_unit_test(nor_does_one_that_is_refused),
        cmocka_unit_test(the_least_missed_entry_goes_and_a_waiting_one_never),
        cmocka_unit_test(a_flood_that_waits_takes_one_entry_of_a_full_bucket),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
