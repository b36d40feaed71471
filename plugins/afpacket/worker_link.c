/* SPDX-License-Identifier: GPL-2.0-only */
#include "afpacket/worker_link.h"

#include <string.h>

#define SERVE_BATCH 256
#define MIN_NAP     (SW_MS / 4)
#define MAX_NAP     (10 * SW_MS)

bool sw_link_has_room(SwWorkerLink *link)
{
    return link->was_attended && sw_channel_has_room(&link->channel);
}

static bool has_room(void *context)
{
    SwWorkerLink *link = context;

    if (sw_link_has_room(link))
        return true;
    /* The gate may now wait, and the worker must have all that it was sent. */
    sw_channel_publish(&link->channel);
    return false;
}

static bool deliver(void *context, const SwFrame *frame, const SwAdvice *advice)
{
    SwWorkerLink *link = context;
    const uint32_t length = sw_frame_length(frame);
    SwPacketMessage *packet =
        sw_channel_append(&link->channel, SW_MESSAGE_PACKET, sizeof(*packet) + length, link->now);

    if (!packet)
        return false;
    *packet = (SwPacketMessage){ frame->origin, *advice, length };
    sw_frame_copy(frame, (uint8_t *)(packet + 1), length);
    return true;
}

static bool send_copy(SwWorkerLink *link, SwMessageKind kind, const void *body, size_t size)
{
    void *space = sw_channel_append(&link->channel, kind, size, link->now);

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

static bool report_gaps(void *context, const SwGapBatch *batch)
{
    return send_copy(context, SW_MESSAGE_GAPS, batch,
                     offsetof(SwGapBatch, list) + batch->count * sizeof(SwGap));
}

void sw_link_pass_news(void *link, const SwNews *news)
{
    send_copy(link, SW_MESSAGE_NEWS, news, sizeof(*news));
}

static bool offload(void *context, const SwOffload *request)
{
    SwWorkerLink *link = context;
    const SwTuple *tuple = &link->label->headers.tuple;

    return !sw_may_be_tunnel(tuple, link->parse) &&
           sw_leases_add(link->leases, link->gate, link->worker, link->port, request, link->label,
                         link->frame->origin.timestamp);
}

bool sw_link_init(SwWorkerLink *link, unsigned gates, SwGateSetup setup, SwWakeup *wakeup,
                  SwTime now, SwError *error)
{
    setup.host = (SwHost){ link,
                           has_room,
                           deliver,
                           notify,
                           report,
                           link->leases ? offload : NULL,
                           .report_gaps = link->runtime->has_event_log ? report_gaps : NULL };
    link->parse = &link->runtime->shared.config->parse;
    if (!sw_channel_init(&link->channel, wakeup))
        return sw_fail(error, "out of memory");
    link->gate = sw_runtime_add_gate(link->runtime, gates, setup, now, error);
    if (link->gate)
        sw_gate_note_engine(link->gate, false);
    return link->gate != NULL;
}

void sw_link_free(SwWorkerLink *link)
{
    if (link->gate)
        sw_gate_destroy(link->gate);
    sw_channel_free(&link->channel);
}

void sw_link_admit(SwWorkerLink *link, SwPort *port, const SwFrame *frame, const SwLabel *label,
                   SwTime now)
{
    link->now = now;
    link->frame = frame;
    link->label = label;
    link->port = port;
    if (link->leases && (label->headers.tcp_flags & (SW_TCP_SYN | SW_TCP_FIN | SW_TCP_RST)))
        sw_leases_recall(link->leases, &label->headers.tuple);
    sw_gate_admit_located(link->gate, frame, label, now, false);
}

SwTime sw_link_serve(SwWorkerLink *link, SwTime now)
{
    SwServeResult result = SW_SERVED;

    link->now = now;
    link->was_attended = atomic_load_explicit(&link->attended, memory_order_acquire);
    sw_gate_note_engine(link->gate, link->was_attended);
    for (unsigned i = 0; i < SERVE_BATCH && result == SW_SERVED; i++)
        result = sw_gate_serve(link->gate, now);
    sw_channel_publish(&link->channel);
    link->drained = result == SW_SERVE_EMPTY;

    if (result != SW_SERVE_WAIT)
        return result == SW_SERVED ? 0 : SW_NEVER;
    /* Each waking costs about as much as inspecting a packet. */
    return link->was_attended ? SW_CLAMP(sw_channel_work(&link->channel) / 3, MIN_NAP, MAX_NAP)
                              : MAX_NAP;
}

void sw_link_note_moved(SwWorkerLink *link, SwTime earliest)
{
    sw_watermark_lower(&link->watermark, earliest);
    link->drained = false;
}

SwTime sw_link_cpu_time(const SwWorkerLink *link)
{
    struct timespec used;

    if (!link->was_attended || link->cpu_clock == 0 || clock_gettime(link->cpu_clock, &used) != 0)
        return 0;
    return used.tv_sec * SW_SECOND + used.tv_nsec / 1000;
}

SwTime sw_link_lag(SwWorkerLink *link, SwTime now)
{
    /* The channel's own copy is from before the capture thread's sleep. */
    if (atomic_load_explicit(&link->channel.finished, memory_order_relaxed) >= link->probe) {
        link->probe = link->channel.sent;
        link->probe_time = now;
    }
    return now - link->probe_time;
}

SwStats sw_link_stats(SwWorkerLink *link, bool final)
{
    SwStats stats = sw_gate_stats(link->gate);

    if (!final)
        stats.gauges.watermark =
            sw_watermark_follow(&link->watermark, stats.gauges.watermark,
                                (uint32_t)link->channel.sent, (uint32_t)link->channel.finished);
    link->posted_watermark = stats.gauges.watermark;
    link->overloaded = stats.gauges.step > SW_STEP_CALM;
    return stats;
}
