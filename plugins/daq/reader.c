/* SPDX-License-Identifier: GPL-2.0-only */
#include "daq/reader.h"

#include "core/base/clock.h"
#include "core/base/thread.h"

#include <sched.h>
#include <unistd.h>

#define COUNT_PERIOD (100 * SW_MS)
/* A ring hands over a block that is not full only after a timeout. */
#define RING_LATENCY (100 * SW_MS)
/* For a base module that does not wait by itself, and for a batch to build up. */
#define NAP           (SW_MS / 2)
#define STOP_PATIENCE 2 /* seconds */

static bool is_final(DAQ_RecvStatus status)
{
    return status == DAQ_RSTAT_EOF || status == DAQ_RSTAT_ERROR || status == DAQ_RSTAT_INVALID;
}

typedef struct {
    const DAQ_Msg_t *messages[SW_DAQ_BATCH];
    unsigned count;
    DAQ_RecvStatus status;
} Batch;

static void receive(SwDaqInstance *instance, unsigned most, Batch *batch)
{
    batch->status = DAQ_RSTAT_OK;
    batch->count = SW_BASE(&instance->base, msg_receive, SW_MIN(most, SW_DAQ_BATCH),
                           batch->messages, &batch->status);
}

static void admit(SwDaqInstance *instance, const Batch *batch)
{
    const unsigned count = batch->count;
    const DAQ_RecvStatus status = batch->status;

    pthread_mutex_lock(&instance->lock);
    if (count == 0 && status != DAQ_RSTAT_INTERRUPTED && !instance->process->offline)
        sw_gate_note_silence(instance->gate, sw_clock_wall() - RING_LATENCY);
    sw_instance_tick(instance);
    sw_instance_admit(instance, batch->messages, count);
    if (is_final(status)) {
        instance->end = status;
        sw_gate_unplug(instance->gate);
    }
    pthread_mutex_unlock(&instance->lock);
    if (count > 0 || is_final(status))
        pthread_cond_signal(&instance->wake);
    for (unsigned i = 0; i < count; i++)
        SW_BASE(&instance->base, msg_finalize, batch->messages[i], DAQ_VERDICT_PASS);
}

unsigned sw_reader_take_batch(SwDaqInstance *instance, unsigned most)
{
    Batch batch;

    receive(instance, most, &batch);
    admit(instance, &batch);
    return batch.count;
}

static void count(SwDaqInstance *instance)
{
    DAQ_Stats_t stats = { 0 };

    if (!instance->base.get_stats.func ||
        SW_BASE(&instance->base, get_stats, &stats) != DAQ_SUCCESS)
        return;
    pthread_mutex_lock(&instance->lock);
    instance->base_stats = stats;
    sw_gate_note_drops(instance->gate, stats.packets_received + stats.hw_packets_dropped,
                       stats.hw_packets_dropped);
    pthread_mutex_unlock(&instance->lock);
}

/* Snort has pinned the thread that started this one, and the two should not share a core. */
static void take_affinity_of_process(void)
{
    cpu_set_t cores;

    if (sched_getaffinity(getpid(), sizeof(cores), &cores) == 0)
        sched_setaffinity(0, sizeof(cores), &cores);
}

/* The pcap module, known by its lack of an inline mode, waits without end for a batch to fill. */
static unsigned batch_size(SwDaqInstance *instance)
{
    return SW_BASE_PLAIN(&instance->base, get_capabilities) & DAQ_CAPA_BLOCK ? SW_DAQ_BATCH : 1;
}

static void *run(void *argument)
{
    SwDaqInstance *instance = argument;
    const unsigned most = batch_size(instance);
    SwTime next_count = 0;
    Batch batch;

    take_affinity_of_process();
    sw_thread_outrank_engine();
    while (!instance->stopping && instance->end == DAQ_RSTAT_OK) {
        pthread_setcancelstate(PTHREAD_CANCEL_ENABLE, NULL);
        receive(instance, most, &batch);
        pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, NULL);
        admit(instance, &batch);
        if (sw_clock_coarse() >= next_count) {
            count(instance);
            next_count = sw_clock_coarse() + COUNT_PERIOD;
        }
        /* Otherwise each packet of a steady stream would wake two threads. */
        if (2 * batch.count < most)
            sw_clock_sleep(NAP);
    }
    return NULL;
}

bool sw_reader_start(SwDaqInstance *instance, SwError *error)
{
    instance->has_reader =
        sw_thread_start(&instance->reader, "SpillwayReader", run, instance, NULL, error);
    return instance->has_reader;
}

void sw_reader_stop(SwDaqInstance *instance)
{
    instance->stopping = true;
    if (instance->has_reader) {
        SW_BASE_PLAIN(&instance->base, interrupt);
        /* On a silent link the pcap module never notices. */
        if (!sw_thread_join_within(instance->reader, STOP_PATIENCE)) {
            pthread_cancel(instance->reader);
            pthread_join(instance->reader, NULL);
        }
    }
    instance->has_reader = false;
    count(instance);
}
