/* SPDX-License-Identifier: GPL-2.0-only */
#include "core/triage/media.h"

#include "core/base/hash.h"

#include <arpa/inet.h>
#include <stdlib.h>
#include <string.h>

#define RTP_HEADER   12
#define MAX_SKIPPED  16 /* sequence numbers */
#define IF_ANNOUNCED 4
#define OTHERWISE    30
#define CALL_SECONDS 3600

/* Speech, in windows of ten packets. */
#define WINDOW         10
#define WINDOWS        3
#define LEAST_SIZE     60
#define MOST_SIZE      200
#define MOST_JITTER_MS 15
#define MOST_GAP_MS    100
#define MOST_KBIT      150

#define LONGEST_LINE 80
#define DNS_PORT     53
#define NTP_PORT     123

/* No secret is needed: a sender can announce what it likes in any case. */
static uint64_t hash_of(const uint8_t address[16], unsigned port)
{
    uint64_t halves[2];

    memcpy(halves, address, sizeof(halves));
    return sw_rehash(sw_rehash(halves[0], halves[1]), port);
}

static void announce(SwAnnouncements *announcements, const uint8_t address[16], unsigned port,
                     SwTime timestamp)
{
    const uint64_t hash = hash_of(address, port);
    const uint32_t index = sw_hash_index(hash, SW_ANNOUNCEMENTS);

    announcements->list[index].tag = (uint32_t)hash;
    announcements->list[index].second = (uint32_t)(timestamp / SW_SECOND);
}

static bool is_announced(const SwAnnouncements *announcements, const SwTuple *tuple, unsigned side,
                         SwTime timestamp)
{
    const uint64_t hash = hash_of(tuple->address[side], tuple->port[side]);
    const uint32_t index = sw_hash_index(hash, SW_ANNOUNCEMENTS);

    return announcements->list[index].tag == (uint32_t)hash &&
           (uint32_t)(timestamp / SW_SECOND) - announcements->list[index].second < CALL_SECONDS;
}

/* An address may come before its media's line, or after it. */
void sw_media_note_sdp(SwAnnouncements *announcements, const uint8_t *message, size_t length,
                       SwTime timestamp)
{
    const uint8_t *end = message + length;
    uint8_t address[16] = { 0 };
    unsigned port = 0;

    for (const uint8_t *at = message;
         (at = memchr(at, '\n', (size_t)(end - at))) && end - ++at > 9;) {
        char line[LONGEST_LINE] = "";

        if (at[1] != '=' || (at[0] != 'c' && at[0] != 'm'))
            continue;
        memcpy(line, at, SW_MIN((size_t)(end - at), sizeof(line) - 1));
        line[strcspn(line, "\r\n/")] = '\0';
        if (strncmp(line, "c=IN IP", 7) == 0) {
            memset(address, 0, sizeof(address));
            inet_pton(line[7] == '6' ? AF_INET6 : AF_INET, line + 9, address);
        } else if (strncmp(line, "m=audio ", 8) == 0 || strncmp(line, "m=video ", 8) == 0) {
            port = (unsigned)strtoul(line + 8, NULL, 10);
        }
        if (port != 0)
            announce(announcements, address, port, timestamp);
    }
}

static bool looks_like_rtp(const uint8_t *payload, size_t length)
{
    return length >= RTP_HEADER && payload[0] >> 6 == 2;
}

static void follow_rtp(SwMediaState *state, const uint8_t *payload)
{
    const uint16_t sequence = (uint16_t)(payload[2] << 8 | payload[3]);
    const unsigned step = (uint16_t)(sequence - state->sequence);
    uint32_t source;

    /* RTCP may share the port. */
    if (payload[1] >= 192 && payload[1] <= 223)
        return;
    memcpy(&source, payload + 8, sizeof(source));
    if (source != state->source || step > MAX_SKIPPED)
        state->in_sequence = 1;
    else if (step > 0 && state->in_sequence < OTHERWISE)
        state->in_sequence++;
    state->source = source;
    state->sequence = sequence;
}

static void follow_speech(SwMediaState *state, uint32_t size, uint32_t now_ms)
{
    state->bytes += size;
    if (++state->packets < WINDOW)
        return;

    const uint32_t span = now_ms - state->since_ms;
    const uint32_t change = SW_MAX(span, state->span_ms) - SW_MIN(span, state->span_ms);
    const bool speech = state->bytes >= WINDOW * LEAST_SIZE && state->bytes <= WINDOW * MOST_SIZE &&
                        span <= WINDOW * MOST_GAP_MS && 8 * state->bytes <= MOST_KBIT * span &&
                        (state->windows == 0 || change <= WINDOW * MOST_JITTER_MS);

    state->windows = speech ? (uint8_t)SW_MIN(state->windows + 1, WINDOWS) : 0;
    state->span_ms = span;
    state->since_ms = now_ms;
    state->bytes = state->packets = 0;
}

bool sw_media_follow(SwMediaState *state, const SwAnnouncements *announcements,
                     const SwHeaders *headers, SwTime timestamp)
{
    const SwTuple *tuple = &headers->tuple;
    const uint8_t *payload = sw_payload_of(headers);
    const uint32_t now_ms = (uint32_t)(timestamp / SW_MS);

    /* A paced tunnel through either has the shape of speech. */
    for (unsigned side = 0; side < 2; side++) {
        if (tuple->port[side] == DNS_PORT || tuple->port[side] == NTP_PORT)
            return false;
    }
    if (!state->started)
        *state = (SwMediaState){ .started = true, .side = headers->sender, .since_ms = now_ms };
    if (!looks_like_rtp(payload, headers->payload))
        state->in_sequence = 0;
    else if (headers->sender == state->side)
        follow_rtp(state, payload);
    if (headers->sender == state->side)
        follow_speech(state, headers->payload, now_ms);
    else if (headers->payload > 2 * MOST_SIZE)
        state->windows = 0;
    if (state->in_sequence == IF_ANNOUNCED)
        state->announced = is_announced(announcements, tuple, 0, timestamp) ||
                           is_announced(announcements, tuple, 1, timestamp);
    return state->in_sequence >= (state->announced ? IF_ANNOUNCED : OTHERWISE) ||
           state->windows == WINDOWS;
}
