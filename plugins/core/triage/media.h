/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Tells audio and video calls, which cost the engine time for next to nothing: by RTP's header,
 * sooner if SDP has announced the port (after RTPTracker), or by the shape of speech (after
 * Skypeness). An announcement alone never suffices, and a flow is media only while it looks so.
 */
#ifndef SW_MEDIA_H
#define SW_MEDIA_H

#include "core/packet/parse.h"

/* Of the side that spoke first. All zero is a start. */
typedef struct {
    bool started;
    uint8_t side;
    bool announced;
    uint8_t in_sequence; /* RTP packets in a row */
    uint32_t source;
    uint16_t sequence;

    uint8_t packets; /* of the window so far */
    uint8_t windows; /* like speech, in a row */
    uint32_t bytes;
    uint32_t since_ms;
    uint32_t span_ms; /* of the window before */
} SwMediaState;

#define SW_ANNOUNCEMENTS 4096

typedef struct {
    struct {
        uint32_t tag;
        uint32_t second;
    } list[SW_ANNOUNCEMENTS];
} SwAnnouncements;

/* Enters the addresses and ports that a SIP message's SDP names. */
void sw_media_note_sdp(SwAnnouncements *announcements, const uint8_t *message, size_t length,
                       SwTime timestamp);

/* For each datagram with a payload that is not DNS. Returns whether its flow is media now. */
bool sw_media_follow(SwMediaState *state, const SwAnnouncements *announcements,
                     const SwHeaders *headers, SwTime timestamp);

#endif
