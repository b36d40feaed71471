/* SPDX-License-Identifier: GPL-2.0-only */
/* What the engine did not get of one flow. The gate reports it in parts, and the engine adds up. */
#ifndef SW_LOSS_H
#define SW_LOSS_H

#include "core/base/base.h"

typedef enum {
    SW_REASON_CUTOFF,
    SW_REASON_OVERLOAD,
    SW_REASON_SPOOL_FULL,
    SW_REASON_MAX_DELAY,
    SW_REASON_DISK_FAULT,
    SW_REASON_COMMAND,
    SW_REASON_SHUTDOWN,
    SW_REASON_SAVED, /* at shutdown, for a replay */
    SW_REASON_ENGINE_FAULT,
    SW_REASON_SHIPPED, /* to be inspected elsewhere, so no gap */
    SW_REASONS,
} SwReason;

const char *sw_reason_name(SwReason reason);

typedef struct {
    SwAmount sent[2]; /* by each side, as the engine would have counted it */
    uint64_t payload;
    uint64_t offset; /* the payload before the earliest of it */
    SwReason reason; /* for that earliest part */
    bool any;
} SwLoss;

void sw_loss_add(SwLoss *total, const SwLoss *part);

static inline SwAmount sw_loss_amount(const SwLoss *loss)
{
    return (SwAmount){ loss->sent[0].packets + loss->sent[1].packets,
                       loss->sent[0].bytes + loss->sent[1].bytes };
}

#endif
