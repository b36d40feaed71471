/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A job in memory: blocks of whole flows, one after another. Each flow is a note, the context of
 * what the engine has had of it, and then its backlog.
 */
#ifndef SW_DRAFT_H
#define SW_DRAFT_H

#include "core/flow/gaps.h"
#include "core/store/format.h"

/* NATS advises against larger messages. */
#define SW_JOB_BLOCKS   8
#define SW_MAX_JOB_SIZE (SW_JOB_BLOCKS * SW_MAX_BLOCK_SIZE)
/* A draft that is not full has room for this, although runs may leave a quarter of each block. */
#define SW_MAX_SHIPPED_FLOW (4 * SW_MB)

/* Records that lie together. */
typedef struct {
    uint32_t size;
    SwAmount amount;
    SwTime earliest;
    SwTime latest;
} SwStretch;

typedef struct {
    uint8_t *data; /* SW_MAX_JOB_SIZE */
    const char *interface;
    uint32_t blocks;
    SwStretch backlog; /* of all its flows; `size` is unused */

    /* As it was before the unfinished flow. */
    uint32_t blocks_before;
    SwBlockHeader last_before;
} SwDraft;

void sw_draft_begin(SwDraft *draft, const char *interface);

/* `backlog` sums up the flow's waiting packets, which follow `context` others. */
void sw_draft_begin_flow(SwDraft *draft, const SwHosts *hosts, uint32_t context,
                         const SwStretch *backlog);

/* Room for the records, or NULL. */
uint8_t *sw_draft_extend(SwDraft *draft, const SwStretch *records);

/* One of these two follows every beginning. */
void sw_draft_end_flow(SwDraft *draft, const SwStretch *backlog);
void sw_draft_cancel_flow(SwDraft *draft);

/* Describes the backlog of each flow as a gap. */
void sw_draft_list_flows(const SwDraft *draft, void (*on_flow)(void *context, SwGap *gap),
                         void *context);

static inline SwBlockHeader *sw_draft_block(const SwDraft *draft, uint32_t index)
{
    return (SwBlockHeader *)(draft->data + index * SW_MAX_BLOCK_SIZE);
}

static inline bool sw_draft_is_full(const SwDraft *draft)
{
    return draft->blocks > 2;
}

static inline void sw_stretch_add(SwStretch *total, const SwStretch *part)
{
    total->size += part->size;
    sw_amount_add(&total->amount, part->amount.packets, part->amount.bytes);
    total->earliest = SW_MIN(total->earliest, part->earliest);
    total->latest = SW_MAX(total->latest, part->latest);
}

#endif
