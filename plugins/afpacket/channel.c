/* SPDX-License-Identifier: GPL-2.0-only */
#include "afpacket/channel.h"

#include "core/base/pool.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

/* Packets get half. The rest holds some 16,000 notices for a consumer that has stalled. */
#define RING_SIZE    (2 * SW_MB)
#define PACKET_SHARE (RING_SIZE / 2)
/* More in flight would only move the queue to where the gate can neither see nor reorder it. */
#define MAX_IN_FLIGHT    2048
#define MAX_IN_FLIGHT_NS 50000000
#define MIN_IN_FLIGHT    32

bool sw_wakeup_init(SwWakeup *wakeup)
{
    *wakeup = (SwWakeup){ .fd = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC) };
    return wakeup->fd >= 0;
}

void sw_wakeup_free(SwWakeup *wakeup)
{
    close(wakeup->fd);
}

void sw_wakeup_ring(SwWakeup *wakeup)
{
    eventfd_write(wakeup->fd, 1);
}

bool sw_channel_init(SwChannel *channel, SwWakeup *wakeup)
{
    *channel = (SwChannel){ .ring = sw_map(RING_SIZE, true), .wakeup = wakeup };
    return channel->ring != NULL;
}

void sw_channel_free(SwChannel *channel)
{
    sw_unmap(channel->ring, RING_SIZE);
}

static SwMessage *message_at(const SwChannel *channel, uint64_t position)
{
    return (SwMessage *)(channel->ring + position % RING_SIZE);
}

/* The consumer's line is read only when the old figures say no, and after each batch. */
static void look(SwChannel *channel)
{
    const uint32_t cost_ns = atomic_load_explicit(&channel->cost_ns, memory_order_relaxed);

    channel->known_read = atomic_load_explicit(&channel->read, memory_order_acquire);
    channel->known_finished = atomic_load_explicit(&channel->finished, memory_order_relaxed);
    channel->allowance = SW_CLAMP(MAX_IN_FLIGHT_NS / (cost_ns + 1), MIN_IN_FLIGHT, MAX_IN_FLIGHT);
}

static bool had_room(const SwChannel *channel)
{
    return channel->sent - channel->known_finished < channel->allowance &&
           channel->written - channel->known_read < PACKET_SHARE;
}

bool sw_channel_has_room(SwChannel *channel)
{
    if (!had_room(channel))
        look(channel);
    return had_room(channel);
}

void *sw_channel_append(SwChannel *channel, SwMessageKind kind, size_t size, SwTime now)
{
    const uint64_t whole = (size + 2 * sizeof(SwMessage) - 1) & -sizeof(SwMessage);
    const uint64_t to_end = RING_SIZE - channel->written % RING_SIZE;
    const uint64_t padding = whole > to_end ? to_end : 0;
    const uint64_t end = channel->written + padding + whole;

    if (end - channel->known_read > RING_SIZE)
        look(channel);
    if (end - channel->known_read > RING_SIZE)
        return NULL;
    if (padding > 0)
        *message_at(channel, channel->written) =
            (SwMessage){ (uint32_t)padding, SW_MESSAGE_PADDING, now };

    SwMessage *message = message_at(channel, end - whole);
    *message = (SwMessage){ (uint32_t)whole, kind, now };
    channel->written = end;
    channel->sent++;
    return message + 1;
}

/* Each side writes its own flag and then reads the other's, so one of them sees both. */
static void ring_bell(SwWakeup *wakeup)
{
    if (atomic_load(&wakeup->asleep) && atomic_exchange(&wakeup->asleep, false))
        sw_wakeup_ring(wakeup);
}

void sw_channel_publish(SwChannel *channel)
{
    if (channel->written != atomic_load_explicit(&channel->published, memory_order_relaxed)) {
        atomic_store(&channel->published, channel->written);
        ring_bell(channel->wakeup);
    }
    look(channel);
}

void sw_channel_close(SwChannel *channel)
{
    sw_channel_publish(channel);
    atomic_store(&channel->closed, true);
    ring_bell(channel->wakeup);
}

SwTime sw_channel_work(const SwChannel *channel)
{
    const uint64_t in_flight = channel->sent - channel->known_finished;

    return (SwTime)(in_flight * atomic_load_explicit(&channel->cost_ns, memory_order_relaxed) /
                    1000);
}

const SwMessage *sw_channel_next(SwChannel *channel)
{
    const uint64_t read = atomic_load_explicit(&channel->read, memory_order_relaxed);

    if (read == channel->known_published)
        channel->known_published = atomic_load(&channel->published);
    if (read == channel->known_published)
        return NULL;

    const SwMessage *message = message_at(channel, read);
    if (message->kind != SW_MESSAGE_PADDING)
        return message;
    atomic_store_explicit(&channel->read, read + message->size, memory_order_release);
    return message_at(channel, 0);
}

/* There is one writer, so no locked instruction is needed. */
static void advance(_Atomic uint64_t *position, uint64_t by)
{
    atomic_store_explicit(position, atomic_load_explicit(position, memory_order_relaxed) + by,
                          memory_order_release);
}

void sw_channel_finish(SwChannel *channel, const SwMessage *message, uint32_t cost_ns)
{
    atomic_store_explicit(&channel->cost_ns, SW_MIN(cost_ns, INT32_MAX), memory_order_relaxed);
    advance(&channel->finished, 1);
    advance(&channel->read, message->size);
}

bool sw_channel_has_ended(SwChannel *channel)
{
    return atomic_load(&channel->closed) && !sw_channel_next(channel);
}

void sw_channels_wait(SwChannel *const *channels, unsigned count, SwTime timeout)
{
    SwWakeup *wakeup = channels[0]->wakeup;
    struct pollfd ringing = { .fd = wakeup->fd, .events = POLLIN };
    bool idle = true;
    eventfd_t rings;

    atomic_store(&wakeup->asleep, true);
    for (unsigned i = 0; i < count; i++)
        idle &= !sw_channel_next(channels[i]);
    if (idle && poll(&ringing, 1, (int)(timeout / SW_MS)) > 0)
        eventfd_read(wakeup->fd, &rings);
    atomic_store(&wakeup->asleep, false);
    advance(&wakeup->count, idle);
}
