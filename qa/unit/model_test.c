/* SPDX-License-Identifier: GPL-2.0-only */
/* Seeded runs of the whole gate, with the real disk thread and real files. */
#include "faults.h"
#include "rig.h"

#define FLOWS 40

static void act(Rig *rig, Connection *flows, uint64_t *seed)
{
    const uint16_t id = (uint16_t)draw(seed, FLOWS);
    const int side = (int)draw(seed, 2);
    const uint32_t dice = draw(seed, 1000);
    Connection *flow = &flows[id];

    if (dice < 15) {
        if (dice < 10) {
            rig_send(rig, flow, side, FIN, 0);
            rig_send(rig, flow, !side, FIN, 0);
        }
        if (!flow->malformed)
            *flow = rig_connect(rig, id, flow->port);
    } else if (dice < 20) {
        rig_send(rig, flow, side, dice % 2 ? RST : FIN, 0);
    } else if (dice < 35) {
        if (rig->seen[id].packets > 0)
            rig_mark(rig, id,
                     dice < 30   ? SW_MARK_PRECIOUS
                     : dice < 33 ? SW_MARK_COSTLY
                                 : SW_MARK_WORTHLESS);
    } else if (dice < 37) {
        rig_await_disk(rig);
    } else if (dice < 200) {
        rig_run(rig, 1 + draw(seed, 4));
    } else {
        rig_send(rig, flow, side, ACK, draw(seed, dice < 205 ? 65000 : 3000));
    }
}

static SwCounts run_gate(uint64_t seed, bool with_disk, bool cramped)
{
    static const uint16_t ports[] = { 80, 80, 80, 25, SECRET_PORT };
    Rig *rig = rig_create(seed % 3 ? SW_MODE_AUTO : SW_MODE_PAGE, with_disk);
    Connection flows[FLOWS];

    rig->config.forced_defer = seed % 2 ? SW_DEFER_NONE : SW_DEFER_TAILS;
    rig->config.classes.list[0].cutoff.bytes = 4000;
    rig->config.max_delay = cramped ? 600 * SW_MS : 600 * SW_SECOND;
    rig->config.disk.max_size = cramped ? SW_MB : 64 * SW_MB;
    rig->config.spool_memory = cramped ? SW_MIN_SPOOL_MEMORY : 8 * SW_MB;
    rig_add_class(rig, "port 25")->priority = SW_PRIORITY_HIGH;
    rig_add_class(rig, "port 993")->memory_only = true;
    rig_start(rig);
    for (uint16_t id = 0; id < FLOWS; id++)
        flows[id] = rig_connect(rig, id, ports[id % SW_COUNT(ports)]);
    flows[0].malformed = true;
    for (unsigned step = 0; step < 8000; step++) {
        if (step % 500 == 0) {
            rig->speed = 600.0 * draw(&seed, 7);
            if (with_disk)
                assert_in_range(sw_disk_stats(rig->disk).used, 0, rig->config.disk.max_size);
        }
        act(rig, flows, &seed);
    }
    rig_drain(rig);

    const SwCounts counts = rig_counts(rig);
    if (with_disk) {
        assert_true(cramped || sw_disk_stats(rig->disk).written > 0);
        rig_await_empty_disk(rig);
        assert_int_equal(scratch_survey(&rig->scratch, NULL, NULL).files, 0);
        assert_int_equal(faults.secrets_written, 0);
    }
    assert_int_equal(counts.lost.packets, 0);
    rig_destroy(rig);
    return counts;
}

TEST(a_roomy_gate_keeps_its_promises)
{
    for (uint64_t seed = 0; seed < 3; seed++)
        assert_true(run_gate(seed, true, false).deferred.packets > 1000);
}

TEST(a_cramped_gate_keeps_its_promises)
{
    for (uint64_t seed = 0; seed < 12; seed++)
        assert_true(run_gate(seed, seed < 4, true).discarded.packets > 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_roomy_gate_keeps_its_promises),
        cmocka_unit_test(a_cramped_gate_keeps_its_promises),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
