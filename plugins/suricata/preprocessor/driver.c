/* SPDX-License-Identifier: GPL-2.0-only */
#include "suricata/preprocessor/driver.h"

#include "core/base/clock.h"
#include "suricata/engine/convert.h"
#include "suricata/engine/plugin.h"

/* While the disk or the workers are busy. Far shorter than any ring takes to fill. */
#define NAP (SW_MS / 4)
/* In a silence: how often to look for traffic, and how long to stay if we cannot look. */
#define LOOK_INTERVAL SW_MS
#define BLIND_TURN    (20 * SW_MS)
/* A ring hands over a block that is not full only after a timeout. */
#define RING_LATENCY (100 * SW_MS)
/* While nothing waits, packets this close together share a reading of the clock. */
#define UNCLOCKED_PACKETS 7
#define UNCLOCKED_SPAN    SW_MS
#define LOOK_AHEAD        2048 /* bytes */

void sw_driver_start(SwDriver *driver, unsigned index)
{
    SwPipeline *pipeline = &driver->pipeline;
    const uint32_t gates = TmThreadCountThreadsByTmmFlags(TM_FLAG_RECEIVE_TM);
    const SwGateSetup setup = {
        .host = sw_plugin.offline ? sw_playback_init(&driver->playback, pipeline, index)
                                  : sw_pipeline_host(pipeline),
        .interface = driver->interface,
        .engines = sw_plugin.simulated
                       ? 1
                       : (double)TmThreadCountThreadsByTmmFlags(TM_FLAG_FLOWWORKER_TM) / gates,
        .offline = sw_plugin.offline && !sw_plugin.simulated,
        .simulated = sw_plugin.simulated,
    };
    SwError error = { "out of memory" };

    driver->index = index;
    driver->kernel_packets = sw_counter_id(pipeline->tv, "capture.kernel_packets");
    driver->kernel_drops = sw_counter_id(pipeline->tv, "capture.kernel_drops");
    driver->now = sw_plugin.offline ? 0 : sw_clock_steady();
    driver->wall_offset = sw_clock_wall() - driver->now;
    driver->gate = sw_runtime_add_gate(&sw_plugin.runtime, gates, setup, driver->now, &error);
    if (!driver->gate ||
        !(pipeline->outlet.flows = calloc(sw_gate_slots(driver->gate), sizeof(SwEngineId))))
        FatalError("%s", error.text);
    pipeline->outlet.gate = driver->gate;
    pipeline->outlet.remote = pipeline->tv->tm_flowworker == NULL;
    pipeline->outlet.worker_decodes = !pipeline->outlet.remote;
    sw_events_open(&pipeline->events, pipeline->tv, driver->interface);
}

static void meet_device(SwDriver *driver, LiveDevice *device)
{
    driver->pipeline.device = device;
    for (int i = 0; i < LiveGetDeviceCount(); i++) {
        if (LiveGetDevice(LiveGetDeviceName(i)) == device)
            strlcpy(driver->interface, LiveGetDeviceName(i), sizeof(driver->interface));
    }

    const SwRingSize ring = sw_ring_size(driver->interface, driver->pipeline.outlet.remote);
    const uint64_t stated = sw_plugin.config.capture_buffer;
    driver->ring_slot = ring.slot;
    sw_ring_lag_init(&driver->ring_lag, stated > 0 ? stated : ring.bytes);
}

static void post_figures(SwDriver *driver, SwPostKind kind)
{
    SwStats stats = sw_gate_stats(driver->gate);

    if (kind != SW_POST_FINAL)
        stats.gauges.watermark =
            sw_watermark_follow(&driver->watermark, stats.gauges.watermark, driver->pipeline.sent,
                                driver->pipeline.outlet.finished);
    sw_pipeline_post(&driver->pipeline, driver->index, &stats, sw_clock_wall(), kind);
}

static void tick(SwDriver *driver)
{
    ThreadVars *tv = driver->pipeline.tv;

    if (!sw_gate_tick(driver->gate, driver->now))
        return;
    sw_sleeper_stir(&driver->sleeper);
    driver->wall_offset = sw_clock_wall() - sw_clock_steady();
    if (driver->kernel_packets != 0 && driver->kernel_drops != 0)
        sw_gate_note_drops(driver->gate, StatsGetLocalCounterValue(tv, driver->kernel_packets),
                           StatsGetLocalCounterValue(tv, driver->kernel_drops));
    post_figures(driver, SW_POST_IF_FREE);
    StatsSyncCountersIfSignalled(tv);
}

/* Returns false once the backlog is empty. */
static bool serve_one(SwDriver *driver)
{
    SwTime *timed_until = &driver->pipeline.outlet.timed_until;

    *timed_until = 0;
    const SwServeResult result = sw_gate_serve(driver->gate, driver->now);
    if (result == SW_SERVE_EMPTY)
        return false;
    if (result == SW_SERVE_WAIT)
        sw_clock_sleep(NAP);
    /* The inspection has just read the clock, unless it was not timed. */
    driver->now = *timed_until != 0 ? *timed_until : sw_clock_steady();
    tick(driver);
    return true;
}

static bool serve_until(SwDriver *driver, SwTime deadline)
{
    while (driver->now < deadline) {
        if (!serve_one(driver))
            return false;
    }
    return true;
}

static void read_from_ring(SwDriver *driver, Packet *packet, const SwFrame *frame)
{
    const SwTime timestamp = frame->origin.timestamp;

    if (driver->ring_lag.ring_bytes == 0)
        meet_device(driver, packet->livedev);
    sw_ring_watch_note_packet(&driver->watch);
    driver->now = sw_clock_steady();

    const SwTime slack =
        sw_ring_lag_arrival(&driver->ring_lag, timestamp, SW_MAX(frame->length, driver->ring_slot),
                            driver->now + driver->wall_offset);
    sw_gate_note_strain(driver->gate, driver->ring_lag.strained);
    sw_pipeline_admit(&driver->pipeline, packet, frame, driver->now, slack == 0);
    tick(driver);

    /* If the ring needs emptying, it does so for the next few packets too. */
    const bool idle = slack > 0 && !serve_until(driver, driver->now + slack);
    driver->unclocked = idle || slack == 0 ? UNCLOCKED_PACKETS : 0;
    driver->clocked_at = timestamp;
}

void sw_driver_packet(SwDriver *driver, Packet *packet)
{
    const SwFrame frame = sw_frame_of_packet(packet);

    /* A ring that has fallen behind is out of the cache, and its next frames follow this one. */
    if (driver->ring_lag.behind)
        sw_prefetch(frame.data + LOOK_AHEAD, SW_MIN(frame.length + SW_RING_OVERHEAD, LOOK_AHEAD));
    if (driver->unclocked > 0 &&
        (uint64_t)(frame.origin.timestamp - driver->clocked_at) < UNCLOCKED_SPAN) {
        driver->unclocked--;
        sw_ring_lag_count(&driver->ring_lag, SW_MAX(frame.length, driver->ring_slot));
        sw_pipeline_admit(&driver->pipeline, packet, &frame, driver->now, driver->ring_lag.behind);
    } else if (sw_plugin.offline) {
        sw_playback_packet(&driver->playback, packet, &frame);
    } else {
        read_from_ring(driver, packet, &frame);
    }
}

static bool is_stopping(const SwDriver *driver)
{
    return suricata_ctl_flags != 0 ||
           TmThreadsCheckFlag(driver->pipeline.tv, THV_KILL | THV_REQ_FLOW_LOOP);
}

static void note_silence(SwDriver *driver)
{
    driver->unclocked = 0;
    driver->ring_lag.behind = false;
    driver->now = sw_clock_steady();
    sw_gate_note_silence(driver->gate, driver->now + driver->wall_offset - RING_LATENCY);
    tick(driver);
}

void sw_driver_silence(SwDriver *driver)
{
    if (sw_plugin.offline)
        return;
    note_silence(driver);
    if (!serve_one(driver))
        return;
    if (!sw_ring_watch_begin(&driver->watch, driver->now)) {
        serve_until(driver, driver->now + BLIND_TURN);
        return;
    }
    while (!sw_ring_watch_has_traffic(&driver->watch, driver->now) && !is_stopping(driver) &&
           serve_until(driver, driver->now + LOOK_INTERVAL))
        continue;
}

void sw_driver_outage(SwDriver *driver, SwTime span)
{
    const SwTime end = sw_clock_steady() + span;

    for (note_silence(driver); driver->now < end && !is_stopping(driver); note_silence(driver)) {
        if (!serve_until(driver, driver->now + BLIND_TURN))
            sw_clock_sleep(BLIND_TURN);
    }
}

void sw_driver_finish(SwDriver *driver)
{
    if (sw_plugin.offline) {
        sw_playback_finish(&driver->playback);
    } else {
        sw_gate_unplug(driver->gate);
        driver->now = sw_clock_steady();
        serve_until(driver, driver->now + sw_plugin.config.drain_timeout);
        sw_runtime_save(&sw_plugin.runtime, driver->gate, driver->now,
                        sw_clock_steady() + SW_SAVE_TIMEOUT);
        post_figures(driver, SW_POST_FINAL);
    }
    sw_events_close(&driver->pipeline.events);
}
