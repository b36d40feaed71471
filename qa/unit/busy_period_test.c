/* SPDX-License-Identifier: GPL-2.0-only */
/* The load signal without timestamps, on a simulated thread and ring. */
#include "unit.h"

#include "suricata/preprocessor/busy_period.h"

#define RING  2048
#define BURST 32
/* What a packet costs, in microseconds. The engine alone takes 100,000 a second. */
#define INSPECT 10.0
#define STORE   1.0
#define FETCH   0.2

typedef struct {
    bool sees_reads;
    SwBusyPeriod period;
    double now;
    double rate; /* packets a microsecond */
    double fill;
    double most_fill;
    double in_engine;
    double backlog;
    uint64_t packets;
    uint64_t stored;
} Thread;

static Thread start(bool sees_reads)
{
    Thread thread = { .sees_reads = sees_reads };

    sw_busy_period_init(&thread.period, RING, 0);
    return thread;
}

static void spend(Thread *thread, double time)
{
    thread->now += time;
    thread->fill = SW_MIN(thread->fill + time * thread->rate, RING);
    thread->most_fill = SW_MAX(thread->most_fill, thread->fill);
}

static void serve(Thread *thread, SwTime turn)
{
    const double time = SW_MIN((double)turn, thread->backlog * INSPECT);

    thread->backlog -= time / INSPECT;
    thread->in_engine += time;
    spend(thread, time);
}

static void take_packet(Thread *thread)
{
    SwBusyPeriod *period = &thread->period;
    SwTime turn = 0;

    spend(thread, FETCH);
    const SwTime arrived = (SwTime)thread->now;
    if (!thread->sees_reads && sw_busy_period_has_waited(period, arrived))
        turn = sw_busy_period_end(period, arrived);
    turn += sw_busy_period_arrival(period, arrived);
    thread->packets++;
    if (period->behind || thread->backlog >= 1) {
        thread->stored++;
        thread->backlog++;
        spend(thread, STORE);
    } else {
        thread->in_engine += INSPECT;
        spend(thread, INSPECT);
    }
    serve(thread, turn);
    sw_busy_period_return(period, arrived, (SwTime)thread->now);
}

static void run(Thread *thread, double load, SwTime span)
{
    const double end = thread->now + (double)span;

    thread->rate = load / INSPECT;
    while (thread->now < end) {
        const unsigned count = SW_MIN((unsigned)thread->fill, BURST);

        thread->fill -= count;
        spend(thread, FETCH);
        if (thread->sees_reads && count < SW_SHORT_READ)
            serve(thread, sw_busy_period_end(&thread->period, (SwTime)thread->now));
        for (unsigned i = 0; i < count; i++)
            take_packet(thread);
    }
}

TEST(nothing_is_stored_at_a_light_load)
{
    for (int sees_reads = 0; sees_reads < 2; sees_reads++) {
        Thread thread = start(sees_reads);

        run(&thread, sees_reads ? 0.95 : 0.4, SW_SECOND);
        assert_true(thread.packets > 30000);
        assert_int_equal(thread.stored, 0);
    }
}

TEST(a_sudden_overload_leaves_the_ring_room_and_the_engine_most_of_the_time)
{
    for (int sees_reads = 0; sees_reads < 2; sees_reads++) {
        Thread thread = start(sees_reads);

        run(&thread, 0.001, SW_SECOND);
        run(&thread, 3, SW_SECOND);
        assert_true(thread.most_fill < RING);
        thread.most_fill = thread.in_engine = 0;
        run(&thread, 3, SW_SECOND);
        assert_true(thread.most_fill < RING / 3.0);
        /* Fetching and storing take 36%. */
        assert_true(thread.in_engine > 0.58 * SW_SECOND);
    }
}

TEST(a_backlog_drains_once_the_load_falls)
{
    for (int sees_reads = 0; sees_reads < 2; sees_reads++) {
        Thread thread = start(sees_reads);

        run(&thread, 3, SW_SECOND / 10);
        assert_true(thread.backlog > 20000);
        run(&thread, 0.3, SW_SECOND / 2);
        assert_true(thread.backlog < 100);
    }
}

TEST(a_flood_that_outruns_the_gate_does_not_starve_the_engine)
{
    for (int sees_reads = 0; sees_reads < 2; sees_reads++) {
        Thread thread = start(sees_reads);

        run(&thread, 20, SW_SECOND);
        assert_true(thread.period.behind);
        assert_in_range(thread.in_engine, 150 * SW_MS, 250 * SW_MS);
    }
}

TEST(a_stall_is_no_flood)
{
    SwBusyPeriod period;

    sw_busy_period_init(&period, RING, 0);
    for (SwTime now = SW_SECOND; now < 2 * SW_SECOND; now += SW_SECOND / RING)
        assert_int_equal(sw_busy_period_arrival(&period, now), 0);
    assert_true(period.behind);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(nothing_is_stored_at_a_light_load),
        cmocka_unit_test(a_sudden_overload_leaves_the_ring_room_and_the_engine_most_of_the_time),
        cmocka_unit_test(a_backlog_drains_once_the_load_falls),
        cmocka_unit_test(a_flood_that_outruns_the_gate_does_not_starve_the_engine),
        cmocka_unit_test(a_stall_is_no_flood),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
