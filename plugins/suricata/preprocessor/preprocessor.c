/* SPDX-License-Identifier: GPL-2.0-only */
#include "suricata/preprocessor/driver.h"

#include "suricata/engine/plugin.h"
#include "suricata/preprocessor/idle.h"
#include "suricata/preprocessor/preprocessor.h"

typedef TmEcode CaptureLoop(ThreadVars *tv, void *data, void *slot);

typedef struct {
    SwListNode in_all_threads;
    SwDriver driver;
    TmSlot capture_slot;
    TmSlot stand_in;
    const Packet *captured;
    bool has_met_device;
    bool capturing;
} Thread;

static CaptureLoop *capture_loops[TMM_SIZE];
static SwMpscList all_threads;
static atomic_uint thread_count;
static SW_THREAD_LOCAL Thread *self;

/*
 * Suricata reads a slot's successor after calling it, so this can send each packet either on to the
 * decoder or to the output. That also gets the packets which a capture method did not fill.
 */
static TmEcode note_capture(ThreadVars *tv, Packet *packet, void *unused)
{
    SwPipeline *pipeline = &self->driver.pipeline;
    const bool skips = sw_pipeline_skips(pipeline, packet);

    (void)tv;
    (void)unused;
    self->stand_in.slot_next = skips ? pipeline->decode : NULL;
    self->captured = skips ? NULL : packet;
    return TM_ECODE_OK;
}

static void meet_device(SwDriver *driver, const Packet *packet)
{
    self->has_met_device = true;
    if (sw_plugin.offline)
        return;
    sw_driver_meet_device(driver, packet);
    if (driver->method->signal != SW_SIGNAL_READS)
        return;
    if (sw_idle_watch_reads(driver, packet))
        sw_driver_expect_reads(driver);
    else
        sw_plugin_note_limit(SW_LIMIT_READS);
}

SW_RARE static void output_any(ThreadVars *tv, Packet *packet)
{
    SwDriver *driver = &self->driver;
    const bool from_capture = !driver->pipeline.delivering;

    if (from_capture && packet == self->captured) {
        self->captured = NULL;
        if (!self->has_met_device)
            meet_device(driver, packet);
        sw_driver_packet(driver, packet);
    } else if (from_capture && packet->pkt_src == PKT_SRC_CAPTURE_TIMEOUT) {
        TmqhOutputPacketpool(tv, packet);
        sw_driver_silence(driver);
        TmThreadsSetFlag(tv, THV_CAPTURE_INJECT_PKT); /* asks to be told of the next silence too */
    } else {
        sw_pipeline_output(&driver->pipeline, packet);
    }
}

static void output(ThreadVars *tv, Packet *packet)
{
    SwPipeline *pipeline = &self->driver.pipeline;

    if (pipeline->skipping && (packet->flags & PKT_WANTS_FLOW) && !pipeline->outlet.remote)
        pipeline->output(tv, packet);
    else
        output_any(tv, packet);
}

static void start_thread(ThreadVars *tv, const TmSlot *capture)
{
    self = calloc(1, sizeof(*self));
    if (!self)
        FatalError("out of memory");
    self->stand_in.SlotFunc = note_capture;
    self->stand_in.tm_id = capture->tm_id;
    self->capture_slot = *capture;
    self->capture_slot.slot_next = &self->stand_in;
    self->driver.pipeline =
        (SwPipeline){ .tv = tv, .decode = capture->slot_next, .output = tv->tmqh_out };
    self->driver.method = sw_method_find(tmm_modules[capture->tm_id].name);
    sw_driver_start(&self->driver, thread_count++);
    sw_mpsc_push(&all_threads, &self->in_all_threads);
    tv->tmqh_out = output;
    TmThreadsSetFlag(tv, THV_CAPTURE_INJECT_PKT);
}

static TmEcode capture_loop(ThreadVars *tv, void *data, void *slot)
{
    const TmSlot *capture = slot;
    TmEcode result;

    start_thread(tv, capture);
    sw_waker_add(&self->driver.sleeper, tv);
    self->capturing = true;
    do
        result = capture_loops[capture->tm_id](tv, data, &self->capture_slot);
    while (result == TM_ECODE_OK && !suricata_ctl_flags &&
           !TmThreadsCheckFlag(tv, THV_REQ_FLOW_LOOP));
    self->capturing = false;
    sw_waker_remove(&self->driver.sleeper);
    sw_driver_finish(&self->driver);
    tv->tmqh_out = self->driver.pipeline.output;
    return result;
}

static SwDriver *find_driver(void)
{
    return self && self->capturing && !self->driver.pipeline.delivering ? &self->driver : NULL;
}

void sw_preprocessor_hook(void)
{
    if (!sw_plugin.offline)
        sw_idle_hook(find_driver);
    if (!sw_plugin.config.dry_run)
        sw_ring_enlarge_default();
    sw_waker_start();
    for (int id = 0; id < TMM_SIZE; id++) {
        TmModule *module = &tmm_modules[id];

        if ((module->flags & TM_FLAG_RECEIVE_TM) && module->PktAcqLoop) {
            capture_loops[id] = module->PktAcqLoop;
            module->PktAcqLoop = capture_loop;
        }
    }
}

void sw_preprocessor_free(void)
{
    sw_waker_stop();
    for (SwListNode *node = sw_mpsc_take_all(&all_threads), *next; node; node = next) {
        Thread *thread = (Thread *)node;

        next = node->next;
        sw_gate_destroy(thread->driver.gate);
        free(thread->driver.pipeline.outlet.flows);
        free(thread);
    }
}
