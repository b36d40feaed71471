/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Real gates and channels on a simulated clock, in front of two simulated workers.
 *
 * Whatever the test, each connection must reach one worker, in order and unchanged, the counts must
 * balance at every reading, and no watermark may pass a packet that has yet to be inspected.
 */
#include "afpacket/balancer.h"
#include "core/gate/state.h"
#include "packets.h"
#include "unit.h"

#include <isa-l/crc.h>
#include <stdlib.h>

#define WORKERS     2
#define MAX_PACKETS 20000
#define MAX_IDS     2000
#define NOWHERE     WORKERS
#define BULK        1

typedef struct {
    SwConfig config;
    SwRuntime runtime;
    SwAffinity affinity;
    SwWakeup wakeups[WORKERS];
    SwWorkerLink links[WORKERS];
    SwBalancer balancer;
    SwLabeller labeller;
    SwTime now;
    bool stalled[WORKERS];
    bool reads_seldom; /* a moved flow may be in its channel by the next reading */
    uint64_t sent;
    uint64_t oldest; /* the first packet that has not been inspected */
    struct {
        SwTime timestamp;
        uint32_t checksum;
        bool inspected;
    } packets[MAX_PACKETS];
    struct {
        unsigned worker;
        unsigned packets;
        uint64_t number;
        uint32_t first_wait_ms;
    } seen[MAX_IDS];
} Sensor;

static void ignore(bool trouble, const char *message)
{
    (void)trouble;
    (void)message;
}

/* Every flow hashes to the first worker. */
static Sensor *start(uint64_t flow_memory)
{
    Sensor *sensor = aligned_alloc(_Alignof(Sensor), sizeof(Sensor));
    SwError error;

    if (!sensor)
        abort();
    memset(sensor, 0, sizeof(*sensor));
    sensor->config = sw_config_defaults();
    sensor->config.capture.skew = 1;
    sensor->config.flow_memory = flow_memory;
    sensor->config.spool_memory = 32 * SW_MB;
    sensor->now = 1000 * SW_SECOND;
    assert_true(sw_runtime_init(&sensor->runtime, &sensor->config, ignore, &error));
    sensor->runtime.shared.key = (SwHashKey){ { 1 } };
    assert_true(
        sw_labeller_init(&sensor->labeller, &sensor->config.parse, &sensor->runtime.shared.key));
    assert_true(
        sw_affinity_init(&sensor->affinity, 8 * SW_MB, WORKERS, 1, sensor->config.longest_idle));
    for (unsigned i = 0; i < WORKERS; i++) {
        SwWorkerLink *link = &sensor->links[i];

        link->runtime = &sensor->runtime;
        link->worker = i;
        link->attended = link->was_attended = true;
        assert_true(sw_wakeup_init(&sensor->wakeups[i]));
        assert_true(sw_link_init(link, WORKERS, (SwGateSetup){ .interface = "test0", .engines = 1 },
                                 &sensor->wakeups[i], sensor->now, &error));
    }
    sensor->balancer = (SwBalancer){ .links = sensor->links, .affinity = &sensor->affinity };
    assert_true(sw_balancer_init(&sensor->balancer, &sensor->config, WORKERS, sensor->now));
    for (unsigned id = 0; id < MAX_IDS; id++)
        sensor->seen[id].worker = NOWHERE;
    return sensor;
}

static void inspect(Sensor *sensor, unsigned worker, const SwPacketMessage *message)
{
    const SwFrame frame = sw_message_frame(message);
    const uint64_t number = frame.origin.number;
    const uint32_t id = frame.origin.tenant;

    assert_int_equal(crc32_gzip_refl(0, frame.data, frame.length),
                     sensor->packets[number].checksum);
    assert_int_equal(frame.origin.timestamp, sensor->packets[number].timestamp);
    assert_false(sensor->packets[number].inspected);
    sensor->packets[number].inspected = true;
    if (sensor->seen[id].packets++ == 0) {
        sensor->seen[id].first_wait_ms = message->advice.waited_ms;
    } else {
        assert_int_equal(worker, sensor->seen[id].worker);
        assert_true(number > sensor->seen[id].number);
    }
    sensor->seen[id].worker = worker;
    sensor->seen[id].number = number;
}

static SwCounts counts_of(Sensor *sensor)
{
    const SwStats stats = sw_balancer_stats(&sensor->balancer, false);
    const SwCounts n = stats.counts;

    assert_int_equal(n.seen.packets, sensor->sent);
    assert_int_equal(n.seen.packets, n.inspected.packets + n.backlog.packets);
    assert_int_equal(n.seen.bytes, n.inspected.bytes + n.backlog.bytes);
    while (sensor->packets[sensor->oldest].inspected)
        sensor->oldest++;
    if (sensor->oldest < sensor->sent)
        assert_true(stats.gauges.watermark <= sensor->packets[sensor->oldest].timestamp);
    return n;
}

static void step(Sensor *sensor)
{
    sw_balancer_tick(&sensor->balancer, sensor->now);
    for (unsigned i = 0; i < WORKERS; i++) {
        SwWorkerLink *link = &sensor->links[i];

        sw_gate_note_silence(link->gate, sensor->now);
        sw_gate_tick(link->gate, sensor->now);
        sw_link_serve(link, sensor->now);
        for (const SwMessage *message;
             !sensor->stalled[i] && (message = sw_channel_next(&link->channel));) {
            if (message->kind == SW_MESSAGE_PACKET)
                inspect(sensor, i, sw_message_body(message));
            /* So slow that a channel holds 32 messages. */
            sw_channel_finish(&link->channel, message, 10000000);
        }
    }
    counts_of(sensor);
    sw_balancer_move(&sensor->balancer, sensor->now);
    if (!sensor->reads_seldom)
        counts_of(sensor);
}

static void run(Sensor *sensor, unsigned milliseconds)
{
    for (; milliseconds >= 10; milliseconds -= 10) {
        sensor->now += 10 * SW_MS;
        step(sensor);
    }
}

static void admit(Sensor *sensor, SwFrame frame)
{
    SwLabel label;

    assert_true(sensor->sent < MAX_PACKETS - 1);
    frame.origin.number = sensor->sent++;
    sensor->packets[frame.origin.number].timestamp = frame.origin.timestamp = sensor->now;
    sensor->packets[frame.origin.number].checksum = crc32_gzip_refl(0, frame.data, frame.length);
    sw_label(&sensor->labeller, &frame, &label);

    const SwRoute route = sw_balancer_route(&sensor->balancer, &label, sensor->now);
    sw_gate_locate(route.link->gate, &label);
    sw_balancer_admit(route, NULL, &frame, &label, sensor->now);
}

static void send_data(Sensor *sensor, Connection *connection, unsigned packets)
{
    while (packets-- > 0)
        admit(sensor, packet(connection, SERVER, ACK, 700));
}

static Connection open_to(Sensor *sensor, unsigned id, uint16_t port)
{
    Connection connection = { (uint16_t)id, port, { (uint32_t)sensor->sent * 100000, id }, false };

    admit(sensor, packet(&connection, CLIENT, SYN, 0));
    admit(sensor, packet(&connection, SERVER, SYN | ACK, 0));
    admit(sensor, packet(&connection, CLIENT, ACK, 0));
    return connection;
}

/* What comes next waits in its gate, but is not steered until that has lasted. */
static void stall_first(Sensor *sensor)
{
    Connection bulk = open_to(sensor, BULK, 80);

    run(sensor, 40);
    sensor->stalled[0] = true;
    send_data(sensor, &bulk, 40);
}

static void stop(Sensor *sensor)
{
    memset(sensor->stalled, 0, sizeof(sensor->stalled));
    run(sensor, 4000);
    assert_int_equal(counts_of(sensor).memory_used, 0);
    assert_int_equal(sensor->oldest, sensor->sent);
    for (unsigned i = 0; i < WORKERS; i++) {
        const SwFlowTable *table = &sensor->links[i].gate->table;

        for (uint32_t slot = 0; slot < sw_flow_table_capacity(table); slot++)
            assert_int_equal(sw_flow_at(table, slot)->waiting, 0);
        sw_link_free(&sensor->links[i]);
        sw_wakeup_free(&sensor->wakeups[i]);
    }
    sw_balancer_free(&sensor->balancer);
    sw_affinity_free(&sensor->affinity);
    sw_labeller_free(&sensor->labeller);
    sw_runtime_free(&sensor->runtime);
    free(sensor);
}

TEST(new_flows_avoid_a_stalled_worker_and_open_ones_stay)
{
    Sensor *sensor = start(SW_MB);
    Connection open = open_to(sensor, 2, 80);

    stall_first(sensor);
    run(sensor, 200);
    send_data(sensor, &open, 3);
    open_to(sensor, 3, 80);
    run(sensor, 200);
    assert_int_equal(sensor->seen[3].worker, 1);
    assert_int_equal(sensor->seen[2].packets, 3);
    assert_int_equal(counts_of(sensor).flows_steered, 1);
    assert_int_equal(counts_of(sensor).flows_moved, 0);
    stop(sensor);
}

TEST(waiting_flows_move_whole_and_go_on_where_they_went)
{
    Sensor *sensor = start(SW_MB);
    Connection connections[100];

    stall_first(sensor);
    for (unsigned i = 0; i < SW_COUNT(connections); i++) {
        connections[i] = open_to(sensor, 10 + i, 80);
        send_data(sensor, &connections[i], 2);
    }
    for (unsigned round = 0; round < 5; round++) {
        run(sensor, 30);
        for (unsigned i = 0; i < SW_COUNT(connections); i++)
            send_data(sensor, &connections[i], 1);
    }
    run(sensor, 2000);
    for (unsigned i = 0; i < SW_COUNT(connections); i++) {
        assert_int_equal(sensor->seen[10 + i].worker, 1);
        assert_int_equal(sensor->seen[10 + i].packets, 10);
        assert_true(sensor->seen[10 + i].first_wait_ms >= 50);
    }
    assert_int_equal(counts_of(sensor).flows_moved, SW_COUNT(connections));
    assert_int_equal(counts_of(sensor).flows, SW_COUNT(connections) + 1);
    assert_int_equal(counts_of(sensor).flows_steered, 0);
    stop(sensor);
}

TEST(the_watermark_waits_for_a_moved_flow_at_its_new_worker)
{
    Sensor *sensor = start(SW_MB);

    stall_first(sensor);
    open_to(sensor, 2, 80);
    sensor->stalled[1] = sensor->reads_seldom = true;
    run(sensor, 200);
    assert_int_equal(counts_of(sensor).flows_moved, 1);
    sensor->stalled[0] = false;
    run(sensor, 200);
    assert_int_equal(sensor->sent - sensor->oldest, 3);
    stop(sensor);
}

/* To the gate both are new flows that wait, while the engine still has them. */
TEST(a_flow_whose_entry_was_evicted_neither_moves_nor_is_steered)
{
    Sensor *sensor = start(4 * SW_KB);
    Connection old = open_to(sensor, 2, 80);

    open_to(sensor, 3, 80);
    for (unsigned id = 10; id < 100; id++) {
        Connection brief = open_to(sensor, id, 80);

        admit(sensor, packet(&brief, CLIENT, RST, 0));
        run(sensor, 10);
    }
    sensor->now += 590 * SW_SECOND;
    run(sensor, 100);
    stall_first(sensor);

    const uint64_t before = counts_of(sensor).flows;
    send_data(sensor, &old, 3);
    run(sensor, 200);
    open_to(sensor, 3, 80);
    run(sensor, 200);
    assert_int_equal(counts_of(sensor).flows, before + 2);
    assert_int_equal(counts_of(sensor).flows_moved + counts_of(sensor).flows_steered, 0);
    stop(sensor);
}

/* The server names port 5000, and the client opens it. Both connections have the one id. */
static void transfer(Sensor *sensor, Connection *control, unsigned pause_ms)
{
    static const char answer[] = "229 Entering Extended Passive Mode (|||5000|)\r\n";
    const SwFrame frame = packet(control, SERVER, ACK, sizeof(answer) - 1);

    memcpy((uint8_t *)frame.data + TCP_HEADERS_SIZE, answer, sizeof(answer) - 1);
    admit(sensor, frame);
    run(sensor, pause_ms);

    Connection data = open_to(sensor, control->id, 5000);
    send_data(sensor, &data, 2);
}

TEST(ftp_data_stays_with_its_control_connection)
{
    Sensor *sensor = start(SW_MB);
    Connection at_home = open_to(sensor, 2, 21);

    stall_first(sensor);

    Connection waiting = open_to(sensor, 3, 21);
    Connection moved = open_to(sensor, 4, 21);
    transfer(sensor, &waiting, 0);
    transfer(sensor, &at_home, 200);

    Connection steered = open_to(sensor, 5, 21);
    sensor->stalled[0] = false;
    run(sensor, 200);
    transfer(sensor, &moved, 0);
    transfer(sensor, &steered, 0);
    run(sensor, 200);
    for (unsigned id = 2; id <= 5; id++) {
        assert_int_equal(sensor->seen[id].worker, id >= 4);
        assert_int_equal(sensor->seen[id].packets, 9);
    }
    stop(sensor);
}

static SwFrame frame_of(const uint8_t *data, uint32_t length, uint32_t id)
{
    return (SwFrame){ .data = data,
                      .length = length,
                      .origin = { .tenant = id, .link_type = SW_LINK_ETHERNET } };
}

TEST(fragments_and_icmp_errors_follow_a_steered_flow)
{
    enum { IP = 14, BODY = IP + 20 };
    Sensor *sensor = start(SW_MB);
    uint8_t data[256];

    stall_first(sensor);
    run(sensor, 200);

    Connection connection = open_to(sensor, 2, 80);
    sensor->stalled[0] = false;
    run(sensor, 200);

    const SwFrame segment = packet(&connection, CLIENT, ACK, 44);
    memcpy(data, segment.data, segment.length);
    data[IP + 6] = 0x20; /* more fragments */
    admit(sensor, frame_of(data, segment.length, 2));
    data[IP + 6] = 0;
    data[IP + 7] = 64 / 8;
    admit(sensor, frame_of(data, segment.length, 2));

    memcpy(data, segment.data, BODY);
    memcpy(data + IP + 12, segment.data + IP + 16, 4);
    memcpy(data + IP + 16, segment.data + IP + 12, 4);
    data[IP + 3] = 20 + 8 + 40;
    data[IP + 9] = IPPROTO_ICMP;
    memcpy(data + BODY, (uint8_t[8]){ 3, 1 }, 8); /* host unreachable */
    memcpy(data + BODY + 8, segment.data + IP, 40);
    admit(sensor, frame_of(data, BODY + 8 + 40, 2));
    run(sensor, 100);
    assert_int_equal(sensor->seen[2].worker, 1);
    assert_int_equal(sensor->seen[2].packets, 6);
    stop(sensor);
}

TEST(a_flow_that_only_the_kernel_filter_sees_keeps_its_worker)
{
    Sensor *sensor = start(SW_MB);
    SwDropEntry *table = calloc(SW_DROP_ENTRIES, sizeof(*table));
    Connection connection = open_to(sensor, 2, 80);
    const SwFrame frame = packet(&connection, SERVER, ACK, 0);
    const SwOffload offload = { .flow.slot = SW_NO_SLOT,
                                .paths = { { .tunnel.slot = SW_NO_SLOT },
                                           { .tunnel.slot = SW_NO_SLOT } } };
    SwAffinityKey key = { .timestamp = sensor->now + 700 * SW_SECOND };
    SwDropLeases leases;
    SwPort port = { 0 };
    SwLabel label;
    unsigned worker = 1;

    run(sensor, 100);
    sw_label(&sensor->labeller, &frame, &label);
    assert_true(sw_leases_init(&leases, table, 1));
    leases.affinity = &sensor->affinity;
    assert_true(
        sw_leases_add(&leases, sensor->links[0].gate, 0, &port, &offload, &label, sensor->now));
    table[leases.leases[0].place].packets[0] = 1;
    table[leases.leases[0].place].latest = (uint64_t)(sensor->now + 500 * SW_SECOND) * 1000;

    /* The sensor's own checks allow no discards. */
    const SwCounts before = sensor->links[0].gate->counts;
    sw_leases_sweep(&leases);
    sensor->links[0].gate->counts = before;

    key.hash = label.hash;
    sw_affinity_note_watermark(&sensor->affinity, 0, 0, key.timestamp);
    assert_false(sw_affinity_assign(&sensor->affinity, &key, &worker));
    assert_int_equal(worker, 0);
    sw_leases_free(&leases);
    free(table);
    stop(sensor);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(new_flows_avoid_a_stalled_worker_and_open_ones_stay),
        cmocka_unit_test(waiting_flows_move_whole_and_go_on_where_they_went),
        cmocka_unit_test(the_watermark_waits_for_a_moved_flow_at_its_new_worker),
        cmocka_unit_test(a_flow_whose_entry_was_evicted_neither_moves_nor_is_steered),
        cmocka_unit_test(ftp_data_stays_with_its_control_connection),
        cmocka_unit_test(fragments_and_icmp_errors_follow_a_steered_flow),
        cmocka_unit_test(a_flow_that_only_the_kernel_filter_sees_keeps_its_worker),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
