/* SPDX-License-Identifier: GPL-2.0-only */
/* Locality buffering regroups packets, and loses, alters and misorders none. */
#include "afpacket/locality.h"
#include "packets.h"
#include "unit.h"

#define FLOWS    40
#define SERVICES 4

typedef struct {
    uint64_t latest[FLOWS];
    uint64_t count;
    uint32_t service;
    unsigned changes; /* of service */
} Output;

static void receive(void *context, const SwFrame *frame, const SwLabel *label)
{
    Output *output = context;
    const uint32_t flow = frame->origin.tenant;
    SwHeaders headers;

    assert_int_equal(sw_parse(frame, &(SwParseOptions){ 0 }, &headers), label->parsed);
    assert_ptr_equal(headers.ip, label->headers.ip);
    assert_int_equal(headers.seq, label->headers.seq);
    assert_true(frame->origin.number > output->latest[flow]);
    output->latest[flow] = frame->origin.number;
    output->count++;
    output->changes += flow % SERVICES != output->service;
    output->service = flow % SERVICES;
}

static void add(SwLocality *locality, Connection *connection, uint64_t number, uint32_t payload)
{
    SwFrame frame = packet(connection, (int)(number % 2), ACK, payload);
    SwLabel label;

    frame.origin.number = number;
    static SwFtp ftp;
    sw_label(&(SwLabeller){ .options = &sw_parse_defaults, .ftp = &ftp }, &frame, &label);
    sw_locality_add(locality, &frame, &label, (SwTime)number);
}

TEST(services_are_grouped_and_flows_keep_their_order)
{
    Output output = { 0 };
    SwLocality *locality = sw_locality_create(SW_MS, receive, &output);
    Connection connections[FLOWS];
    uint64_t seed = 1;

    for (uint16_t id = 0; id < FLOWS; id++)
        connections[id] = (Connection){ .id = id, .port = 80 + id % SERVICES };
    for (uint64_t number = 1; number <= 10000; number++)
        add(locality, &connections[draw(&seed, FLOWS)], number, draw(&seed, 1400));
    sw_locality_flush(locality);
    assert_int_equal(output.count, 10000);
    assert_in_range(output.changes, SERVICES, 10 * SERVICES);
    sw_locality_destroy(locality);
}

TEST(the_oldest_packet_sets_the_deadline_and_a_flowless_frame_overtakes_nothing)
{
    Output output = { 0 };
    SwLocality *locality = sw_locality_create(SW_MS, receive, &output);
    Connection connection = { .port = 80 };

    assert_int_equal(sw_locality_due(locality), SW_NEVER);
    add(locality, &connection, 5, 100);
    add(locality, &connection, 9, 100);
    assert_int_equal(sw_locality_due(locality), 5 + SW_MS);
    assert_int_equal(output.count, 0);
    connection.malformed = true;
    add(locality, &connection, 10, 100);
    assert_int_equal(output.count, 3);
    assert_int_equal(sw_locality_due(locality), SW_NEVER);
    sw_locality_destroy(locality);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(services_are_grouped_and_flows_keep_their_order),
        cmocka_unit_test(
            the_oldest_packet_sets_the_deadline_and_a_flowless_frame_overtakes_nothing),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
