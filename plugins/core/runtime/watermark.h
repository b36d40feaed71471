/* SPDX-License-Identifier: GPL-2.0-only */
/* Holds a gate's watermark back until another thread has inspected what it was sent by then. */
#ifndef SW_WATERMARK_H
#define SW_WATERMARK_H

#include "core/base/base.h"

typedef struct {
    SwTime reached;
    SwTime pending;
    uint32_t pending_until; /* so many messages are finished */
} SwWatermark;

/* The counts are of messages, and may wrap. */
static inline SwTime sw_watermark_follow(SwWatermark *mark, SwTime of_gate, uint32_t sent,
                                         uint32_t finished)
{
    if ((int32_t)(finished - mark->pending_until) >= 0)
        *mark = (SwWatermark){ finished == sent ? of_gate : mark->pending, of_gate, sent };
    return SW_MIN(mark->reached, of_gate);
}

/* The gate has taken over packets, which may be older than any that it had. */
static inline void sw_watermark_lower(SwWatermark *mark, SwTime earliest)
{
    mark->reached = SW_MIN(mark->reached, earliest);
    mark->pending = SW_MIN(mark->pending, earliest);
}

#endif
