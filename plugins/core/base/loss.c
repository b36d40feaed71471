/* SPDX-License-Identifier: GPL-2.0-only */
#include "core/base/loss.h"

const char *sw_reason_name(SwReason reason)
{
    static const char *const names[SW_REASONS] = {
        [SW_REASON_CUTOFF] = "cutoff",
        [SW_REASON_OVERLOAD] = "overload",
        [SW_REASON_SPOOL_FULL] = "spool_full",
        [SW_REASON_MAX_DELAY] = "max_delay",
        [SW_REASON_DISK_FAULT] = "disk_fault",
        [SW_REASON_COMMAND] = "command",
        [SW_REASON_SHUTDOWN] = "shutdown",
        [SW_REASON_SAVED] = "saved",
        [SW_REASON_ENGINE_FAULT] = "engine_fault",
        [SW_REASON_SHIPPED] = "shipped",
    };

    return names[reason];
}

void sw_loss_add(SwLoss *total, const SwLoss *part)
{
    if (!part->any)
        return;
    if (!total->any || part->offset < total->offset) {
        total->offset = part->offset;
        total->reason = part->reason;
    }
    for (int side = 0; side < 2; side++)
        sw_amount_add(&total->sent[side], part->sent[side].packets, part->sent[side].bytes);
    total->payload += part->payload;
    total->any = true;
}
