/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The messages that Snort gets: copies, since the base module's own must go back at once. The
 * caller locks.
 */
#ifndef SW_MESSAGES_H
#define SW_MESSAGES_H

#include "core/gate/engine.h"
#include "daq/api.h"

#include <sys/queue.h>

/* So many fit a frame's host flags. */
#define SW_MAX_SOURCES 256

typedef struct SwDaqMessage {
    DAQ_Msg_t message;
    DAQ_PktHdr_t header;
    SwFrame frame;
    uint32_t slot;
    STAILQ_ENTRY(SwDaqMessage) link;
} SwDaqMessage;

typedef struct {
    SwDaqMessage *all;
    uint8_t *data;
    uint32_t size;
    uint32_t snap_length;
    STAILQ_HEAD(, SwDaqMessage) vacant;
    STAILQ_HEAD(, SwDaqMessage) ready; /* for Snort to take */
    uint32_t ready_count;
    uint32_t taken_count;
    /* What headers say of where a packet came from, which a stored frame has no room for. */
    DAQ_PktHdr_t sources[SW_MAX_SOURCES];
    unsigned source_count;
} SwDaqMessages;

/* They must not move afterwards. */
bool sw_messages_init(SwDaqMessages *messages, DAQ_ModuleInstance_h owner, uint32_t size,
                      uint32_t snap_length);
void sw_messages_free(SwDaqMessages *messages);

/* For a packet of the base module's. */
SwFrame sw_messages_frame_of(SwDaqMessages *messages, const DAQ_Msg_t *base, uint16_t link_type);

/* Makes one ready. False if none is vacant. With `restarts`, Snort begins its flow anew. */
bool sw_messages_add(SwDaqMessages *messages, const SwFrame *frame, uint32_t slot, bool restarts);

/* NULL if none is ready. */
SwDaqMessage *sw_messages_take(SwDaqMessages *messages);
void sw_messages_put(SwDaqMessages *messages, SwDaqMessage *message);

#endif
