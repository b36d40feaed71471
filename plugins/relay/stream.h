/* SPDX-License-Identifier: GPL-2.0-only */
/* Writes a pcap stream in large pieces, and knows which packets the reader never got. */
#ifndef SW_RELAY_STREAM_H
#define SW_RELAY_STREAM_H

#include "core/packet/frame.h"

#define SW_STREAM_SNAP_LENGTH 262144
/* A pipe's usual capacity. More would only hide the reader's pace. */
#define SW_STREAM_PIECE (64 * SW_KB)

typedef struct {
    int fd;
    uint32_t length;
    uint32_t written;
    uint32_t first_record;
    uint32_t packets;
    uint8_t buffer[SW_STREAM_PIECE + SW_STREAM_SNAP_LENGTH + 64];
} SwStream;

void sw_stream_begin(SwStream *stream, int fd, uint16_t link_type);

/* Only while it is not full. */
void sw_stream_add(SwStream *stream, const SwFrame *frame);

static inline bool sw_stream_is_full(const SwStream *stream)
{
    return stream->length >= SW_STREAM_PIECE;
}

/* One write(), which a signal may cut short. False if it failed for good, with errno set. */
bool sw_stream_write(SwStream *stream);

/* Empties the buffer, and returns the packets that were not written whole. */
SwAmount sw_stream_abandon(SwStream *stream);

#endif
