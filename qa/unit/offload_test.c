/* SPDX-License-Identifier: GPL-2.0-only */
/* The gate with a host that discards for it. The test plays the kernel. */
#include "rig.h"

#include <math.h>

#define FRAME_SIZE (TCP_HEADERS_SIZE + 1000)

static Rig *offloading_rig(SwMode mode)
{
    Rig *rig = rig_create(mode, false);

    rig->config.classes.list[0].cutoff.bytes = 2000;
    rig->offloads = true;
    return rig;
}

/* Returns whether the gate wants more of the same. */
static bool drop_unseen(Rig *rig, Connection *connection, unsigned packets)
{
    SwOffloaded dropped = { .timestamp = rig->now };

    for (unsigned i = 0; i < packets; i++) {
        const SwHeaders headers = segment(connection, SERVER, ACK, 1000);
        SwOffloadedSide *side = &dropped.sides[headers.sender];

        sw_amount_add(&side->amount, 1, FRAME_SIZE);
        side->payload += headers.payload;
        side->next_seq = headers.seq + headers.payload;
    }
    rig->sent += packets;
    return sw_offload_report(rig->gate, &rig->offload, &dropped);
}

TEST(what_the_host_discards_reaches_the_counts_and_the_engine)
{
    Rig *rig = offloading_rig(SW_MODE_CUTOFF);
    const Seen *seen = &rig->seen[1];

    rig_start(rig);
    Connection connection = rig_connect(rig, 1, 80);
    rig_send_data(rig, &connection, 2);
    assert_int_equal(rig->offloads_asked, 0);
    rig_send_data(rig, &connection, 3);
    assert_int_equal(rig->offloads_asked, 1);
    assert_int_equal(rig->offload.sides, 3);

    /* Further than a segment could plausibly jump, had the gate not been told. */
    assert_true(drop_unseen(rig, &connection, 20000));
    sw_offload_end(rig->gate, &rig->offload.flow);
    rig_send(rig, &connection, SERVER, FIN, 0);
    assert_int_equal(seen->advice & (SW_ADVICE_SPARED | SW_ADVICE_STRAY), SW_ADVICE_SPARED);
    assert_int_equal(sw_loss_amount(&seen->loss).packets, 20003);
    assert_int_equal(seen->loss.payload, 20003000);
    assert_int_equal(rig_counts(rig).offloaded.packets, 20000);
    assert_int_equal(rig_counts(rig).discarded_for[SW_REASON_CUTOFF], 20003);
    rig_destroy(rig);
}

TEST(a_late_report_does_not_touch_the_next_connection)
{
    Rig *rig = offloading_rig(SW_MODE_CUTOFF);

    rig_start(rig);
    Connection first = rig_connect(rig, 1, 80);
    rig_send_data(rig, &first, 3);
    rig_send(rig, &first, SERVER, RST, 0);

    Connection second = rig_connect(rig, 1, 80);
    assert_false(drop_unseen(rig, &first, 50));
    const uint64_t before = rig->delivered;
    rig_send_data(rig, &second, 2);
    assert_int_equal(rig->delivered, before + 2);
    assert_int_equal(rig_counts(rig).discarded.packets, 51);
    rig_destroy(rig);
}

TEST(a_flow_resumes_only_once_the_host_has_let_go)
{
    Rig *rig = offloading_rig(SW_MODE_SAMPLE);

    rig_start(rig);
    Connection connection = rig_connect(rig, 1, 80);
    rig->gate->control.now.limit = rig->gate->control.strictest.limit = 2048;
    rig->gate->idle = false;
    rig_send_data(rig, &connection, 10);
    assert_true(drop_unseen(rig, &connection, 10));

    rig_run(rig, 2000);
    rig->credit = INFINITY;
    const uint64_t before = rig->delivered;
    rig_send_data(rig, &connection, 1);
    assert_int_equal(rig->delivered, before);
    assert_false(drop_unseen(rig, &connection, 1));
    sw_offload_end(rig->gate, &rig->offload.flow);
    rig_send_data(rig, &connection, 1);
    assert_int_equal(rig->delivered, before + 1);
    assert_true(rig->seen[1].advice & SW_ADVICE_AFTER_HOLE);
    rig_destroy(rig);
}

TEST(a_dry_run_offloads_nothing)
{
    Rig *rig = offloading_rig(SW_MODE_CUTOFF);

    rig->config.dry_run = true;
    rig_start(rig);
    Connection connection = rig_connect(rig, 1, 80);
    rig_send_data(rig, &connection, 10);
    assert_int_equal(rig->offloads_asked, 0);
    rig_destroy(rig);
}

TEST(waiting_for_the_engine_to_start_cuts_nothing)
{
    Rig *rig = offloading_rig(SW_MODE_SAMPLE);

    rig_start(rig);
    rig->credit = 0;
    sw_gate_note_engine(rig->gate, false);
    Connection connection = rig_connect(rig, 1, 80);
    for (int second = 0; second < 20; second++) {
        rig_send_data(rig, &connection, 10);
        rig_run(rig, 1000);
    }
    assert_int_equal(rig_counts(rig).backlog.packets, 203);
    rig_destroy(rig);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_the_host_discards_reaches_the_counts_and_the_engine),
        cmocka_unit_test(a_late_report_does_not_touch_the_next_connection),
        cmocka_unit_test(a_flow_resumes_only_once_the_host_has_let_go),
        cmocka_unit_test(a_dry_run_offloads_nothing),
        cmocka_unit_test(waiting_for_the_engine_to_start_cuts_nothing),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
