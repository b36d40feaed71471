/* SPDX-License-Identifier: GPL-2.0-only */
#include "daq/messages.h"

#include <stdlib.h>
#include <string.h>

/* The others are about one packet or flow, and need not hold once it has waited. */
#define SOURCE_FLAGS (DAQ_PKT_FLAG_NOT_FORWARDING | DAQ_PKT_FLAG_IGNORE_VLAN | SIGNIFICANT_GROUPS)
#ifdef DAQ_PKT_FLAG_SIGNIFICANT_GROUPS
#define SIGNIFICANT_GROUPS DAQ_PKT_FLAG_SIGNIFICANT_GROUPS
#else
#define SIGNIFICANT_GROUPS 0
#endif

bool sw_messages_init(SwDaqMessages *messages, DAQ_ModuleInstance_h owner, uint32_t size,
                      uint32_t snap_length)
{
    *messages = (SwDaqMessages){ .all = calloc(size, sizeof(SwDaqMessage)),
                                 .data = calloc(size, snap_length),
                                 .size = size,
                                 .snap_length = snap_length };
    STAILQ_INIT(&messages->vacant);
    STAILQ_INIT(&messages->ready);
    for (uint32_t i = 0; messages->all && messages->data && i < size; i++) {
        SwDaqMessage *each = &messages->all[i];

        each->message = (DAQ_Msg_t){ .type = DAQ_MSG_TYPE_PACKET,
                                     .hdr = &each->header,
                                     .hdr_len = sizeof(each->header),
                                     .data = messages->data + (size_t)i * snap_length,
                                     .owner = owner,
                                     .priv = each };
        STAILQ_INSERT_TAIL(&messages->vacant, each, link);
    }
    return messages->all && messages->data;
}

void sw_messages_free(SwDaqMessages *messages)
{
    free(messages->all);
    free(messages->data);
}

/* Once the table is full, a new source passes for the last. */
static unsigned source_of(SwDaqMessages *messages, const DAQ_PktHdr_t *header)
{
    DAQ_PktHdr_t source;
    unsigned index = 0;

    /* Field by field, so that the padding is zero. */
    memset(&source, 0, sizeof(source));
    source.ingress_index = header->ingress_index;
    source.egress_index = header->egress_index;
    source.ingress_group = header->ingress_group;
    source.egress_group = header->egress_group;
    source.address_space_id = header->address_space_id;
    source.flags = header->flags & SOURCE_FLAGS;
#if SW_DAQ_SINCE(7)
    source.tenant_id = header->tenant_id;
#endif
    while (index < messages->source_count &&
           /* NOLINTNEXTLINE(bugprone-suspicious-memory-comparison,cert-exp42-c,cert-flp37-c) */
           memcmp(&messages->sources[index], &source, sizeof(source)) != 0)
        index++;
    if (index == messages->source_count && index < SW_MAX_SOURCES)
        memcpy(&messages->sources[messages->source_count++], &source, sizeof(source));
    return SW_MIN(index, SW_MAX_SOURCES - 1);
}

SwFrame sw_messages_frame_of(SwDaqMessages *messages, const DAQ_Msg_t *base, uint16_t link_type)
{
    const DAQ_PktHdr_t *header = base->hdr;
    const uint32_t length = SW_MIN(base->data_len, messages->snap_length);
    const bool truncated = header->pktlen > length;

    return (SwFrame){
        .data = base->data,
        .length = length,
        .origin = {
            .timestamp = header->ts.tv_sec * SW_SECOND + header->ts.tv_usec,
            .number = truncated ? header->pktlen : 0,
            .link_type = link_type,
            .host_flags = (uint16_t)(source_of(messages, header) << SW_FRAME_PORT_SHIFT |
                                     (truncated ? SW_FRAME_TRUNCATED : 0)),
        },
    };
}

bool sw_messages_add(SwDaqMessages *messages, const SwFrame *frame, uint32_t slot, bool restarts)
{
    SwDaqMessage *added = STAILQ_FIRST(&messages->vacant);
    const SwOrigin *origin = &frame->origin;

    if (!added)
        return false;
    STAILQ_REMOVE_HEAD(&messages->vacant, link);
    added->frame = *frame;
    added->frame.data = memcpy(added->message.data, frame->data, frame->length);
    added->slot = slot;
    added->message.data_len = frame->length;
    added->header = messages->sources[origin->host_flags >> SW_FRAME_PORT_SHIFT];
    added->header.ts =
        (struct timeval){ origin->timestamp / SW_SECOND, origin->timestamp % SW_SECOND };
    added->header.pktlen = SW_MAX(frame->length, (uint32_t)origin->number);
    added->header.flags |= restarts ? DAQ_PKT_FLAG_NEW_FLOW : 0;
    STAILQ_INSERT_TAIL(&messages->ready, added, link);
    messages->ready_count++;
    return true;
}

SwDaqMessage *sw_messages_take(SwDaqMessages *messages)
{
    SwDaqMessage *first = STAILQ_FIRST(&messages->ready);

    if (first) {
        STAILQ_REMOVE_HEAD(&messages->ready, link);
        messages->ready_count--;
        messages->taken_count++;
    }
    return first;
}

/* The latest is used first, while it is in the cache. */
void sw_messages_put(SwDaqMessages *messages, SwDaqMessage *message)
{
    STAILQ_INSERT_HEAD(&messages->vacant, message, link);
    messages->taken_count--;
}
