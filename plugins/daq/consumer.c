/* SPDX-License-Identifier: GPL-2.0-only */
#include "daq/consumer.h"

#include "core/base/clock.h"
#include "daq/reader.h"

/* More that is ready would be a queue that the gate can neither see nor reorder. */
#define MOST_READY_NS 25000000
#define LEAST_READY   8
#define DISK_NAP      (SW_MS / 2)
/* The gate needs ticks to end an overload, and to write the archive. */
#define IDLE_NAP (100 * SW_MS)
/* Records that one call may drop on its way to those that are to be inspected. */
#define SERVE_BUDGET 1024

static int64_t thread_cpu_time(void)
{
    return sw_clock_ns(CLOCK_THREAD_CPUTIME_ID);
}

void sw_consumer_collect(SwDaqInstance *instance)
{
    for (SwDaqMessage *message; (message = STAILQ_FIRST(&instance->finalized));) {
        STAILQ_REMOVE_HEAD(&instance->finalized, link);
        sw_messages_put(&instance->messages, message);
        instance->finished++;
    }
}

static void follow_cost(SwDaqInstance *instance)
{
    if (instance->batch == 0)
        return;

    const int64_t busy_ns = sw_clock_ns(CLOCK_MONOTONIC) - instance->busy_since;
    sw_gate_charge(instance->gate, SW_FATE_URGENT, busy_ns);
    instance->cost_ns = (3 * instance->cost_ns + busy_ns / instance->batch) / 4;
    instance->allowance = (uint32_t)SW_MAX(
        SW_MIN(MOST_READY_NS / (instance->cost_ns + 1), instance->messages.size), LEAST_READY);
}

static SwServeResult serve(SwDaqInstance *instance)
{
    SwServeResult result = SW_SERVED;

    sw_instance_tick(instance);
    for (unsigned left = SERVE_BUDGET; left > 0 && result == SW_SERVED; left--)
        result = sw_gate_serve(instance->gate, instance->now);
    return result;
}

static void await_packets(SwDaqInstance *instance, SwTime longest)
{
    const SwTime until = sw_clock_steady() + longest;

    pthread_cond_clockwait(&instance->wake, &instance->lock, CLOCK_MONOTONIC,
                           &(struct timespec){ until / SW_SECOND, until % SW_SECOND * 1000 });
}

/* No more than can go straight to Snort, so that a file stays in its order. */
static void read_file(SwDaqInstance *instance)
{
    const unsigned vacant = instance->messages.size - instance->messages.taken_count;

    pthread_mutex_unlock(&instance->lock);
    sw_reader_take_batch(instance, SW_MIN(vacant, instance->allowance));
    pthread_mutex_lock(&instance->lock);
}

/* Returns once some are ready, or with the reason why none is. */
static DAQ_RecvStatus fill(SwDaqInstance *instance)
{
    SwTime busy_at = sw_clock_steady();

    while (!instance->interrupted) {
        const SwServeResult result = serve(instance);
        const SwTime now = sw_clock_steady();

        if (instance->messages.ready_count > 0)
            return DAQ_RSTAT_OK;
        if (result == SW_SERVE_EMPTY && instance->end != DAQ_RSTAT_OK)
            return instance->end;
        /* Snort may yet have to finish those that it has. */
        if (result != SW_SERVE_EMPTY && instance->messages.taken_count > 0)
            return DAQ_RSTAT_WOULD_BLOCK;
        busy_at = result == SW_SERVE_EMPTY ? busy_at : now;
        if (instance->process->offline && instance->end == DAQ_RSTAT_OK &&
            !sw_gate_is_crowded(instance->gate))
            read_file(instance);
        else if (now - busy_at >= instance->timeout)
            return DAQ_RSTAT_TIMEOUT;
        else
            await_packets(instance, result == SW_SERVE_EMPTY ? IDLE_NAP : DISK_NAP);
    }
    instance->attended = false;
    instance->interrupted = instance->messages.ready_count > 0;
    return instance->interrupted ? DAQ_RSTAT_OK : DAQ_RSTAT_INTERRUPTED;
}

unsigned sw_consumer_receive(SwDaqInstance *instance, unsigned most, const DAQ_Msg_t *batch[],
                             DAQ_RecvStatus *status)
{
    const SwCostlyParams *costly = &instance->process->config.costly;
    const SwDaqMessage *message;
    unsigned count = 0;

    pthread_mutex_lock(&instance->lock);
    follow_cost(instance);
    sw_consumer_collect(instance);
    instance->attended = !instance->interrupted;
    sw_gate_note_engine(instance->gate, true);
    *status = most > 0 ? fill(instance) : DAQ_RSTAT_WOULD_BLOCK;
    while (count < most && (message = sw_messages_take(&instance->messages)))
        batch[count++] = &message->message;
    pthread_mutex_unlock(&instance->lock);

    instance->batch = count;
    instance->own_stats.packets_received += count;
    instance->busy_since = instance->packet_since = sw_clock_ns(CLOCK_MONOTONIC);
    if (costly->enabled)
        sw_stopwatch_start(&instance->stopwatch, costly, instance->packet_since, thread_cpu_time);
    return count;
}

/* Snort inspects a batch in order, so the time since the previous verdict is this packet's. */
static void check_cost(SwDaqInstance *instance, const SwDaqMessage *message)
{
    SwShared *shared = &instance->process->runtime.shared;
    const SwCostlyParams *costly = &shared->config->costly;
    const int64_t end = sw_clock_ns(CLOCK_MONOTONIC);
    const SwTime spent = sw_stopwatch_excess(&instance->stopwatch, costly, instance->packet_since,
                                             end, thread_cpu_time);
    SwHeaders headers;

    instance->packet_since = end;
    sw_stopwatch_start(&instance->stopwatch, costly, end, thread_cpu_time);
    if (spent == 0 || !sw_parse(&message->frame, &shared->config->parse, &headers))
        return;

    const uint8_t *sender = headers.tuple.address[headers.sender];
    if (sw_stopwatch_convicts(&instance->stopwatch, costly, sw_hash(&shared->key, sender, 16),
                              spent, end) &&
        !(sw_gate_mark(instance->gate, message->slot, SW_MARK_COSTLY) & SW_MARK_COSTLY))
        sw_offenders_strike(&shared->offenders, sender, end / 1000);
}

void sw_consumer_finalize(SwDaqInstance *instance, const DAQ_Msg_t *message, DAQ_Verdict verdict)
{
    SwDaqMessage *own = message->priv;

    instance->own_stats.verdicts[verdict < MAX_DAQ_VERDICT ? verdict : DAQ_VERDICT_PASS]++;
    if (verdict == DAQ_VERDICT_WHITELIST || verdict == DAQ_VERDICT_IGNORE)
        sw_gate_mark(instance->gate, own->slot, SW_MARK_WORTHLESS);
    if (instance->process->config.costly.enabled)
        check_cost(instance, own);
    STAILQ_INSERT_TAIL(&instance->finalized, own, link);
}

void sw_consumer_interrupt(SwDaqInstance *instance)
{
    pthread_mutex_lock(&instance->lock);
    instance->interrupted = true;
    pthread_mutex_unlock(&instance->lock);
    pthread_cond_signal(&instance->wake);
}
