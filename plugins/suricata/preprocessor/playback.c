/* SPDX-License-Identifier: GPL-2.0-only */
#include "suricata/preprocessor/playback.h"

#include "core/base/clock.h"
#include "suricata/engine/convert.h"
#include "suricata/engine/plugin.h"

#define STEP (10 * SW_MS)
/* What a simulated engine takes at once, as a capture ring would let it. */
#define BURST_NS 10000000
/* Timestamps that step back by less are only out of order. */
#define DISORDER         SW_SECOND
#define NAP              (SW_MS / 4)
#define PACKETS_A_POST   4096
#define PACKETS_A_SAMPLE 7

static SwGate *gate_of(const SwPlayback *playback)
{
    return playback->pipeline->outlet.gate;
}

static bool has_room(void *context)
{
    const SwPlayback *playback = context;

    return playback->busy_until_ns - BURST_NS <= playback->now * 1000;
}

/* EVE takes the name of an event's file from a variable that follows the reading. */
static void name_file(const SwPlayback *playback, const SwCaptureFile *file)
{
    sw_pipeline_await_workers(playback->pipeline);
    strlcpy(pcap_filename, file->name, sizeof(pcap_filename));
}

static void charge_causes(SwPlayback *playback, const SwFrame *frame)
{
    SwHeaders headers;

    if (++playback->deliveries % PACKETS_A_SAMPLE == 0 &&
        sw_parse(frame, &sw_plugin.config.parse, &headers))
        sw_causes_sample(&sw_plugin.runtime.watch.causes, &headers.tuple,
                         (uint64_t[SW_MEASURES]){
                             [SW_BY_ENGINE_NS] = PACKETS_A_SAMPLE * (uint64_t)playback->cost_ns });
}

static bool deliver(void *context, const SwFrame *frame, const SwAdvice *advice)
{
    SwPlayback *playback = context;
    const SwCaptureFile *file = playback->files;

    while (file && file->earlier && frame->origin.number < file->first_packet)
        file = file->earlier;
    if (file != playback->files)
        name_file(playback, file);
    const bool delivered = playback->engine.deliver(playback->engine.context, frame, advice);
    if (file != playback->files)
        name_file(playback, playback->files);

    if (playback->cost_ns > 0) {
        playback->busy_until_ns =
            SW_MAX(playback->busy_until_ns, playback->now * 1000) + playback->cost_ns;
        sw_gate_charge(gate_of(playback), advice->fate, playback->cost_ns);
        charge_causes(playback, frame);
        /* What they learn of a flow bears on the gate's next decision. */
        sw_pipeline_await_workers(playback->pipeline);
    }
    return delivered;
}

static bool notify(void *context, const SwNotice *notice)
{
    const SwPlayback *playback = context;
    const bool sent = playback->engine.notify(playback->engine.context, notice);

    if (playback->cost_ns > 0)
        sw_pipeline_await_workers(playback->pipeline);
    return sent;
}

static void report(void *context, const SwFlowEvent *event)
{
    const SwPlayback *playback = context;

    playback->engine.report(playback->engine.context, event);
}

static bool report_gaps(void *context, const SwGapBatch *batch)
{
    const SwPlayback *playback = context;

    return playback->engine.report_gaps(playback->engine.context, batch);
}

static bool recall(void *context, const SwFrame *frame, const SwHeaders *headers, uint32_t slot,
                   SwRecalled *flow)
{
    const SwPlayback *playback = context;

    return playback->engine.recall(playback->engine.context, frame, headers, slot, flow);
}

SwHost sw_playback_init(SwPlayback *playback, SwPipeline *pipeline, unsigned index)
{
    *playback = (SwPlayback){
        .pipeline = pipeline,
        .engine = sw_pipeline_host(pipeline),
        .index = index,
        .cost_ns = sw_plugin.simulated ? 1000000000 / (int64_t)sw_plugin.config.engine_rate : 0,
        .calm = true,
    };
    return (SwHost){ playback,        has_room, deliver, notify, report, .report_gaps = report_gaps,
                     .recall = recall };
}

static void forget_files(SwCaptureFile **files)
{
    for (SwCaptureFile *file; (file = *files); free(file))
        *files = file->earlier;
}

static void follow_file(SwPlayback *playback, uint64_t number)
{
    if (playback->files && strcmp(playback->files->name, pcap_filename) == 0)
        return;
    if (sw_gate_stats(gate_of(playback)).counts.backlog.packets == 0)
        forget_files(&playback->files);

    const size_t size = strlen(pcap_filename) + 1;
    SwCaptureFile *file = malloc(sizeof(*file) + size);
    if (!file)
        FatalError("out of memory");
    *file = (SwCaptureFile){ playback->files, number };
    memcpy(file->name, pcap_filename, size);
    playback->files = file;
}

static void post(SwPlayback *playback, bool final)
{
    const SwStats stats = sw_gate_stats(gate_of(playback));

    playback->calm = stats.gauges.step == SW_STEP_CALM;
    sw_pipeline_post(playback->pipeline, playback->index, &stats, playback->now - playback->offset,
                     final ? SW_POST_FINAL : SW_POST_SURELY);
}

/* Returns whether anything still waits. */
static bool simulate(SwPlayback *playback)
{
    SwGate *gate = gate_of(playback);
    SwServeResult result;

    if (sw_gate_tick(gate, playback->now))
        post(playback, false);
    while ((result = sw_gate_serve(gate, playback->now)) == SW_SERVED)
        continue;
    return result != SW_SERVE_EMPTY;
}

static SwTime next_step(SwPlayback *playback, bool backlog)
{
    if (backlog && !has_room(playback))
        return SW_MIN((playback->busy_until_ns - BURST_NS + 999) / 1000, playback->now + STEP);
    return backlog || !playback->calm ? playback->now + STEP : SW_NEVER;
}

static void advance(SwPlayback *playback, SwTime until)
{
    if (playback->cost_ns == 0) {
        playback->now = until;
        sw_gate_tick(gate_of(playback), until);
        return;
    }
    for (bool backlog = simulate(playback); playback->now < until; backlog = simulate(playback)) {
        const SwTime next = next_step(playback, backlog);

        playback->now = SW_MIN(next, until);
        sw_gate_note_silence(gate_of(playback), playback->now - playback->offset);
    }
}

/* Returns false once the backlog is empty. */
static bool serve(SwPlayback *playback)
{
    const SwServeResult result = sw_gate_serve(gate_of(playback), playback->now);

    if (result == SW_SERVE_WAIT)
        sw_clock_sleep(NAP);
    return result != SW_SERVE_EMPTY;
}

void sw_playback_packet(SwPlayback *playback, Packet *packet, const SwFrame *frame)
{
    const SwTime timestamp = frame->origin.timestamp;

    if (timestamp + playback->offset < playback->now - DISORDER)
        playback->offset = playback->now - timestamp;
    playback->last_timestamp = timestamp;
    follow_file(playback, frame->origin.number);
    advance(playback, SW_MAX(playback->now, timestamp + playback->offset));
    sw_pipeline_admit(playback->pipeline, packet, frame, playback->now, false);
    if (playback->cost_ns > 0)
        return;
    while (sw_gate_is_crowded(gate_of(playback)))
        serve(playback);
    if (++playback->arrivals % PACKETS_A_POST == 0 ||
        sw_watch_is_due(&sw_plugin.runtime.watch, playback->now - playback->offset))
        post(playback, false);
}

void sw_playback_finish(SwPlayback *playback)
{
    const SwTime deadline = sw_clock_steady() + sw_plugin.config.drain_timeout;
    SwGate *gate = gate_of(playback);
    bool more = true;

    sw_gate_unplug(gate);
    while (more && sw_clock_steady() < deadline) {
        if (playback->cost_ns > 0)
            advance(playback, playback->now + STEP);
        more = playback->cost_ns > 0 ? simulate(playback) || !playback->calm : serve(playback);
    }
    /* It stamps what is logged at shutdown, and has followed the deferred packets back in time. */
    if (!playback->pipeline->outlet.remote)
        TimeSetByThread(playback->pipeline->tv->id, sw_time_to_sc(playback->last_timestamp));
    sw_runtime_save(&sw_plugin.runtime, gate, playback->now, sw_clock_steady() + SW_SAVE_TIMEOUT);
    sw_pipeline_await_workers(playback->pipeline); /* which count the flows of a standby */
    post(playback, true);
    forget_files(&playback->files);
}
