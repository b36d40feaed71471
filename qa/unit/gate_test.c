/* SPDX-License-Identifier: GPL-2.0-only */
/* The gate, one behaviour at a time. The rig checks order, balance and holds throughout. */
#include "faults.h"
#include "rig.h"

static Rig *cutoff_rig(SwCutoff cutoff)
{
    Rig *rig = rig_create(SW_MODE_CUTOFF, false);

    rig->config.classes.list[0].cutoff = cutoff;
    return rig;
}

static Rig *started(Rig *rig)
{
    rig_start(rig);
    return rig;
}

static void hang_up(Rig *rig, Connection *connection)
{
    rig_send(rig, connection, SERVER, FIN, 0);
    rig_send(rig, connection, CLIENT, FIN, 0);
    rig_send(rig, connection, SERVER, ACK, 0);
}

TEST(a_cut_spares_the_close_and_is_accounted_for)
{
    static const SwCutoff cutoffs[] = { { .bytes = 2500, SW_NO_LIMIT },
                                        { .bytes = 3000, SW_NO_LIMIT },
                                        { .bytes = SW_NO_LIMIT, 6 },
                                        { 1, SW_NO_LIMIT, { 1, 2500 } } };

    /* The second half of the runs has everything wait, which must change nothing. */
    for (size_t run = 0; run < 2 * SW_COUNT(cutoffs); run++) {
        Rig *rig = started(cutoff_rig(cutoffs[run % SW_COUNT(cutoffs)]));
        const Seen *seen = &rig->seen[1];

        if (run >= SW_COUNT(cutoffs))
            rig->credit = 0;
        Connection connection = rig_connect(rig, 1, 80);
        rig_send_data(rig, &connection, 10);
        hang_up(rig, &connection);
        rig_drain(rig);
        assert_int_equal(seen->packets_at_cut, 6);
        assert_int_equal(seen->packets, 9);
        assert_true(seen->advice & SW_ADVICE_SPARED);
        assert_int_equal(seen->loss.offset, 3000);
        assert_int_equal(sw_loss_amount(&seen->loss).packets, 7);
        assert_int_equal(seen->loss.payload, 7000);
        assert_int_equal(sw_loss_amount(&seen->loss).bytes, rig_counts(rig).discarded.bytes);
        assert_int_equal(rig_counts(rig).discarded_for[SW_REASON_CUTOFF], 7);
        rig_destroy(rig);
    }
}

TEST(an_answer_leaves_its_request_a_head)
{
    Rig *rig = started(cutoff_rig((SwCutoff){ .bytes = 2000, SW_NO_LIMIT }));
    Connection connection = rig_connect(rig, 1, 80);

    rig_send_data(rig, &connection, 10);
    assert_int_equal(rig->seen[1].packets, 5);
    for (int i = 0; i < 5; i++)
        rig_send(rig, &connection, CLIENT, ACK, 1000);
    assert_int_equal(rig->seen[1].packets, 7);
    assert_int_equal(rig_counts(rig).flows_cut, 1);
    assert_int_equal(rig_counts(rig).flows_resumed, 0);
    rig_destroy(rig);
}

TEST(closed_flows_give_their_accounts_back)
{
    Rig *rig = cutoff_rig((SwCutoff){ .bytes = 1000, SW_NO_LIMIT });

    rig->config.flow_memory = 64 * SW_KB;
    rig_start(rig);
    /* All in one instant, so that most losses find no account. */
    for (uint16_t id = 1; id <= 300; id++) {
        Connection connection = rig_connect(rig, id, 80);
        rig_send_data(rig, &connection, 4);
    }
    rig_run(rig, 300);
    for (uint16_t id = 1; id <= 300; id++)
        assert_int_equal(sw_loss_amount(&rig->seen[id].loss).packets, 3);
    assert_int_equal(rig->gate->accounts.pool.used, 0);
    rig_destroy(rig);
}

TEST(a_deferred_tail_brings_no_cut)
{
    Rig *rig = rig_create(SW_MODE_AUTO, false);

    rig->config.forced_defer = SW_DEFER_TAILS;
    rig->config.classes.list[0].cutoff.bytes = 2000;
    rig_start(rig);
    Connection connection = rig_connect(rig, 1, 80);
    rig_send_data(rig, &connection, 10);
    assert_int_equal(rig->seen[1].packets, 5);
    rig_drain(rig);
    assert_int_equal(rig->seen[1].packets, 13);
    assert_int_equal(rig->seen[1].notices & ~(SW_NOTICE_HOLD | SW_NOTICE_RELEASE), 0);
    rig_destroy(rig);
}

TEST(a_class_has_its_own_cutoff_with_either_tracker)
{
    for (SwTracker tracker = SW_TRACKER_EXACT; tracker <= SW_TRACKER_BLOOM; tracker++) {
        Rig *rig = cutoff_rig((SwCutoff){ .bytes = 2000, SW_NO_LIMIT });

        rig->config.tracker = tracker;
        rig_add_class(rig, "port 25")->cutoff.bytes = SW_NO_LIMIT;
        rig_start(rig);
        Connection web = rig_connect(rig, 1, 80);
        Connection mail = rig_connect(rig, 2, 25);
        rig_send_data(rig, &web, 10);
        rig_send_data(rig, &mail, 10);
        assert_int_equal(rig->seen[1].packets, 5);
        assert_int_equal(rig->seen[2].packets, 13);
        rig_destroy(rig);
    }
}

TEST(reused_ports_get_a_new_head)
{
    Rig *rig = started(cutoff_rig((SwCutoff){ .bytes = 2000, SW_NO_LIMIT }));

    for (unsigned use = 1; use <= 4; use++) {
        const uint32_t before = rig->seen[1].packets;
        Connection connection = rig_connect(rig, 1, 80);

        rig_send_data(rig, &connection, 5);
        assert_int_equal(rig->seen[1].packets - before, 5);
        assert_int_equal(rig_counts(rig).flows, use);
        assert_int_equal(sw_flow_at(&rig->gate->table, rig->seen[1].slot)->client, CLIENT);
        if (use % 2)
            hang_up(rig, &connection);
    }
    rig_destroy(rig);
}

TEST(a_late_mark_does_not_pass_to_the_next_connection_on_its_ports)
{
    Rig *rig = started(rig_create(SW_MODE_AUTO, false));
    Connection connection = rig_connect(rig, 1, 80);

    rig->credit = 0;
    hang_up(rig, &connection);
    rig_connect(rig, 1, 80);
    rig_mark(rig, 1, SW_MARK_WORTHLESS);
    rig_drain(rig);
    assert_int_equal(rig_counts(rig).flows, 2);
    assert_int_equal(sw_flow_marks(&rig->gate->table, rig->seen[1].slot), 0);
    rig_destroy(rig);
}

TEST(a_syn_flood_neither_loses_heads_nor_frees_a_cut_flow)
{
    Rig *rig = cutoff_rig((SwCutoff){ .bytes = 1000, SW_NO_LIMIT });

    rig->config.flow_memory = 16 * SW_KB;
    rig_start(rig);
    Connection cut = rig_connect(rig, 0, 80);
    rig_send_data(rig, &cut, 2);
    for (uint16_t id = 1; id < 10000; id++)
        rig_send(rig, &(Connection){ .id = id, .port = 80 }, CLIENT, SYN, 0);
    rig_send_data(rig, &cut, 1);
    assert_int_equal(rig->seen[0].packets, 4);
    assert_int_equal(rig_counts(rig).discarded.packets, 2);
    rig_destroy(rig);
}

TEST(a_dry_run_sheds_nothing)
{
    Rig *rig = cutoff_rig((SwCutoff){ .bytes = 2000, SW_NO_LIMIT });

    rig->config.dry_run = true;
    rig->credit = 0;
    rig_start(rig);
    Connection connection = rig_connect(rig, 1, 80);
    rig_send_data(rig, &connection, 2);
    assert_false(rig->seen[1].advice & SW_ADVICE_WOULD_MISS);
    rig_send_data(rig, &connection, 8);
    assert_true(rig->seen[1].advice & SW_ADVICE_WOULD_MISS);
    assert_int_equal(rig_counts(rig).inspected.packets, 13);
    assert_int_equal(rig_counts(rig).would_discard.packets, 8);
    rig_destroy(rig);
}

TEST(a_costly_flow_waits_for_all_others)
{
    Rig *rig = started(rig_create(SW_MODE_PAGE, false));
    Connection costly = rig_connect(rig, 1, 80);
    Connection other = rig_connect(rig, 2, 80);

    rig->credit = 0;
    rig_send_data(rig, &costly, 5);
    assert_true(rig->seen[1].held);
    rig_mark(rig, 1, SW_MARK_COSTLY);
    rig_send_data(rig, &costly, 5);
    rig_send_data(rig, &other, 5);
    rig->speed = 1000;
    while (rig->seen[2].packets < 8)
        rig_run(rig, 1);
    assert_int_equal(rig->seen[1].packets, 3);
    rig_drain(rig);
    assert_int_equal(rig->seen[1].packets, 13);
    assert_true(rig->seen[1].advice & SW_ADVICE_QUARANTINED);
    assert_int_equal(rig->events[SW_EVENT_COSTLY_FLOW], 1);
    rig_destroy(rig);
}

TEST(new_flows_of_a_suspect_wait_unless_of_high_class)
{
    Rig *rig = rig_create(SW_MODE_PAGE, false);
    const uint8_t address[16] = { 10, 0, 0, 1 };

    rig_add_class(rig, "port 25")->priority = SW_PRIORITY_HIGH;
    rig_start(rig);
    for (int strike = 0; strike < 8; strike++)
        sw_offenders_strike(&rig->shared.offenders, address, rig->now);
    rig_connect(rig, 1, 25);
    rig_connect(rig, 2, 80);
    assert_int_equal(rig->delivered, 6);
    rig_connect(rig, 1, 80);
    assert_int_equal(rig->delivered, 6);
    rig_drain(rig);
    assert_int_equal(rig->delivered, 9);
    assert_int_equal(rig->events[SW_EVENT_COSTLY_SOURCE], 1);
    rig_destroy(rig);
}

TEST(nothing_waits_past_the_maximum_delay)
{
    Rig *rig = rig_create(SW_MODE_PAGE, false);

    rig->config.max_delay = SW_SECOND;
    rig_start(rig);
    Connection connection = rig_connect(rig, 1, 80);
    const SwTime sent_at = rig->now;
    rig->credit = 0;
    rig_send_data(rig, &connection, 20);
    rig_run(rig, 800);
    assert_int_equal(rig_counts(rig).backlog.packets, 20);
    sw_gate_note_silence(rig->gate, rig->now);
    assert_int_equal(sw_gate_stats(rig->gate).gauges.watermark, sent_at);
    rig_run(rig, 200);
    assert_int_equal(rig_counts(rig).discarded_for[SW_REASON_MAX_DELAY], 20);
    rig->speed = 1000;
    rig_run(rig, 1);
    assert_false(rig->seen[1].held);
    assert_int_equal(rig->seen[1].loss.reason, SW_REASON_MAX_DELAY);
    rig_destroy(rig);
}

TEST(the_maximum_delay_holds_for_packets_that_changed_bands)
{
    Rig *rig = rig_create(SW_MODE_PAGE, false);

    rig->config.max_delay = SW_SECOND;
    rig->config.forced_defer = SW_DEFER_TAILS;
    rig->config.classes.list[0].cutoff.bytes = 0;
    rig_start(rig);
    Connection old = rig_connect(rig, 1, 80);
    Connection young = rig_connect(rig, 2, 80);
    rig_send_data(rig, &old, 5);
    rig_mark(rig, 1, SW_MARK_COSTLY);
    rig_mark(rig, 2, SW_MARK_COSTLY);
    rig->now += 800 * SW_MS;
    rig_send(rig, &young, CLIENT, ACK, 0);
    sw_gate_unplug(rig->gate);
    while (rig->gate->backlog.occupied != 1U << SW_BAND_QUARANTINE)
        sw_gate_serve(rig->gate, rig->now);
    rig->credit = 0;
    rig_run(rig, 400);
    rig_drain(rig);
    assert_int_equal(rig->seen[1].packets, 3);
    assert_int_equal(rig->seen[2].packets, 4);
    rig_destroy(rig);
}

TEST(a_failed_delivery_ends_the_hold_and_leaves_a_hole)
{
    Rig *rig = started(rig_create(SW_MODE_PAGE, false));
    Connection connection = rig_connect(rig, 1, 80);

    rig->credit = 0;
    rig_send_data(rig, &connection, 1);
    rig->broken = true;
    rig_drain(rig);
    assert_int_equal(rig_counts(rig).lost.packets, 1);
    rig->broken = false;
    rig_send_data(rig, &connection, 1);
    assert_true(rig->seen[1].advice & SW_ADVICE_AFTER_HOLE);
    rig_destroy(rig);
}

TEST(tails_make_way_for_heads)
{
    Rig *rig = rig_create(SW_MODE_PAGE, false);

    rig->config.forced_defer = SW_DEFER_TAILS;
    rig->config.classes.list[0].cutoff.bytes = 4000;
    rig_start(rig);
    Connection precious = rig_connect(rig, 0, 80);
    Connection elephant = rig_connect(rig, 1, 80);
    rig_mark(rig, 0, SW_MARK_PRECIOUS);
    rig->credit = 0;
    rig_send_data(rig, &precious, 20);
    rig_send_data(rig, &elephant, 900);
    for (uint16_t id = 2; id < 500; id++) {
        Connection mouse = rig_connect(rig, id, 80);

        rig_send_data(rig, &mouse, 1);
        rig_run(rig, 5);
    }
    rig_drain(rig);
    assert_int_equal(rig->seen[0].packets, 23);
    assert_in_range(rig->seen[1].packets, 7, 800);
    for (uint16_t id = 2; id < 500; id++)
        assert_int_equal(rig->seen[id].packets, 4);
    rig_destroy(rig);
}

TEST(a_memory_only_class_never_reaches_the_disk)
{
    Rig *rig = rig_create(SW_MODE_PAGE, true);

    rig->config.forced_defer = SW_DEFER_ALL;
    /* This fits the server's packets only, and no fragment. */
    rig_add_class(rig, "src port 993")->memory_only = true;
    rig_start(rig);
    Connection secret = rig_connect(rig, 1, SECRET_PORT);
    Connection open = rig_connect(rig, 2, 80);
    Connection malformed = { .id = 3, .port = SECRET_PORT, .malformed = true };
    for (int round = 0; round < 3; round++) {
        rig_send_data(rig, &open, 1 + 100 * (round == 1));
        rig_send_data(rig, &secret, 100);
        rig_send_data(rig, &malformed, 10);
        rig_drain(rig);
    }
    assert_int_equal(rig->delivered, rig->sent);
    assert_true(sw_disk_stats(rig->disk).written > 100000);
    assert_int_equal(faults.secrets_written, 0);
    rig_destroy(rig);
}

TEST(a_file_reader_never_waits_on_an_open_block)
{
    Rig *rig = rig_create(SW_MODE_PAGE, false);

    rig->offline = true;
    rig->config.forced_defer = SW_DEFER_ALL;
    rig_add_class(rig, "port 993")->memory_only = true;
    rig_start(rig);
    rig_connect(rig, 1, SECRET_PORT);
    Connection connection = rig_connect(rig, 2, 80);
    for (int i = 0; i < 3000; i++) {
        rig_send_data(rig, &connection, 1);
        for (int waits = 0; sw_gate_is_crowded(rig->gate);) {
            waits += sw_gate_serve(rig->gate, rig->now) == SW_SERVE_WAIT;
            assert_in_range(waits, 0, 10);
        }
    }
    rig_drain(rig);
    assert_int_equal(rig->delivered, rig->sent);
    rig_destroy(rig);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_cut_spares_the_close_and_is_accounted_for),
        cmocka_unit_test(an_answer_leaves_its_request_a_head),
        cmocka_unit_test(closed_flows_give_their_accounts_back),
        cmocka_unit_test(a_deferred_tail_brings_no_cut),
        cmocka_unit_test(a_class_has_its_own_cutoff_with_either_tracker),
        cmocka_unit_test(reused_ports_get_a_new_head),
        cmocka_unit_test(a_late_mark_does_not_pass_to_the_next_connection_on_its_ports),
        cmocka_unit_test(a_syn_flood_neither_loses_heads_nor_frees_a_cut_flow),
        cmocka_unit_test(a_dry_run_sheds_nothing),
        cmocka_unit_test(a_costly_flow_waits_for_all_others),
        cmocka_unit_test(new_flows_of_a_suspect_wait_unless_of_high_class),
        cmocka_unit_test(nothing_waits_past_the_maximum_delay),
        cmocka_unit_test(the_maximum_delay_holds_for_packets_that_changed_bands),
        cmocka_unit_test(a_failed_delivery_ends_the_hold_and_leaves_a_hole),
        cmocka_unit_test(tails_make_way_for_heads),
        cmocka_unit_test(a_memory_only_class_never_reaches_the_disk),
        cmocka_unit_test(a_file_reader_never_waits_on_an_open_block),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
