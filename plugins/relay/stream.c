/* SPDX-License-Identifier: GPL-2.0-only */
#include "relay/stream.h"

#include "relay/checksum.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

typedef struct {
    uint32_t seconds;
    uint32_t microseconds;
    uint32_t captured;
    uint32_t length;
} RecordHeader;

static void append(SwStream *stream, const void *data, uint32_t size)
{
    memcpy(stream->buffer + stream->length, data, size);
    stream->length += size;
}

static void clear(SwStream *stream)
{
    stream->length = stream->written = stream->first_record = stream->packets = 0;
}

void sw_stream_begin(SwStream *stream, int fd, uint16_t link_type)
{
    enum { MAJOR = 2, MINOR = 4 };
    const uint32_t header[] = { 0xa1b2c3d4, MINOR << 16 | MAJOR,   0,
                                0,          SW_STREAM_SNAP_LENGTH, link_type };

    stream->fd = fd;
    clear(stream);
    append(stream, header, sizeof(header));
    stream->first_record = stream->length;
}

void sw_stream_add(SwStream *stream, const SwFrame *frame)
{
    const RecordHeader header = {
        .seconds = (uint32_t)(frame->origin.timestamp / SW_SECOND),
        .microseconds = (uint32_t)(frame->origin.timestamp % SW_SECOND),
        .captured = SW_MIN(frame->length, SW_STREAM_SNAP_LENGTH),
        .length = frame->length,
    };

    append(stream, &header, sizeof(header));
    append(stream, frame->data, header.captured);
    /* A pcap stream cannot say so, and Snort and Zeek ignore a segment with a bad checksum. */
    if ((frame->origin.host_flags & SW_FRAME_IGNORE_CHECKSUM) && header.captured == frame->length)
        sw_checksum_complete(frame, stream->buffer + stream->length - frame->length);
    stream->packets++;
}

bool sw_stream_write(SwStream *stream)
{
    const ssize_t written =
        write(stream->fd, stream->buffer + stream->written, stream->length - stream->written);

    /* Whoever made the pipe may have left it non-blocking. */
    if (written < 0 && errno == EAGAIN)
        return poll(&(struct pollfd){ .fd = stream->fd, .events = POLLOUT }, 1, -1) >= 0 ||
               errno == EINTR;
    if (written < 0)
        return errno == EINTR;
    stream->written += (uint32_t)written;
    if (stream->written == stream->length)
        clear(stream);
    return true;
}

SwAmount sw_stream_abandon(SwStream *stream)
{
    SwAmount unwritten = { 0 };

    for (uint32_t end = stream->first_record; end < stream->length;) {
        RecordHeader header;

        memcpy(&header, stream->buffer + end, sizeof(header));
        end += (uint32_t)sizeof(header) + header.captured;
        if (end > stream->written)
            sw_amount_add(&unwritten, 1, header.length);
    }
    clear(stream);
    return unwritten;
}
