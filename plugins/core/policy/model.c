/* SPDX-License-Identifier: GPL-2.0-only */
#include "core/policy/model.h"

#include <math.h>

/* Returns the engine time that is left over. */
static double flow_through(SwModelQueue *queue, SwModelQueue arrived, double scale, double time)
{
    queue->seconds += arrived.seconds * scale;
    queue->bytes += arrived.bytes * scale;

    const double served = fmin(queue->seconds, time);
    queue->bytes = served < queue->seconds ? queue->bytes * (1 - served / queue->seconds) : 0;
    queue->seconds -= served;
    return time - served;
}

void sw_model_update(SwModel *model, const SwModelQueue *arrived, double span, SwLoad *load)
{
    const double scale = 1 / fmax(1 - model->unseen, 0.05);
    SwModelQueue *urgent = &model->queue[SW_FATE_URGENT];
    SwModelQueue *deferred = &model->queue[SW_FATE_DEFERRED];
    const double spare = flow_through(urgent, arrived[SW_FATE_URGENT], scale, span);

    flow_through(deferred, arrived[SW_FATE_DEFERRED], scale, spare);
    *load = (SwLoad){
        .span = span,
        .demand = arrived[SW_FATE_URGENT].seconds * scale,
        .offered = scale * (arrived[SW_FATE_URGENT].seconds + arrived[SW_FATE_DEFERRED].seconds +
                            arrived[SW_FATE_DISCARDED].seconds),
        .done = span,
        .utilisation = 1 - spare / span,
        .delay = urgent->seconds,
        .head_wait = urgent->seconds,
        .memory_fill =
            SW_CLAMP((urgent->bytes + deferred->bytes - model->disk) / model->memory, 0, 1),
        .memory_time = INFINITY,
        .backlog = deferred->seconds > 0,
    };
}
