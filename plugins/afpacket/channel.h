/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Carries packets and notices from a gate's thread to an engine's, in order.
 *
 * It is a ring of bytes with one producer and one consumer. The producer never waits. Messages
 * are copies, so a stalled consumer holds nothing of the capture ring or the spool.
 */
#ifndef SW_CHANNEL_H
#define SW_CHANNEL_H

#include "core/gate/engine.h"
#include "core/runtime/news.h"

#include <string.h>

typedef enum {
    SW_MESSAGE_PACKET,     /* SwPacketMessage, then the frame as it was on the wire */
    SW_MESSAGE_NOTICE,     /* SwNotice, without its loss if it has none */
    SW_MESSAGE_FLOW_EVENT, /* SwFlowEvent */
    SW_MESSAGE_GAPS,       /* SwGapBatch, as far as it is filled */
    SW_MESSAGE_NEWS,       /* SwNews */
    SW_MESSAGE_PADDING,    /* never seen by the consumer */
} SwMessageKind;

typedef struct {
    uint32_t size; /* with this header */
    uint32_t kind;
    SwTime sent; /* on the steady clock */
} SwMessage;

typedef struct {
    SwOrigin origin;
    SwAdvice advice;
    uint32_t length;
} SwPacketMessage;

/* Wakes one consumer, which may read several channels. */
typedef struct {
    int fd;
    atomic_bool asleep;
    _Atomic uint64_t count; /* of the consumer's sleeps that have ended */
} SwWakeup;

typedef struct {
    uint8_t *ring;
    SwWakeup *wakeup;

    /* The producer's. Positions only grow. */
    _Alignas(64) uint64_t written;
    uint64_t sent;       /* messages */
    uint64_t known_read; /* the consumer's figures, as of the latest look */
    uint64_t known_finished;
    uint64_t allowance;                      /* messages that may be in flight */
    _Alignas(64) _Atomic uint64_t published; /* released after the messages, acquired before them */
    atomic_bool closed;

    /* The consumer's. */
    _Alignas(64) uint64_t known_published;
    _Atomic uint64_t read; /* released once a message is no longer needed */
    _Atomic uint64_t finished;
    _Atomic uint32_t cost_ns; /* of a recent message, on average */
} SwChannel;

bool sw_wakeup_init(SwWakeup *wakeup);
void sw_wakeup_free(SwWakeup *wakeup);

/* Ends the consumer's sleep, or else its next one. Any thread may call it. */
void sw_wakeup_ring(SwWakeup *wakeup);

bool sw_channel_init(SwChannel *channel, SwWakeup *wakeup);
void sw_channel_free(SwChannel *channel);

/* For the producer. */

/* Whether to send another packet. Other messages have a reserve beyond that. */
bool sw_channel_has_room(SwChannel *channel);

/* Space for a message's body, to fill before the next sw_channel_publish(); NULL if full. */
void *sw_channel_append(SwChannel *channel, SwMessageKind kind, size_t size, SwTime now);

void sw_channel_publish(SwChannel *channel);
void sw_channel_close(SwChannel *channel);

/* How long the consumer needs for what it has been sent. */
SwTime sw_channel_work(const SwChannel *channel);

/* For the consumer. */

/* NULL if there is none now. It stays valid until sw_channel_finish(). */
const SwMessage *sw_channel_next(SwChannel *channel);
void sw_channel_finish(SwChannel *channel, const SwMessage *message, uint32_t cost_ns);

/* True once the channel is closed and empty. */
bool sw_channel_has_ended(SwChannel *channel);

/* Sleeps until one of the channels, which must share a wakeup, has a message. */
void sw_channels_wait(SwChannel *const *channels, unsigned count, SwTime timeout);

static inline const void *sw_message_body(const SwMessage *message)
{
    return message + 1;
}

#define SW_SHORT_NOTICE offsetof(SwNotice, loss)

static inline SwNotice sw_message_notice(const SwMessage *message)
{
    SwNotice notice = { 0 };

    memcpy(&notice, sw_message_body(message),
           message->size - sizeof(*message) < sizeof(notice) ? SW_SHORT_NOTICE : sizeof(notice));
    return notice;
}

static inline SwFrame sw_message_frame(const SwPacketMessage *packet)
{
    return (SwFrame){ .data = (const uint8_t *)(packet + 1),
                      .length = packet->length,
                      .origin = packet->origin };
}

#endif
