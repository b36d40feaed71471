/* SPDX-License-Identifier: GPL-2.0-only */
/* A worker's side of the capture module: it turns messages into packets, notices and events. */
#include "suricata/capture/workers.h"

#include "core/base/clock.h"
#include "suricata/engine/convert.h"
#include "suricata/engine/events.h"
#include "suricata/engine/plugin.h"
#include "suricata/engine/worker.h"

#define BATCH        64
#define IDLE_TIMEOUT (100 * SW_MS)
/* Suricata wakes a parked worker for all that it needs, but for the periodic flush of its logs. */
#define PARKED_TIMEOUT (10 * SW_SECOND)

/* What comes from one capture thread. */
typedef struct {
    SwWorkerLink *link;
    SwOutlet outlet;
} Inlet;

typedef struct {
    SwWorkers *group;
    ThreadVars *tv;
    TmSlot *decode;
    SwEventWriter events;
    atomic_bool parked; /* it sleeps, or is about to, until it is woken */
    Inlet inlets[SW_MAX_CAPTURE_THREADS];
    SwChannel *channels[SW_MAX_CAPTURE_THREADS];
} Worker;

static bool inspect(Worker *worker, Inlet *inlet, const SwPacketMessage *message, SwTime sent)
{
    const SwFrame frame = sw_message_frame(message);
    SwInterface *interface =
        worker->group->interfaces[frame.origin.host_flags >> SW_FRAME_PORT_SHIFT];
    Packet *packet = sw_packet_of_frame(&frame, interface->device, true);

    if (!packet) {
        interface->port.errors++;
        return true;
    }
    sw_interface_stamp(interface, packet);
    return sw_worker_deliver(worker->tv, worker->decode, packet, &inlet->outlet, &message->advice,
                             sw_meta_time(sent));
}

static bool handle(Worker *worker, Inlet *inlet, const SwMessage *message)
{
    SwNotice notice;

    switch (message->kind) {
    case SW_MESSAGE_PACKET:
        return inspect(worker, inlet, sw_message_body(message), message->sent);
    case SW_MESSAGE_NOTICE:
        notice = sw_message_notice(message);
        sw_worker_notify(worker->tv, &inlet->outlet, &notice, inlet->outlet.flows[notice.slot],
                         sw_clock_coarse() - message->sent);
        return true;
    case SW_MESSAGE_FLOW_EVENT:
        sw_events_flow(&worker->events, sw_message_body(message));
        return true;
    case SW_MESSAGE_GAPS:
        sw_events_gaps(&worker->events, sw_message_body(message));
        return true;
    default:
        sw_events_news(&worker->events, sw_message_body(message));
        return true;
    }
}

/* Returns how many messages it dealt with, or -1 if the engine failed. */
static int take_turn(Worker *worker)
{
    int handled = 0;

    for (Inlet *inlet = worker->inlets; inlet < worker->inlets + worker->group->threads; inlet++) {
        SwChannel *channel = &inlet->link->channel;
        const SwMessage *message;

        for (unsigned i = 0; i < BATCH && (message = sw_channel_next(channel)); i++, handled++) {
            if (!handle(worker, inlet, message))
                return -1;
            sw_channel_finish(channel, message,
                              atomic_load_explicit(&inlet->outlet.cost_ns, memory_order_relaxed));
        }
    }
    return handled;
}

/* The capture threads have the last word, as they know when the backlog is done with. */
static bool has_ended(const Worker *worker)
{
    bool ended = true;

    if (!suricata_ctl_flags && !TmThreadsCheckFlag(worker->tv, THV_KILL | THV_REQ_FLOW_LOOP))
        return false;
    for (unsigned i = 0; i < worker->group->threads; i++) {
        sw_capture_thread_stop(worker->group->captures[i]);
        ended &= sw_channel_has_ended(worker->channels[i]);
    }
    return ended;
}

static void attend(const Worker *worker, bool attended)
{
    for (unsigned i = 0; i < worker->group->threads; i++) {
        if (attended)
            pthread_getcpuclockid(pthread_self(), &worker->inlets[i].link->cpu_clock);
        worker->inlets[i].link->attended = attended;
    }
}

/*
 * `parked` is set before the look for work, and Suricata calls break_loop() after adding some. It
 * sets some flags only after that, so this then returns false, and the next sleep is a short one.
 */
static bool rest(Worker *worker, bool parked)
{
    if (parked)
        worker->parked = true;
    TmThreadsCaptureHandleTimeout(worker->tv, NULL);
    if (parked)
        StatsSyncCounters(sw_counters_of(worker->tv));
    sw_channels_wait(worker->channels, worker->group->threads,
                     parked ? PARKED_TIMEOUT : IDLE_TIMEOUT);
    return !parked || atomic_exchange(&worker->parked, false);
}

/* Suricata calls it for a flow that has timed out, for a rule reload, and to stop. */
static TmEcode break_loop(ThreadVars *tv, void *data)
{
    Worker *worker = data;

    (void)tv;
    if (worker && atomic_exchange(&worker->parked, false))
        sw_wakeup_ring(worker->channels[0]->wakeup);
    return TM_ECODE_OK;
}

static TmEcode receive_loop(ThreadVars *tv, void *data, void *slot)
{
    Worker *worker = data;
    const SwWorkers *group = worker->group;
    int handled = 0;
    bool idle = false;

    tv->break_loop = sw_plugin.config.capture.park;
    worker->decode = ((TmSlot *)slot)->slot_next;
    sw_events_open(&worker->events, tv, group->interface_count == 1 ? group->ports[0]->name : "");
    attend(worker, true);
    TmThreadsSetFlag(tv, THV_RUNNING);
    while (!has_ended(worker) && (handled = take_turn(worker)) >= 0) {
        idle = handled == 0 && rest(worker, idle && sw_plugin.config.capture.park);
        StatsSyncCountersIfSignalled(sw_counters_of(tv));
    }
    attend(worker, false);
    sw_events_close(&worker->events);
    return handled < 0 ? TM_ECODE_FAILED : TM_ECODE_OK;
}

static TmEcode receive_deinit(ThreadVars *tv, void *data)
{
    Worker *worker = data;

    (void)tv;
    for (unsigned i = 0; i < worker->group->threads; i++)
        free(worker->inlets[i].outlet.flows);
    free(worker);
    return TM_ECODE_OK;
}

static TmEcode receive_init(ThreadVars *tv, const void *argument, void **data)
{
    SwWorkers *group = (SwWorkers *)argument;
    const unsigned index = group->hired++;
    Worker *worker = calloc(1, sizeof(*worker));

    if (!worker)
        return TM_ECODE_FAILED;
    *worker = (Worker){ .group = group, .tv = tv };
    for (unsigned i = 0; i < group->threads; i++) {
        Inlet *inlet = &worker->inlets[i];

        inlet->link = sw_capture_thread_link(group->captures[i], index);
        inlet->outlet.gate = inlet->link->gate;
        inlet->outlet.remote = inlet->outlet.worker_decodes = true;
        inlet->outlet.flows = calloc(sw_gate_slots(inlet->link->gate), sizeof(SwEngineId));
        worker->channels[i] = &inlet->link->channel;
        if (!inlet->outlet.flows) {
            receive_deinit(tv, worker);
            return TM_ECODE_FAILED;
        }
    }
    *data = worker;
    return TM_ECODE_OK;
}

static TmEcode decode(ThreadVars *tv, Packet *packet, void *data)
{
    DecodeUpdatePacketCounters(tv, data, packet);
    DecodeLinkLayer(tv, data, packet->datalink, packet, GET_PKT_DATA(packet), GET_PKT_LEN(packet));
    PacketDecodeFinalize(tv, data, packet);
    return TM_ECODE_OK;
}

static TmEcode decode_init(ThreadVars *tv, const void *unused, void **data)
{
    (void)unused;
    *data = DecodeThreadVarsAlloc(tv);
    if (!*data)
        return TM_ECODE_FAILED;
    DecodeRegisterPerfCounters(*data, tv);
    return TM_ECODE_OK;
}

static TmEcode decode_deinit(ThreadVars *tv, void *data)
{
    DecodeThreadVarsFree(tv, data);
    return TM_ECODE_OK;
}

void sw_workers_register_modules(TmModule *receive, TmModule *decoder)
{
    *receive = (TmModule){
        .name = "ReceiveSpillway",
        .ThreadInit = receive_init,
        .PktAcqLoop = receive_loop,
        .PktAcqBreakLoop = break_loop,
        .ThreadDeinit = receive_deinit,
        .flags = TM_FLAG_RECEIVE_TM,
    };
    *decoder = (TmModule){
        .name = "DecodeSpillway",
        .ThreadInit = decode_init,
        .Func = decode,
        .ThreadDeinit = decode_deinit,
        .flags = TM_FLAG_DECODE_TM,
    };
}
