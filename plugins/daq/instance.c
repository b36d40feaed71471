/* SPDX-License-Identifier: GPL-2.0-only */
#include "daq/instance.h"

#include "core/base/clock.h"

#include <inttypes.h>
#include <netinet/in.h>

static bool has_room(void *context)
{
    const SwDaqInstance *instance = context;

    return instance->attended && instance->messages.ready_count < instance->allowance &&
           !STAILQ_EMPTY(&instance->messages.vacant);
}

/*
 * Snort ignores a segment beyond its window, so after a hole it would inspect nothing more, and
 * keep the flow for an hour. Told of a new flow, it inspects what it has buffered and picks up
 * midstream.
 */
static bool restarts_flow(const SwDaqInstance *instance, const SwFrame *frame,
                          const SwAdvice *advice)
{
    SwHeaders headers;

    return (advice->flags & SW_ADVICE_AFTER_HOLE) &&
           (advice->cut == 0 || (advice->flags & SW_ADVICE_SPARED)) &&
           sw_parse(frame, &instance->process->config.parse, &headers) &&
           headers.tuple.protocol == IPPROTO_TCP;
}

static bool deliver(void *context, const SwFrame *frame, const SwAdvice *advice)
{
    SwDaqInstance *instance = context;
    const bool added = sw_messages_add(&instance->messages, frame, advice->slot,
                                       restarts_flow(instance, frame, advice));

    instance->sent += added;
    return added;
}

static bool report_gaps(void *context, const SwGapBatch *batch)
{
    return sw_service_log_gaps(((SwDaqInstance *)context)->process->service, batch);
}

static void pass_news(void *context, const SwNews *news)
{
    sw_service_log_news(((SwDaqInstance *)context)->process->service, news);
}

bool sw_instance_init(SwDaqInstance *instance, unsigned instances, SwError *error)
{
    SwDaqProcess *process = instance->process;
    /* Snort has no way to be told about a flow but by its packets. */
    const SwGateSetup setup = {
        .host = { instance, has_room, deliver, sw_host_ignore_notice, sw_host_ignore_event, NULL,
                  .report_gaps = process->settings.service.log ? report_gaps : NULL },
        .interface = instance->interface,
        .engines = 1,
        .offline = process->offline,
    };

    instance->now = process->offline ? 0 : sw_clock_steady();
    instance->allowance = instance->messages.size;
    STAILQ_INIT(&instance->finalized);
    instance->gate = sw_runtime_add_gate(&process->runtime, instances, setup, instance->now, error);
    if (instance->gate)
        sw_gate_note_engine(instance->gate, false);
    return instance->gate != NULL;
}

void sw_instance_admit(SwDaqInstance *instance, const DAQ_Msg_t *const *batch, unsigned count)
{
    for (unsigned i = 0; i < count; i++) {
        if (batch[i]->type != DAQ_MSG_TYPE_PACKET)
            continue;

        const SwFrame frame =
            sw_messages_frame_of(&instance->messages, batch[i], instance->link_type);
        if (instance->process->offline)
            instance->now = SW_MAX(instance->now, frame.origin.timestamp);
        sw_gate_admit(instance->gate, &frame, instance->now, false);
    }
}

static void post(SwDaqInstance *instance, SwPostKind kind)
{
    SwStats stats = sw_gate_stats(instance->gate);

    stats.gauges.watermark = sw_watermark_follow(&instance->watermark, stats.gauges.watermark,
                                                 instance->sent, instance->finished);
    sw_runtime_post(&instance->process->runtime, instance->index, &stats,
                    instance->process->offline ? instance->now : sw_clock_wall(), kind, pass_news,
                    instance);
}

void sw_instance_tick(SwDaqInstance *instance)
{
    if (!instance->process->offline)
        instance->now = sw_clock_steady();
    if (sw_gate_tick(instance->gate, instance->now))
        post(instance, SW_POST_IF_FREE);
}

void sw_instance_save(SwDaqInstance *instance)
{
    SwRuntime *runtime = &instance->process->runtime;

    /* Only if Snort has stopped by itself, as at its -n. */
    if (instance->messages.ready_count > 0)
        sw_log(runtime->log, true,
               "Snort stopped before it took %" PRIu32 " packets that count as inspected",
               instance->messages.ready_count);
    sw_gate_note_engine(instance->gate, false);
    sw_gate_unplug(instance->gate);
    sw_runtime_save(runtime, instance->gate, instance->now, sw_clock_steady() + SW_SAVE_TIMEOUT);
    post(instance, SW_POST_FINAL);
}
