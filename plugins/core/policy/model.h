/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The queues of a dry run. Every packet is really inspected, so the real load says nothing of
 * what shedding would have achieved. This charges the measured cost of each packet to the queue
 * that it would have joined, or to none, and the controllers act on those queues instead.
 */
#ifndef SW_MODEL_H
#define SW_MODEL_H

#include "core/policy/load.h"

/* What would have become of a packet. Outside a dry run, every packet counts as urgent. */
typedef enum { SW_FATE_URGENT, SW_FATE_DEFERRED, SW_FATE_DISCARDED, SW_FATES } SwFate;

typedef struct {
    double seconds; /* of engine time */
    double bytes;
} SwModelQueue;

typedef struct {
    double memory;
    double disk;
    double unseen; /* share of packets that the kernel drops, which shedding would have let in */
    SwModelQueue queue[SW_FATE_DISCARDED];
} SwModel;

/* `arrived` is what each queue took in over the last `span` seconds. */
void sw_model_update(SwModel *model, const SwModelQueue *arrived, double span, SwLoad *load);

#endif
