/* SPDX-License-Identifier: GPL-2.0-only */
#include "preprocessor/pipeline.h"

#include "core/clock.h"
#include "suricata/convert.h"
#include "suricata/flow_state.h"
#include "suricata/plugin.h"
#include "suricata/worker.h"

/* Packets on their way to the workers. More would only move the queue to where the gate cannot see
 * it. */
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

void sw_pipeline_output(SwPipeline *pipeline, Packet *packet)
{
    if (!pipeline->outlet.worker_decodes)
        sw_outlet_learn(&pipeline->outlet, pipeline->delivering_slot, sw_engine_id(packet));
    pipeline->output(pipeline->tv, packet);
}

static void attach(SwPipeline *pipeline, Packet *packet, SwParcel parcel)
{
    parcel.outlet = &pipeline->outlet;
    if (pipeline->outlet.remote)
        parcel.sent_ms = sw_parcel_time(sw_clock_coarse());
    sw_parcel_attach(packet, &parcel);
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
    return sw_packet_of_frame(frame, pipeline->device, !pipeline->outlet.remote);
}

static bool deliver(void *context, const SwFrame *frame, const SwAdvice *advice)
{
    SwPipeline *pipeline = context;
    Packet *packet = take_packet(pipeline, frame);

    if (!packet)
        return false;
    attach(pipeline, packet, (SwParcel){ .advice = *advice });
    sw_outlet_expect(&pipeline->outlet, advice);
    pipeline->delivering_slot = advice->slot;
    pipeline->delivering = true;
    const bool delivered =
        TmThreadsSlotProcessPkt(pipeline->tv, pipeline->decode, packet) == TM_ECODE_OK;
    pipeline->delivering = false;
    pipeline->sent += delivered;
    return delivered;
}

/* In autofp a notice travels as a packet, so that it keeps its place among its flow's packets. */
static void notify(void *context, const SwNotice *notice)
{
    SwPipeline *pipeline = context;
    const SwFlowNotice sent = { *notice, pipeline->outlet.flows[notice->slot] };

    if (!pipeline->outlet.remote) {
        sw_worker_notify(pipeline->tv, &pipeline->outlet, notice, sent.flow, 0);
        return;
    }

    Packet *packet = PacketGetFromQueueOrAlloc();
    if (!packet) {
        if (notice->ledger)
            sw_ledger_release(notice->ledger);
        return;
    }
    PacketCopyData(packet, (const uint8_t *)&sent, sizeof(sent));
    packet->flags |= PKT_PSEUDO_STREAM_END | PKT_WANTS_FLOW;
    packet->flow_hash = sent.flow.hash;
    attach(pipeline, packet, (SwParcel){ .notice = true });
    pipeline->sent++;
    pipeline->output(pipeline->tv, packet);
}

static void report(void *context, const SwFlowEvent *event)
{
    SwPipeline *pipeline = context;

    sw_events_flow(&pipeline->events, event);
}

SwHost sw_pipeline_host(SwPipeline *pipeline)
{
    return (SwHost){ pipeline, has_room, deliver, notify, report, .offload = NULL };
}
