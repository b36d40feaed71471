/* SPDX-License-Identifier: GPL-2.0-only */
#include "core/archive/ageing.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

/* No more than so many slots' worth is thinned at once. */
#define MAX_INPUT_SLOTS 3

int sw_ageing_start(SwAgeing *ageing, const SwSlot *slots, uint32_t count, const SwPlan *plan)
{
    const SwSlot *first = &slots[plan->slot];
    const unsigned most = plan->released == SW_KEPT_KINDS ? SW_MAX_JOINED : 1;
    uint64_t size = 0;

    ageing->input_count = ageing->current = 0;
    for (const SwSlot *slot = first; slot < slots + count && ageing->input_count < most; slot++) {
        size += slot->size;
        if (slot != first &&
            (slot->level != first->level || size > MAX_INPUT_SLOTS * ageing->slot_size ||
             slot->last - first->first > ageing->slot_span))
            break;
        ageing->inputs[ageing->input_count++] = *slot;
    }

    const int error = sw_slot_begin(&ageing->writer, SW_UNFINISHED);
    if (error)
        return error;
    ageing->active = true;
    ageing->plan = *plan;
    ageing->result = (SwSlot){ .first = first->first, .level = plan->level };
    ageing->plain_size = ageing->packets = 0;
    ageing->reader = sw_slot_open(ageing->writer.folder, first, SW_SLOT_SUFFIX);
    sw_block_begin(ageing->out, "");
    return 0;
}

void sw_ageing_abandon(SwAgeing *ageing)
{
    if (ageing->active)
        sw_slot_close(&ageing->reader);
    sw_slot_abandon(&ageing->writer);
    ageing->active = false;
}

static int flush(SwAgeing *ageing)
{
    SwBlockHeader *out = ageing->out;
    int error = 0;

    if (out->end > sizeof(*out)) {
        ageing->plain_size += out->end;
        ageing->packets += out->packets;
        error = sw_slot_append(&ageing->writer, out, sw_level_is_compressed(ageing->plan.level));
    }
    sw_block_begin(out, ageing->in->interface);
    return error;
}

static int copy(SwAgeing *ageing, const SwRecord *record)
{
    const uint32_t block_size =
        (uint32_t)SW_CLAMP(ageing->slot_size, SW_MIN_BLOCK_SIZE, SW_MAX_BLOCK_SIZE);
    const int error = sw_block_has_room(ageing->out, block_size, record) ? 0 : flush(ageing);

    memcpy(sw_block_add(ageing->out, record) + 1, record + 1,
           sw_record_size(record) - sizeof(*record));
    return error;
}

static int thin_block(SwAgeing *ageing)
{
    SwBlockHeader *in = ageing->in;
    SwRecord note = { .origin.timestamp = in->earliest,
                      .order =
                          (uint32_t)SW_MIN((in->latest - in->earliest + 999) / 1000, UINT32_MAX),
                      .payload = SW_NOTE_THINNED,
                      .notice = true };
    int error = strncmp(in->interface, ageing->out->interface, sizeof(in->interface)) != 0
                    ? flush(ageing)
                    : 0;
    SwKept kind;

    for (SwRecord *record = NULL; !error && (record = sw_record_next(in, record));) {
        if (record->notice && record->payload == SW_NOTE_THINNED) {
            note.origin.number += record->origin.number;
        } else if (record->notice) {
            error = copy(ageing, record);
        } else if (sw_retention_keeps(&ageing->plan, &ageing->marked, record, &kind)) {
            if (kind != SW_KEPT_KINDS)
                ageing->result.kept[kind] += sw_record_size(record);
            error = copy(ageing, record);
        } else {
            note.origin.number++;
        }
    }
    if (error || note.origin.number == 0)
        return error;
    error = copy(ageing, &note);
    ageing->out->latest = SW_MAX(ageing->out->latest, in->latest);
    return error;
}

static int finish(SwAgeing *ageing)
{
    SwSlotWriter *writer = &ageing->writer;
    const SwFolder *folder = writer->folder;
    SwSlot *result = &ageing->result;
    char name[SW_FILE_NAME_SIZE];
    int error = flush(ageing);

    if (!error && ageing->packets > 0) {
        const double ratio = (double)sw_slot_size(writer) / (double)ageing->plain_size;

        result->last = ageing->inputs[ageing->current].last;
        for (SwKept kind = 0; kind < SW_KEPT_KINDS; kind++)
            result->kept[kind] =
                result->kept[kind] > 0 ? (uint64_t)((double)result->kept[kind] * ratio) + SW_KB : 0;
        sw_slot_name(result, SW_SLOT_SUFFIX, name);
        error = sw_segment_sync(folder, writer->segment);
        if (!error &&
            (renameat(folder->fd, SW_UNFINISHED, folder->fd, name) != 0 || fsync(folder->fd) != 0))
            error = errno;
        if (!error)
            sw_slot_finish(writer, result, ageing->out);
    }
    for (unsigned i = 0; !error && i <= ageing->current; i++)
        sw_slot_delete(folder, &ageing->inputs[i]);
    sw_ageing_abandon(ageing);
    return error;
}

int sw_ageing_step(SwAgeing *ageing)
{
    if (sw_slot_read(&ageing->reader, ageing->writer.coder, ageing->in)) {
        const int error = thin_block(ageing);

        if (error)
            sw_ageing_abandon(ageing);
        return error;
    }
    ageing->unreadable += ageing->reader.unreadable;
    /* The next input may not shrink at all, and the archive leaves room for only so much. */
    if (ageing->current + 1 == ageing->input_count ||
        sw_slot_size(&ageing->writer) > ageing->slot_size / 2)
        return finish(ageing);
    ageing->reader =
        sw_slot_open(ageing->writer.folder, &ageing->inputs[++ageing->current], SW_SLOT_SUFFIX);
    return 0;
}
