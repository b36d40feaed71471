/* SPDX-License-Identifier: GPL-2.0-only */
/* Which worker has a flow, which gets a new one, and how many are parked. */
#include "core/flow/affinity.h"
#include "core/policy/balance.h"
#include "unit.h"

#include <pthread.h>

#define START   (INT64_C(1700000000) * SW_SECOND)
#define WORKERS 4
#define TICK    (20 * SW_MS)

static SwAffinity table_of(uint32_t entries)
{
    SwAffinity affinity;

    assert_true(sw_affinity_init(&affinity, entries * sizeof(uint64_t), WORKERS, 2,
                                 (SwIdleTimeouts){ 600 * SW_SECOND, 300 * SW_SECOND }));
    return affinity;
}

static void finish_until(SwAffinity *affinity, SwTime watermark)
{
    for (unsigned i = 0; i < 2 * WORKERS; i++)
        sw_affinity_note_watermark(affinity, i / 2, i % 2, watermark);
}

static unsigned worker_of(SwAffinity *affinity, SwAffinityKey key, unsigned wanted)
{
    unsigned found;

    if (sw_affinity_find(affinity, &key, &found))
        return found;
    sw_affinity_assign(affinity, &key, &wanted);
    return wanted;
}

/* Far more flows than entries, with silences on both sides of their timeouts. */
TEST(a_flow_changes_worker_only_after_its_timeout)
{
    SwAffinity affinity = table_of(256);
    struct {
        SwTime seen;
        unsigned worker;
    } flows[1000] = { 0 };
    uint64_t seed = 1;
    unsigned kept = 0;
    unsigned changed = 0;

    for (SwTime now = START; now < START + 100000 * SW_SECOND; now += SW_SECOND) {
        const uint32_t id = draw(&seed, SW_COUNT(flows));
        const SwAffinityKey key = { sw_rehash(id, 0), now, draw(&seed, 2), .tcp = id % 2 };

        finish_until(&affinity, now);

        const unsigned worker = worker_of(&affinity, key, draw(&seed, WORKERS));
        if (now - flows[id].seen <= (key.tcp ? 601 : 301) * SW_SECOND) {
            assert_int_equal(worker, flows[id].worker);
            kept++;
        }
        changed += flows[id].seen != 0 && worker != flows[id].worker;
        flows[id].seen = now;
        flows[id].worker = worker;
    }
    assert_true(kept > 10000 && changed > 10000);
    sw_affinity_free(&affinity);
}

TEST(a_flow_keeps_its_worker_while_any_thread_has_packets_waiting_for_that)
{
    SwAffinity affinity = table_of(1);
    SwAffinityKey key = { 1, START, .tcp = true };

    assert_int_equal(worker_of(&affinity, key, 2), 2);
    finish_until(&affinity, key.timestamp += 1000 * SW_SECOND);
    sw_affinity_note_watermark(&affinity, 2, 1, START);
    assert_int_equal(worker_of(&affinity, key, 3), 2);

    finish_until(&affinity, key.timestamp += 1000 * SW_SECOND);
    sw_affinity_note_watermark(&affinity, 1, 1, START);
    assert_int_equal(worker_of(&affinity, key, 3), 3);
    sw_affinity_free(&affinity);
}

TEST(a_clock_that_is_set_back_frees_no_entry)
{
    SwAffinity affinity = table_of(1);

    finish_until(&affinity, START + 86400 * SW_SECOND);
    assert_int_equal(worker_of(&affinity, (SwAffinityKey){ 1, .timestamp = START }, 2), 2);
    assert_int_equal(
        worker_of(&affinity, (SwAffinityKey){ 1, .timestamp = START + 20 * SW_SECOND }, 3), 2);
    sw_affinity_free(&affinity);
}

TEST(only_a_flow_that_has_its_entry_to_itself_moves)
{
    const SwAffinityKey first = { 0x100, .timestamp = START };
    const SwAffinityKey seconds[] = {
        first,
        { 0x200, .timestamp = START },
        { 0x100, START, .thread = 1 },
        { 0x100, START, .pins = true },
    };

    for (size_t i = 0; i < SW_COUNT(seconds); i++) {
        SwAffinity affinity = table_of(1);

        assert_int_equal(worker_of(&affinity, first, 1), 1);
        assert_int_equal(worker_of(&affinity, seconds[i], 2), 1);
        assert_int_equal(sw_affinity_move(&affinity, first.hash, 0, 3), i == 0);
        assert_int_equal(worker_of(&affinity, first, 2), i == 0 ? 3 : 1);
        sw_affinity_free(&affinity);
    }
}

#define RACES 20000

typedef struct {
    SwAffinity *affinity;
    pthread_barrier_t *start;
    unsigned thread;
    unsigned workers[RACES];
} Racer;

static void *race(void *argument)
{
    Racer *racer = argument;

    for (unsigned id = 0; id < RACES; id++) {
        const SwAffinityKey key = { sw_rehash(id, 0), START, .thread = racer->thread };

        if (id % 100 == 0)
            pthread_barrier_wait(racer->start);
        racer->workers[id] = worker_of(racer->affinity, key, racer->thread);
        if (sw_affinity_move(racer->affinity, key.hash, key.thread, 2 + racer->thread))
            racer->workers[id] = 2 + racer->thread;
    }
    return NULL;
}

TEST(two_threads_that_meet_a_flow_at_once_agree_on_its_worker)
{
    static Racer racers[2];
    SwAffinity affinity = table_of(1 << 16);
    pthread_barrier_t start;
    pthread_t threads[2];

    pthread_barrier_init(&start, NULL, 2);
    for (unsigned i = 0; i < 2; i++) {
        racers[i] = (Racer){ &affinity, &start, .thread = i };
        assert_int_equal(pthread_create(&threads[i], NULL, race, &racers[i]), 0);
    }
    for (unsigned i = 0; i < 2; i++)
        pthread_join(threads[i], NULL);
    assert_memory_equal(racers[0].workers, racers[1].workers, sizeof(racers[0].workers));
    pthread_barrier_destroy(&start);
    sw_affinity_free(&affinity);
}

typedef struct {
    SwConfig config;
    SwBalance balance;
    SwTime now;
    uint64_t seed;
    unsigned flows[WORKERS]; /* in the latest run */
    unsigned steered;
    SwTime queued[WORKERS]; /* work */
    SwTime longest_delay;
    bool stalled[WORKERS];
} Sensor;

static void start(Sensor *sensor, double skew, bool park)
{
    SwBalance balance;

    *sensor = (Sensor){ .config = sw_config_defaults() };
    sensor->config.capture.skew = skew;
    sensor->config.capture.park = park;
    assert_true(sw_balance_init(&balance, &sensor->config, WORKERS, 0));
    sensor->balance = balance;
}

/* Each tick brings a hundred flows, which need so many cores together. */
static void run(Sensor *sensor, double cores, SwTime span)
{
    SwBalance *balance = &sensor->balance;

    memset(sensor->flows, 0, sizeof(sensor->flows));
    for (const SwTime end = sensor->now + span; sensor->now < end;) {
        for (unsigned i = 0; i < 100; i++) {
            const uint64_t hash = sensor->seed = sw_rehash(sensor->seed, 0);
            const unsigned worker = sw_balance_choose(balance, hash);

            assert_in_range(worker, 0, balance->active - 1);
            sensor->queued[worker] += (SwTime)(cores * TICK / 100);
            sensor->flows[worker]++;
            sensor->steered += worker != sw_balance_home(balance, hash);
        }
        for (unsigned i = 0; i < WORKERS; i++) {
            const SwTime done = sensor->stalled[i] ? 0 : SW_MIN(sensor->queued[i], TICK);

            sensor->queued[i] -= done;
            balance->list[i].cpu_time += done;
            balance->list[i].delay =
                sensor->stalled[i] ? balance->list[i].delay + TICK : sensor->queued[i];
            sensor->longest_delay = SW_MAX(sensor->longest_delay, balance->list[i].delay);
        }
        sw_balance_update(balance, sensor->now += TICK);
    }
}

TEST(a_skewed_load_is_spread_evenly)
{
    Sensor sensor;

    start(&sensor, 0.7, false);
    run(&sensor, 0, 10 * SW_SECOND);
    assert_int_equal(sensor.steered, 0);
    assert_in_range(sensor.flows[0], 34000, 36000);

    run(&sensor, 1.2, 10 * SW_SECOND);
    for (unsigned i = 0; i < WORKERS; i++)
        assert_in_range(sensor.flows[i], 12500 * 0.95, 12500 * 1.05);
    sw_balance_free(&sensor.balance);
}

TEST(a_worker_that_is_behind_gets_no_new_flows)
{
    Sensor sensor;

    start(&sensor, 0, false);
    run(&sensor, 1, SW_SECOND);
    sensor.stalled[2] = true;
    run(&sensor, 1, 100 * SW_MS);
    run(&sensor, 1, SW_SECOND);
    assert_int_equal(sensor.flows[2], 0);
    sw_balance_free(&sensor.balance);
}

TEST(workers_wake_at_once_and_park_slowly)
{
    Sensor sensor;

    start(&sensor, 0, true);
    for (unsigned i = 0; i < WORKERS; i++)
        sensor.balance.list[i].cpu_time = SW_SECOND; /* for its start */
    run(&sensor, 0.65, 5 * SW_SECOND);
    assert_int_equal(sensor.balance.active, 1);
    run(&sensor, 0.9, 60 * SW_MS);
    assert_int_equal(sensor.balance.active, 2);
    run(&sensor, 0.65, 30 * SW_SECOND);
    assert_int_equal(sensor.balance.active, 2);

    run(&sensor, 2.6, SW_SECOND);
    assert_int_equal(sensor.balance.active, WORKERS);
    assert_true(sensor.longest_delay < sensor.config.target_delay / 2);
    run(&sensor, 0.3, 9 * SW_SECOND);
    assert_int_equal(sensor.balance.active, WORKERS);
    run(&sensor, 0.3, 12 * SW_SECOND);
    assert_int_equal(sensor.balance.active, 1);
    sw_balance_free(&sensor.balance);
}

TEST(delay_wakes_a_worker_at_any_use)
{
    Sensor sensor;

    start(&sensor, 0, true);
    sensor.stalled[0] = true;
    run(&sensor, 0.1, 3 * TICK);
    assert_int_equal(sensor.balance.active, 2);
    sw_balance_free(&sensor.balance);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_flow_changes_worker_only_after_its_timeout),
        cmocka_unit_test(a_flow_keeps_its_worker_while_any_thread_has_packets_waiting_for_that),
        cmocka_unit_test(a_clock_that_is_set_back_frees_no_entry),
        cmocka_unit_test(only_a_flow_that_has_its_entry_to_itself_moves),
        cmocka_unit_test(two_threads_that_meet_a_flow_at_once_agree_on_its_worker),
        cmocka_unit_test(a_skewed_load_is_spread_evenly),
        cmocka_unit_test(a_worker_that_is_behind_gets_no_new_flows),
        cmocka_unit_test(workers_wake_at_once_and_park_slowly),
        cmocka_unit_test(delay_wakes_a_worker_at_any_use),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
