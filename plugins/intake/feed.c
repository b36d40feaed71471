/* SPDX-License-Identifier: GPL-2.0-only */
#include "intake/feed.h"

#include <string.h>

#define SERVE_BATCH 256
#define MIN_NAP     (SW_MS / 4)
#define MAX_NAP     (10 * SW_MS)

bool sw_feed_has_room(SwFeed *feed)
{
    return feed->was_attended && sw_channel_has_room(&feed->channel);
}

static bool has_room(void *context)
{
    return sw_feed_has_room(context);
}

static bool deliver(void *context, const SwFrame *frame, const SwAdvice *advice)
{
    SwFeed *feed = context;
    const uint32_t length = sw_frame_length(frame);
    SwPacketMessage *packet =
        sw_channel_append(&feed->channel, SW_MESSAGE_PACKET, sizeof(*packet) + length, feed->now);

    if (!packet)
        return false;
    *packet = (SwPacketMessage){ frame->origin, *advice, length };
    sw_frame_copy(frame, (uint8_t *)(packet + 1), length);
    return true;
}

static bool send_copy(SwFeed *feed, SwMessageKind kind, const void *body, size_t size)
{
    void *space = sw_channel_append(&feed->channel, kind, size, feed->now);

    return space && memcpy(space, body, size);
}

static bool notify(void *context, const SwNotice *notice)
{
    return send_copy(context, SW_MESSAGE_NOTICE, notice,
                     notice->loss.any ? sizeof(*notice) : SW_SHORT_NOTICE);
}

static void report(void *context, const SwFlowEvent *event)
{
    send_copy(context, SW_MESSAGE_FLOW_EVENT, event, sizeof(*event));
}

static bool offload(void *context, const SwOffload *request)
{
    SwFeed *feed = context;
    const SwTuple *tuple = &feed->label->headers.tuple;

    return !sw_may_be_tunnel(tuple, feed->parse) &&
           sw_dropper_add(feed->dropper, feed->gate, feed->port, request, tuple,
                          feed->frame->origin.timestamp);
}

bool sw_feed_init(SwFeed *feed, SwGateSetup setup, SwBell *bell, SwTime now, SwError *error)
{
    setup.host =
        (SwHost){ feed, has_room, deliver, notify, report, feed->dropper ? offload : NULL };
    feed->parse = &setup.config->parse;
    if (!sw_channel_init(&feed->channel, bell))
        return sw_fail(error, "out of memory");
    feed->gate = sw_gate_create(&setup, now, error);
    if (feed->gate)
        sw_gate_note_engine(feed->gate, false);
    return feed->gate != NULL;
}

void sw_feed_free(SwFeed *feed)
{
    if (feed->gate)
        sw_gate_destroy(feed->gate);
    sw_channel_free(&feed->channel);
}

void sw_feed_admit(SwFeed *feed, SwPort *port, const SwFrame *frame, const SwLabel *label,
                   SwTime now)
{
    feed->now = now;
    feed->frame = frame;
    feed->label = label;
    feed->port = port;
    if (feed->dropper && (label->headers.tcp_flags & (SW_TCP_SYN | SW_TCP_FIN | SW_TCP_RST)))
        sw_dropper_recall(feed->dropper, &label->headers.tuple);
    sw_gate_admit_located(feed->gate, frame, label, now, false);
}

SwTime sw_feed_serve(SwFeed *feed, SwTime now)
{
    SwServeResult result = SW_SERVED;

    feed->now = now;
    feed->was_attended = atomic_load_explicit(&feed->attended, memory_order_relaxed);
    sw_gate_note_engine(feed->gate, feed->was_attended);
    for (unsigned i = 0; i < SERVE_BATCH && result == SW_SERVED; i++)
        result = sw_gate_serve(feed->gate, now);
    sw_channel_publish(&feed->channel);

    if (result != SW_SERVE_WAIT)
        return result == SW_SERVED ? 0 : SW_NEVER;
    /* Each waking costs about as much as inspecting a packet. */
    return feed->was_attended ? SW_CLAMP(sw_channel_work(&feed->channel) / 3, MIN_NAP, MAX_NAP)
                              : MAX_NAP;
}

void sw_feed_post(SwFeed *feed, SwTime wall_now, bool final)
{
    const SwStats stats = sw_gate_stats(feed->gate);
    SwEpisodeMessage message;

    feed->overloaded = stats.gauges.step > SW_STEP_CALM;
    message.news = sw_board_post(feed->board, feed->index, &stats, wall_now,
                                 final ? SW_POST_FINAL : SW_POST_IF_FREE, &message.episode);
    if (message.news != SW_EPISODE_NO_NEWS)
        send_copy(feed, SW_MESSAGE_EPISODE, &message, sizeof(message));
}
