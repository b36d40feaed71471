/* SPDX-License-Identifier: GPL-2.0-only */
#include "afpacket/locality.h"

#include <stdlib.h>
#include <string.h>

#define BATCH_PACKETS 2048
#define BATCH_BYTES   (2 * SW_MB)
#define NONE          0

typedef struct {
    SwFrame frame;
    SwLabel label;
    uint16_t next; /* on the same port */
} Entry;

struct SwLocality {
    SwTime delay;
    SwTime due;
    SwLocalityOutput *output;
    void *context;
    uint16_t count;
    uint16_t groups;
    uint32_t used;
    uint16_t first_of_group[BATCH_PACKETS];
    uint16_t last_on_port[UINT16_MAX + 1];
    Entry entries[BATCH_PACKETS + 1]; /* from 1, so that 0 can be NONE */
    uint8_t data[BATCH_BYTES];
};

SwLocality *sw_locality_create(SwTime delay, SwLocalityOutput *output, void *context)
{
    SwLocality *locality = calloc(1, sizeof(*locality));

    if (locality) {
        locality->delay = delay;
        locality->output = output;
        locality->context = context;
    }
    return locality;
}

void sw_locality_destroy(SwLocality *locality)
{
    free(locality);
}

static uint16_t service_of(const SwLabel *label)
{
    return SW_MIN(label->headers.tuple.port[0], label->headers.tuple.port[1]);
}

void sw_locality_add(SwLocality *locality, const SwFrame *frame, const SwLabel *label, SwTime now)
{
    /* An ICMP error may belong to any flow, FTP spans ports, and a fragment's label does not keep.
     */
    const bool barrier =
        label->datagram || label->control != 0 || (!label->parsed && label->headers.ip);

    if (barrier || locality->count == BATCH_PACKETS || frame->length > BATCH_BYTES - locality->used)
        sw_locality_flush(locality);
    if (barrier || frame->length > BATCH_BYTES) {
        locality->output(locality->context, frame, label);
        return;
    }
    if (locality->count == 0)
        locality->due = now + locality->delay;

    const uint16_t index = ++locality->count;
    Entry *entry = &locality->entries[index];
    *entry = (Entry){ *frame, *label, NONE };
    entry->frame.data = memcpy(locality->data + locality->used, frame->data, frame->length);
    if (label->headers.ip)
        entry->label.headers.ip = entry->frame.data + (label->headers.ip - frame->data);
    locality->used += frame->length;

    uint16_t *last = &locality->last_on_port[service_of(label)];
    if (*last == NONE)
        locality->first_of_group[locality->groups++] = index;
    else
        locality->entries[*last].next = index;
    *last = index;
}

SwTime sw_locality_due(const SwLocality *locality)
{
    return locality->count > 0 ? locality->due : SW_NEVER;
}

void sw_locality_flush(SwLocality *locality)
{
    for (unsigned group = 0; group < locality->groups; group++) {
        uint16_t index = locality->first_of_group[group];

        locality->last_on_port[service_of(&locality->entries[index].label)] = NONE;
        for (; index != NONE; index = locality->entries[index].next)
            locality->output(locality->context, &locality->entries[index].frame,
                             &locality->entries[index].label);
    }
    locality->count = locality->groups = 0;
    locality->used = 0;
}
