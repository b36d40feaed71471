/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Suricata hands over one packet at a time, and takes its memory back at once. While the thread only
 * empties the ring, copies collect here, so that the gate can overlap its cache misses.
 */
#ifndef SW_BATCH_H
#define SW_BATCH_H

#include "core/gate/gate.h"

/* It stays in the first cache. */
#define SW_BATCH_BYTES (16 * SW_KB)
#define SW_BATCH_FRAMES 16

typedef struct {
    unsigned count;
    uint32_t used;
    SwFrame frames[SW_BATCH_FRAMES];
    uint8_t data[SW_BATCH_BYTES];
} SwBatch;

static inline bool sw_batch_has_room(const SwBatch *batch, const SwFrame *frame)
{
    return batch->count < SW_BATCH_FRAMES && frame->length <= SW_BATCH_BYTES - batch->used;
}

static inline void sw_batch_add(SwBatch *batch, const SwFrame *frame)
{
    SwFrame *copy = &batch->frames[batch->count++];

    *copy = *frame;
    copy->data = memcpy(batch->data + batch->used, frame->data, frame->length);
    batch->used += frame->length;
}

static inline void sw_batch_flush(SwBatch *batch, SwGate *gate, SwTime now)
{
    if (batch->count > 0)
        sw_gate_admit_batch(gate, batch->frames, batch->count, now, true);
    batch->count = batch->used = 0;
}

#endif
