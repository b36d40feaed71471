/* SPDX-License-Identifier: GPL-2.0-only */
#include "core/outbox/draft.h"

_Static_assert(sizeof(SwHosts) == 33, "the format is fixed");

static SwBlockHeader *last_block(const SwDraft *draft)
{
    return sw_draft_block(draft, draft->blocks - 1);
}

void sw_draft_begin(SwDraft *draft, const char *interface)
{
    *draft = (SwDraft){ draft->data, interface, .blocks = 1, .backlog.earliest = SW_NEVER };
    sw_block_begin(last_block(draft), interface);
}

uint8_t *sw_draft_extend(SwDraft *draft, const SwStretch *records)
{
    if (last_block(draft)->end + records->size + SW_BLOCK_TRAILER > SW_MAX_BLOCK_SIZE) {
        if (draft->blocks == SW_JOB_BLOCKS)
            return NULL;
        draft->blocks++;
        sw_block_begin(last_block(draft), draft->interface);
    }

    SwBlockHeader *block = last_block(draft);
    uint8_t *room = (uint8_t *)block + block->end;
    block->index = block->end += records->size;
    block->packets += (uint32_t)records->amount.packets;
    block->bytes += records->amount.bytes;
    block->earliest = SW_MIN(block->earliest, records->earliest);
    block->latest = SW_MAX(block->latest, records->latest);
    return room;
}

void sw_draft_begin_flow(SwDraft *draft, const SwHosts *hosts, uint32_t context,
                         const SwStretch *backlog)
{
    const SwRecord note = {
        .length = sizeof(*hosts),
        .order = context,
        .origin = { backlog->earliest, .number = backlog->amount.bytes },
        .wire_length = context + (uint32_t)backlog->amount.packets,
        .payload = SW_NOTE_FLOW,
        .notice = true,
    };
    const uint32_t size = sw_record_size(&note);

    draft->blocks_before = draft->blocks;
    draft->last_before = *last_block(draft);

    uint8_t *room = sw_draft_extend(
        draft, &(SwStretch){ size, .earliest = backlog->earliest, .latest = backlog->earliest });
    memset(room, 0, size);
    memcpy(room, &note, sizeof(note));
    memcpy(room + sizeof(note), hosts, sizeof(*hosts));
}

void sw_draft_end_flow(SwDraft *draft, const SwStretch *backlog)
{
    sw_stretch_add(&draft->backlog, backlog);
}

void sw_draft_cancel_flow(SwDraft *draft)
{
    draft->blocks = draft->blocks_before;
    *last_block(draft) = draft->last_before;
}

void sw_draft_list_flows(const SwDraft *draft, void (*on_flow)(void *context, SwGap *gap),
                         void *context)
{
    for (uint32_t index = 0; index < draft->blocks; index++) {
        SwBlockHeader *block = sw_draft_block(draft, index);

        for (uint32_t at = sizeof(*block); at < block->index;) {
            const SwRecord *record = sw_record_at(block, at);

            if (record->notice)
                on_flow(context, &(SwGap){ *(const SwHosts *)(record + 1),
                                           .amount = { record->wire_length - record->order,
                                                       record->origin.number },
                                           record->origin.timestamp, draft->backlog.latest });
            at += sw_record_size(record);
        }
    }
}
