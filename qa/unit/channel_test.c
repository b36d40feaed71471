/* SPDX-License-Identifier: GPL-2.0-only */
/* The queue from a capture thread to a worker, under the thread sanitizer. */
#include "afpacket/channel.h"
#include "unit.h"

#include <sched.h>

#define MESSAGES 20000

static size_t next_size(uint64_t *seed)
{
    return draw(seed, 50) == 0 ? 65536 : 1 + draw(seed, 1600);
}

static void *produce(void *argument)
{
    SwChannel *channel = argument;
    uint64_t seed = 1;

    for (SwTime number = 0; number < MESSAGES; number++) {
        const size_t size = next_size(&seed);

        while (!sw_channel_has_room(channel)) {
            sw_channel_publish(channel);
            sched_yield();
        }
        memset(sw_channel_append(channel, SW_MESSAGE_PACKET, size, number), (uint8_t)number, size);
        if (number % 7 == 0)
            sw_channel_publish(channel);
    }
    sw_channel_close(channel);
    return NULL;
}

TEST(messages_of_any_size_cross_whole_and_in_order)
{
    SwWakeup wakeup;
    SwChannel storage;
    SwChannel *channel = &storage;
    pthread_t producer;
    uint64_t seed = 1;
    SwTime number = 0;

    assert_true(sw_wakeup_init(&wakeup) && sw_channel_init(channel, &wakeup));
    assert_int_equal(pthread_create(&producer, NULL, produce, channel), 0);
    while (!sw_channel_has_ended(channel)) {
        const SwMessage *message = sw_channel_next(channel);

        if (!message) {
            sw_channels_wait(&channel, 1, 100 * SW_MS);
            continue;
        }
        const uint8_t *body = sw_message_body(message);
        assert_int_equal(message->sent, number);
        assert_int_equal(body[0], (uint8_t)number);
        assert_int_equal(body[next_size(&seed) - 1], (uint8_t)number++);
        sw_channel_finish(channel, message, 1000);
    }
    assert_int_equal(number, MESSAGES);
    pthread_join(producer, NULL);
    sw_channel_free(channel);
    sw_wakeup_free(&wakeup);
}

TEST(a_stalled_consumer_stops_packets_long_before_notices)
{
    SwWakeup wakeup;
    SwChannel channel;
    unsigned notices = 0;

    assert_true(sw_wakeup_init(&wakeup) && sw_channel_init(&channel, &wakeup));
    while (sw_channel_has_room(&channel))
        assert_non_null(sw_channel_append(&channel, SW_MESSAGE_PACKET, 9000, 0));
    while (sw_channel_append(&channel, SW_MESSAGE_NOTICE, SW_SHORT_NOTICE, 0))
        notices++;
    assert_in_range(notices, 15000, 100000);
    sw_channel_free(&channel);
    sw_wakeup_free(&wakeup);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(messages_of_any_size_cross_whole_and_in_order),
        cmocka_unit_test(a_stalled_consumer_stops_packets_long_before_notices),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
