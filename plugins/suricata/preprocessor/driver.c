/* SPDX-License-Identifier: GPL-2.0-only */
#include "suricata/preprocessor/driver.h"

#include "core/base/clock.h"
#include "suricata/engine/convert.h"
#include "suricata/engine/plugin.h"
#include "suricata/engine/worker.h"

/* While the disk or the workers are busy. Far shorter than any ring takes to fill. */
#define NAP (SW_MS / 4)
/* In a silence: how often to look for traffic, and how long to stay if we cannot look. */
#define LOOK_INTERVAL SW_MS
#define BLIND_TURN    (20 * SW_MS)
/* Between reads that we see. A look at such a ring costs little, and a burst may come any time. */
#define SHORT_TURN SW_MS
/* A ring hands over a block that is not full only after a timeout. */
#define RING_LATENCY (100 * SW_MS)
/* While nothing waits, packets this close together share a reading of the clock. */
#define UNCLOCKED_PACKETS 7
#define UNCLOCKED_SPAN    SW_MS
/* The same on standby. A file has no ring to watch, and its ticks cost more than its packets. */
#define SKIPPED_SPAN         (10 * SW_MS)
#define SKIPPED_SPAN_OF_FILE (250 * SW_MS)
#define LOOK_AHEAD           2048 /* bytes */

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
    driver->signal = driver->method->signal == SW_SIGNAL_AGE ? SW_SIGNAL_AGE : SW_SIGNAL_WAITS;
    driver->kernel_packets = sw_counter_id(pipeline->tv, driver->method->packets);
    driver->kernel_drops = sw_counter_id(pipeline->tv, driver->method->drops);
    driver->now = sw_plugin.offline ? 0 : sw_clock_steady();
    driver->wall_offset = sw_clock_wall() - driver->now;
    sw_busy_period_init(&driver->busy_period, 0, driver->now);
    driver->gate = sw_runtime_add_gate(&sw_plugin.runtime, gates, setup, driver->now, &error);
    if (!driver->gate ||
        !(pipeline->outlet.flows = calloc(sw_gate_slots(driver->gate), sizeof(SwEngineId))))
        FatalError("%s", error.text);
    pipeline->outlet.gate = driver->gate;
    pipeline->outlet.remote = pipeline->tv->tm_flowworker == NULL;
    pipeline->outlet.worker_decodes = !pipeline->outlet.remote;
    if (!pipeline->outlet.remote)
        sw_worker_expect_skips(&pipeline->outlet);
    if (driver->method->hides_silence)
        sw_plugin_note_limit(SW_LIMIT_SILENCE);
    sw_events_open(&pipeline->events, pipeline->tv, driver->interface);
}

void sw_driver_meet_device(SwDriver *driver, const Packet *packet)
{
    LiveDevice *device = sw_packet_device(packet);

    if (!sw_bypass_learn(&driver->pipeline.bypass, packet))
        sw_plugin_note_limit(SW_LIMIT_BYPASS);
    driver->pipeline.device = device;
    for (int i = 0; i < LiveGetDeviceCount(); i++) {
        if (LiveGetDevice(LiveGetDeviceName(i)) != device)
            continue;
        strlcpy(driver->interface, LiveGetDeviceName(i), sizeof(driver->interface));
        driver->pipeline.device_id = sw_device_id(device, i);
        break;
    }

    const SwRingSize ring = sw_ring_size(driver->interface, driver->pipeline.outlet.remote);
    const uint64_t stated = sw_plugin.config.capture_buffer;
    const uint64_t bytes = stated > 0 ? stated : ring.bytes;
    driver->ring_slot = ring.slot;
    sw_ring_lag_init(&driver->ring_lag, bytes);
    sw_busy_period_init(&driver->busy_period, bytes / SW_FRAME_SLOT, sw_clock_steady());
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

static void note_drops(SwDriver *driver)
{
    ThreadVars *tv = driver->pipeline.tv;

    if (driver->kernel_packets == 0 || driver->kernel_drops == 0)
        return;

    const uint64_t packets = sw_counter_value(tv, driver->kernel_packets);
    const uint64_t drops = sw_counter_value(tv, driver->kernel_drops);
    sw_gate_note_drops(driver->gate, packets + (driver->method->packets_omit_drops ? drops : 0),
                       drops);
}

static void tick(SwDriver *driver)
{
    if (!sw_gate_tick(driver->gate, driver->now))
        return;
    sw_sleeper_stir(&driver->sleeper);
    driver->wall_offset = sw_clock_wall() - sw_clock_steady();
    note_drops(driver);
    post_figures(driver, SW_POST_IF_FREE);
    StatsSyncCountersIfSignalled(sw_counters_of(driver->pipeline.tv));
}

/* The ring of a fast card can fill in less than a nap. */
static bool may_nap(const SwDriver *driver)
{
    return driver->signal != SW_SIGNAL_READS || driver->busy_period.slack > 2 * NAP;
}

/* Returns false once the backlog is empty. */
static bool serve_one(SwDriver *driver)
{
    SwTime *timed_until = &driver->pipeline.outlet.timed_until;

    *timed_until = 0;
    const SwServeResult result = sw_gate_serve(driver->gate, driver->now);
    if (result == SW_SERVE_EMPTY)
        return false;
    if (result == SW_SERVE_WAIT && may_nap(driver))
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

/* Each of these three sets `behind`, and returns the time that the engine may take now. */
static SwTime follow_age(SwDriver *driver, const SwFrame *frame)
{
    const SwTime slack = sw_ring_lag_arrival(&driver->ring_lag, frame->origin.timestamp,
                                             SW_MAX(frame->length, driver->ring_slot),
                                             driver->now + driver->wall_offset);

    driver->behind = slack == 0;
    return slack;
}

static SwTime follow_reads(SwDriver *driver)
{
    const SwTime turn = sw_busy_period_arrival(&driver->busy_period, driver->now);

    driver->behind = driver->busy_period.behind;
    return turn;
}

static SwTime follow_waits(SwDriver *driver, const SwFrame *frame)
{
    SwBusyPeriod *period = &driver->busy_period;
    const SwTime by_age = follow_age(driver, frame);
    const SwTime turn = sw_busy_period_has_waited(period, driver->now)
                            ? sw_busy_period_end(period, driver->now)
                            : 0;
    const SwTime overdue = sw_busy_period_arrival(period, driver->now);

    driver->behind |= period->behind;
    return SW_MAX(SW_MIN(turn, by_age), overdue);
}

static void read_from_ring(SwDriver *driver, Packet *packet, const SwFrame *frame)
{
    const SwTime arrived = driver->now = sw_clock_steady();

    sw_ring_watch_note_packet(&driver->watch);
    sw_strain_follow(&driver->strain, driver->behind, arrived);
    sw_gate_note_strain(driver->gate, driver->strain.high);

    const SwTime turn = driver->signal == SW_SIGNAL_AGE     ? follow_age(driver, frame)
                        : driver->signal == SW_SIGNAL_READS ? follow_reads(driver)
                                                            : follow_waits(driver, frame);
    sw_pipeline_admit(&driver->pipeline, packet, frame, driver->now, driver->behind);
    tick(driver);

    const bool backlog = turn > 0 && serve_until(driver, driver->now + turn);
    if (driver->signal == SW_SIGNAL_WAITS) {
        sw_busy_period_return(&driver->busy_period, arrived, sw_clock_steady());
        return;
    }
    /* If the ring needs emptying, it does so for the next few packets too. */
    driver->unclocked = backlog ? 0 : UNCLOCKED_PACKETS;
    driver->clocked_at = frame->origin.timestamp;
}

/* A ring that has fallen behind is out of the cache, and its next frames follow this one. */
static void prefetch_next(const SwDriver *driver, const SwFrame *frame)
{
    const uint32_t stride = driver->method->frame_stride;

    if (stride > 0)
        sw_prefetch(frame->data + stride, SW_FRAME_SLOT);
    else if (driver->ring_lag.behind)
        sw_prefetch(frame->data + LOOK_AHEAD, SW_MIN(frame->length + SW_RING_OVERHEAD, LOOK_AHEAD));
}

static void end_skipping(SwDriver *driver)
{
    const SwSkipped *skipped = &driver->pipeline.skipped;
    const SwAmount amount = skipped->amount;

    if (amount.packets > 0) {
        driver->since_read += (uint32_t)amount.packets;
        driver->unclocked = 0;
        driver->playback.last_timestamp = skipped->latest_timestamp;
        sw_ring_lag_count(
            &driver->ring_lag,
            (SwAmount){ amount.packets, SW_MAX(amount.bytes, amount.packets * driver->ring_slot) });
        sw_busy_period_count(&driver->busy_period, amount.packets);
    }
    sw_pipeline_end_skipping(&driver->pipeline);
}

/* A simulated engine must be charged for each packet, and SW_SIGNAL_WAITS must time each. */
static void allow_skips(SwDriver *driver, SwTime timestamp)
{
    if (sw_plugin.offline ? !sw_plugin.simulated : driver->signal != SW_SIGNAL_WAITS)
        sw_pipeline_allow_skips(&driver->pipeline, timestamp,
                                sw_plugin.offline ? SKIPPED_SPAN_OF_FILE : SKIPPED_SPAN);
}

void sw_driver_packet(SwDriver *driver, Packet *packet)
{
    const SwFrame frame = sw_frame_of_packet(packet);

    end_skipping(driver);
    driver->since_read++;
    if (driver->behind)
        prefetch_next(driver, &frame);
    if (driver->unclocked > 0 &&
        (uint64_t)(frame.origin.timestamp - driver->clocked_at) < UNCLOCKED_SPAN) {
        driver->unclocked--;
        sw_ring_lag_count(&driver->ring_lag,
                          (SwAmount){ 1, SW_MAX(frame.length, driver->ring_slot) });
        sw_busy_period_count(&driver->busy_period, 1);
        sw_pipeline_admit(&driver->pipeline, packet, &frame, driver->now, driver->behind);
    } else if (sw_plugin.offline) {
        sw_playback_packet(&driver->playback, packet, &frame);
    } else {
        read_from_ring(driver, packet, &frame);
    }
    allow_skips(driver, frame.origin.timestamp);
}

static bool is_stopping(const SwDriver *driver)
{
    return suricata_ctl_flags != 0 ||
           TmThreadsCheckFlag(driver->pipeline.tv, THV_KILL | THV_REQ_FLOW_LOOP);
}

static void note_silence(SwDriver *driver)
{
    end_skipping(driver);
    driver->unclocked = 0;
    driver->now = sw_clock_steady();
    sw_strain_follow(&driver->strain, driver->behind, driver->now);
    driver->behind = driver->ring_lag.behind = false;
    sw_gate_note_silence(driver->gate, driver->now + driver->wall_offset - RING_LATENCY);
    tick(driver);
}

bool sw_driver_read(SwDriver *driver, uint32_t packets)
{
    end_skipping(driver);
    driver->since_read = 0;
    if (packets >= SW_SHORT_READ)
        return true;
    note_silence(driver);

    const SwTime slack = sw_busy_period_end(&driver->busy_period, driver->now);
    driver->has_work = serve_until(driver, driver->now + SW_MIN(slack, SHORT_TURN));
    return driver->has_work;
}

void sw_driver_silence(SwDriver *driver)
{
    if (sw_plugin.offline || driver->signal == SW_SIGNAL_READS)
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
    end_skipping(driver);
    if (sw_plugin.offline) {
        sw_playback_finish(&driver->playback);
    } else {
        sw_gate_unplug(driver->gate);
        driver->now = sw_clock_steady();
        serve_until(driver, driver->now + sw_live_config()->drain_timeout);
        sw_runtime_save(&sw_plugin.runtime, driver->gate, driver->now,
                        sw_clock_steady() + SW_SAVE_TIMEOUT);
        note_drops(driver);
        post_figures(driver, SW_POST_FINAL);
    }
    sw_events_close(&driver->pipeline.events);
}
