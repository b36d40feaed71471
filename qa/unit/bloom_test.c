/* SPDX-License-Identifier: GPL-2.0-only */
/* The Bloom tracker, with the exact one as its reference. */
#include "core/flow/bloom.h"
#include "core/flow/tcp.h"
#include "packets.h"
#include "unit.h"

#define HEAD 2000

typedef struct {
    SwBloom bloom;
    SwTime now;
    unsigned packets;
    unsigned errors;
} Trial;

typedef struct {
    Connection connection;
    SwFlow exact;
} Subject;

static SwBloomVerdict track(Trial *trial, Subject *subject, int side, unsigned flags,
                            uint32_t payload)
{
    const SwHeaders headers = segment(&subject->connection, side, flags, payload);

    if (sw_tcp_is_succeeded_by(&subject->exact, &headers))
        sw_flow_restart(&subject->exact, 0);

    const SwPosition position = sw_flow_advance(&subject->exact, &headers);
    const SwBloomVerdict verdict = sw_bloom_track(
        &trial->bloom, sw_rehash(subject->connection.id, 0), &headers, HEAD, payload, trial->now);
    trial->packets++;
    trial->errors += (verdict != SW_BLOOM_TAIL) != (position.depth < HEAD || position.control);
    trial->now += 100;
    return verdict;
}

static void open_connection(Trial *trial, Subject *subject)
{
    track(trial, subject, CLIENT, SYN, 0);
    track(trial, subject, SERVER, SYN | ACK, 0);
    track(trial, subject, CLIENT, ACK, 0);
}

static double error_rate(uint64_t memory)
{
    Subject subjects[100] = { 0 };
    Trial trial = { .now = SW_SECOND };
    uint64_t seed = 2;
    uint16_t id = 0;

    assert_true(sw_bloom_init(&trial.bloom, memory));
    while (id < 3000) {
        Subject *subject = &subjects[draw(&seed, SW_COUNT(subjects))];
        const int side = (int)draw(&seed, 2);

        if (subject->exact.packets == 0 || sw_flow_closed(&subject->exact)) {
            *subject = (Subject){ .connection = { .id = id++, .port = 80 } };
            open_connection(&trial, subject);
        } else if (draw(&seed, 10) > 0) {
            track(&trial, subject, side, ACK, 1 + draw(&seed, 1400));
        } else {
            track(&trial, subject, side, FIN, 0);
            track(&trial, subject, !side, FIN, 0);
        }
    }
    sw_bloom_free(&trial.bloom);
    return (double)trial.errors / trial.packets;
}

TEST(it_errs_only_when_crowded)
{
    assert_true(error_rate(16 * SW_MB) == 0);
    assert_true(error_rate(SW_KB) > 0.01);
}

TEST(a_half_close_stops_nothing_and_reused_ports_get_a_new_head)
{
    Subject subject = { .connection.port = 80 };
    Trial trial = { .now = SW_SECOND };

    assert_true(sw_bloom_init(&trial.bloom, SW_MB));
    for (int use = 0; use < 3; use++, trial.now += 10 * SW_MS) {
        open_connection(&trial, &subject);
        assert_int_equal(track(&trial, &subject, CLIENT, FIN, 0), SW_BLOOM_HEAD);
        assert_int_equal(track(&trial, &subject, SERVER, ACK, HEAD - 1), SW_BLOOM_HEAD);
        assert_int_equal(track(&trial, &subject, SERVER, ACK, 500), SW_BLOOM_LAST);
        assert_int_equal(track(&trial, &subject, SERVER, ACK, 500), SW_BLOOM_TAIL);
        assert_int_equal(track(&trial, &subject, SERVER, FIN, 0), SW_BLOOM_CONTROL);
        assert_int_equal(track(&trial, &subject, CLIENT, ACK, 0), SW_BLOOM_CONTROL);
    }
    sw_bloom_free(&trial.bloom);
}

TEST(without_a_syn_there_is_no_head)
{
    Subject subject = { .connection.port = 80 };
    Trial trial = { .now = SW_SECOND };

    assert_true(sw_bloom_init(&trial.bloom, SW_MB));
    assert_int_equal(track(&trial, &subject, SERVER, ACK, 10), SW_BLOOM_TAIL);
    assert_int_equal(track(&trial, &subject, SERVER, RST, 0), SW_BLOOM_CONTROL);
    sw_bloom_free(&trial.bloom);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_errs_only_when_crowded),
        cmocka_unit_test(a_half_close_stops_nothing_and_reused_ports_get_a_new_head),
        cmocka_unit_test(without_a_syn_there_is_no_head),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
