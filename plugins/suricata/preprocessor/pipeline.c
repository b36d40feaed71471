/* SPDX-License-Identifier: GPL-2.0-only */
#include "suricata/preprocessor/pipeline.h"

#include "core/base/clock.h"
#include "suricata/engine/convert.h"
#include "suricata/engine/flow_state.h"
#include "suricata/engine/plugin.h"
#include "suricata/engine/recall.h"
#include "suricata/engine/worker.h"

/* On their way to the workers. More would be a queue that the gate cannot see. */
#define MAX_IN_FLIGHT    512
#define MAX_IN_FLIGHT_NS 100000000
#define MIN_IN_FLIGHT    32

static bool has_room(void *context)
{
    const SwPipeline *pipeline = context;
    const SwOutlet *outlet = &pipeline->outlet;

    if (!outlet->remote || sw_plugin.offline ||
        (pipeline->arrival && sw_gate_is_passing(outlet->gate)))
        return true;

    const uint32_t in_flight =
        pipeline->sent - atomic_load_explicit(&outlet->finished, memory_order_relaxed);
    const uint64_t cost_ns = atomic_load_explicit(&outlet->cost_ns, memory_order_relaxed);
    return in_flight < SW_CLAMP(max_pending_packets / 2, 1, MAX_IN_FLIGHT) &&
           (in_flight < MIN_IN_FLIGHT || in_flight * cost_ns < MAX_IN_FLIGHT_NS);
}

static void send_to_worker(SwPipeline *pipeline, Packet *packet, SwPacketMeta meta)
{
    meta.outlet = &pipeline->outlet;
    meta.sent_ms = sw_meta_time(sw_clock_coarse());
    sw_meta_attach(packet, &meta);
    pipeline->sent++;
    pipeline->output(pipeline->tv, packet);
}

SW_RARE static void output_to_worker(SwPipeline *pipeline, Packet *packet, const SwAdvice *advice)
{
    if (advice) {
        send_to_worker(
            pipeline, packet,
            (SwPacketMeta){ .advice = sw_outlet_advise(&pipeline->outlet, advice, packet) });
    } else {
        sw_meta_attach(packet, &(SwPacketMeta){ 0 });
        pipeline->output(pipeline->tv, packet);
    }
}

/* On standby the gate parses nothing, so the decoder's word counts. */
static void count_if_unparsed(SwPipeline *pipeline, const Packet *packet, const SwAdvice *advice)
{
    if (advice && (advice->flags & SW_ADVICE_STANDBY) && !(packet->flags & PKT_IS_FRAGMENT) &&
        !PacketIsTunnelRoot(packet))
        pipeline->skipped.unparsed++;
}

void sw_pipeline_output(SwPipeline *pipeline, Packet *packet)
{
    const SwAdvice *advice = pipeline->skipping ? &sw_standby_advice : pipeline->delivering;

    if (!(packet->flags & PKT_WANTS_FLOW) && packet->pkt_src == PKT_SRC_WIRE)
        count_if_unparsed(pipeline, packet, advice);
    if (pipeline->outlet.remote)
        output_to_worker(pipeline, packet, advice);
    else
        pipeline->output(pipeline->tv, packet);
}

void sw_pipeline_end_skipping(SwPipeline *pipeline)
{
    sw_gate_note_skipped(pipeline->outlet.gate, &pipeline->skipped);
    pipeline->skipped = (SwSkipped){ 0 };
    pipeline->skips_left = 0;
    pipeline->skipping = false;
}

void sw_pipeline_allow_skips(SwPipeline *pipeline, SwTime timestamp, SwTime span)
{
    pipeline->skips_left = sw_gate_may_skip(pipeline->outlet.gate);
    pipeline->skips_from = timestamp;
    pipeline->skips_span = span;
}

void sw_pipeline_await_workers(const SwPipeline *pipeline)
{
    while (atomic_load_explicit(&pipeline->outlet.finished, memory_order_acquire) != pipeline->sent)
        sched_yield();
}

void sw_pipeline_admit(SwPipeline *pipeline, Packet *packet, const SwFrame *frame, SwTime now,
                       bool hurry)
{
    pipeline->arrival = packet;
    pipeline->arrival_frame = frame;
    sw_gate_admit(pipeline->outlet.gate, frame, now, hurry);
    if (pipeline->arrival)
        TmqhOutputPacketpool(pipeline->tv, packet);
    pipeline->arrival = NULL;
}

static Packet *take_packet(SwPipeline *pipeline, const SwFrame *frame)
{
    Packet *packet = pipeline->arrival;

    if (packet && frame == pipeline->arrival_frame) {
        pipeline->arrival = NULL;
        return packet;
    }
    /* A file is read at the workers' pace, and this is how Suricata waits for them. */
    if (sw_plugin.offline)
        PacketPoolWait();
    packet = sw_packet_of_frame(frame, pipeline->device, !pipeline->outlet.remote);
    if (packet)
        sw_bypass_restore(&pipeline->bypass, packet);
    return packet;
}

static bool deliver(void *context, const SwFrame *frame, const SwAdvice *advice)
{
    SwPipeline *pipeline = context;
    Packet *packet = take_packet(pipeline, frame);

    if (!packet)
        return false;
    pipeline->delivering = advice;
    const bool delivered =
        sw_worker_deliver(pipeline->tv, pipeline->decode, packet, &pipeline->outlet, advice, 0);
    pipeline->delivering = NULL;
    return delivered;
}

/* In autofp a notice travels as a packet, so that it keeps its place among its flow's packets. */
static bool notify(void *context, const SwNotice *notice)
{
    SwPipeline *pipeline = context;
    const SwFlowNotice sent = { *notice, pipeline->outlet.flows[notice->slot] };

    if (!pipeline->outlet.remote) {
        sw_worker_notify(pipeline->tv, &pipeline->outlet, notice, sent.flow, 0);
        return true;
    }

    Packet *packet = PacketGetFromQueueOrAlloc();
    if (!packet)
        return false;
    PacketCopyData(packet, (const uint8_t *)&sent, sizeof(sent));
    packet->flags |= PKT_PSEUDO_STREAM_END | PKT_WANTS_FLOW;
    packet->flow_hash = sent.flow.hash;
    packet->pkt_src = PKT_SRC_WIRE;
    send_to_worker(pipeline, packet, (SwPacketMeta){ .notice = true });
    return true;
}

static void report(void *context, const SwFlowEvent *event)
{
    SwPipeline *pipeline = context;

    sw_events_flow(&pipeline->events, event);
}

static bool report_gaps(void *context, const SwGapBatch *batch)
{
    SwPipeline *pipeline = context;

    sw_events_gaps(&pipeline->events, batch);
    return true;
}

static void pass_news(void *context, const SwNews *news)
{
    SwPipeline *pipeline = context;

    sw_events_news(&pipeline->events, news);
}

static bool recall(void *context, const SwFrame *frame, const SwHeaders *headers, uint32_t slot,
                   SwRecalled *flow)
{
    SwPipeline *pipeline = context;
    const SwEngineId id =
        sw_engine_id_of_tuple(&headers->tuple, pipeline->device, pipeline->device_id);

    if (!sw_recall(id, frame, headers, flow))
        return false;
    pipeline->outlet.flows[slot] = id;
    return true;
}

/* Workers on other threads may have yet to open a flow, unless a file's reader waits for them. */
SwHost sw_pipeline_host(SwPipeline *pipeline)
{
    return (SwHost){ pipeline,
                     has_room,
                     deliver,
                     notify,
                     report,
                     .report_gaps = report_gaps,
                     .recall = pipeline->tv->tm_flowworker || sw_plugin.offline ? recall : NULL };
}

void sw_pipeline_post(SwPipeline *pipeline, unsigned gate, const SwStats *stats, SwTime wall_now,
                      SwPostKind kind)
{
    sw_runtime_post(&sw_plugin.runtime, gate, stats, wall_now, kind, pass_news, pipeline);
}
