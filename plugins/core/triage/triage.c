/* SPDX-License-Identifier: GPL-2.0-only */
#include "core/triage/triage.h"

#include "core/base/pool.h"
#include "core/triage/protocols.h"
#include "core/triage/quic.h"

#include <math.h>

#define NOTES 16384

/* Within so many bytes, a direction is at its start: it is scanned whatever the budget. */
#define START             2048
#define START_OF_TEXT     256
#define START_OF_MESSAGE  32
#define LONGEST_HANDSHAKE (16 * SW_KB)
/* A segment this long is likely to be cut from a longer message. */
#define FULL_SEGMENT  1200
#define HEAD_SEGMENTS 6
#define DNS_PORT      53

/*
 * Bytes of bulk data that may be scanned for each unit of the engine's work. Near capacity it is
 * few, or the scan would itself cause the overload that keeps it going.
 */
#define LEAST_BYTES  0.04
#define MILD_LOAD    1.5
#define BYTES_A_LOAD 3.0
#define MOST_BYTES   12
#define MAX_BUDGET   (4 * (int64_t)SW_MB)
/* Part of the budget is kept for what would be lost, and part for what lies within this depth. */
#define SHALLOW (128 * SW_KB)

/*
 * How far a flow is followed after a hit, in steps: one for each packet, and more for its payload.
 * The engine waits for an ACK, for a few kB of a stream or its end, or for 40 kB of a body.
 */
#define STEP_BYTES    256
#define FOLLOW_TO_CUT 2
#define FOLLOW_FIELD  12
#define FOLLOW_STREAM 40
#define FOLLOW_BODY   255

#define LESSONS_A_TICK 256
#define SETTLED_MS     1000

bool sw_triage_init(SwTriage *triage)
{
    triage->notes = sw_map(NOTES * sizeof(SwNote), true);
    triage->budget = MAX_BUDGET;
    if (!triage->notes)
        return false;
    sw_compiler_subscribe(&triage->shared->compiler, &triage->rules);
    sw_subscriber_refresh(&triage->rules);
    return true;
}

void sw_triage_free(SwTriage *triage)
{
    if (!triage->notes)
        return;
    sw_compiler_unsubscribe(&triage->shared->compiler, &triage->rules);
    sw_unmap(triage->notes, NOTES * sizeof(SwNote));
}

/* A flow is a lesson once the engine has had all that came, and it has fallen silent. */
static void learn(SwTriage *triage, SwTime now)
{
    for (unsigned i = 0; i < LESSONS_A_TICK; i++) {
        SwNote *note = &triage->notes[triage->next_lesson++ % NOTES];
        const SwFlow *flow = sw_flow_at(triage->table, note->slot);

        if (note->features.count == 0 || flow->name != note->name || !flow->known ||
            flow->waiting > 0 || sw_flow_time(now) - flow->seen_ms < SETTLED_MS)
            continue;
        sw_worth_learn(&triage->worth, &note->features,
                       sw_flow_marks(triage->table, note->slot) & SW_MARK_PRECIOUS);
        note->features.count = 0;
    }
}

void sw_triage_tick(SwTriage *triage, SwTime now, double work, double load)
{
    sw_subscriber_refresh(&triage->rules);
    sw_weights_tick(&triage->shared->weights, now);

    const double rate = LEAST_BYTES + BYTES_A_LOAD * fmax(load - MILD_LOAD, 0);
    triage->budget = SW_MIN(triage->budget + (int64_t)(fmin(rate, MOST_BYTES) * work), MAX_BUDGET);
    if (triage->params->worth != SW_WORTH_NONE && triage->counts.scanned.packets > 0)
        learn(triage, now);
}

static SwNote *note_of(SwTriage *triage, const SwSubject *subject)
{
    const SwFlow *flow = subject->flow;
    SwNote *note = &triage->notes[flow->name % NOTES];

    if (note->name != flow->name || subject->position->packets == 0)
        *note = (SwNote){ .name = flow->name, .slot = sw_flow_slot(triage->table, flow) };
    return note;
}

static bool continues(const SwSeam *seam, const SwHeaders *headers)
{
    return seam->length > 0 && seam->side == headers->sender && seam->next_seq == headers->seq;
}

/* Its head may take up to so many `segments`, this one included. */
static void follow_message(SwTriage *triage, SwSubject *subject, const uint8_t *payload,
                           size_t length, unsigned segments)
{
    const uint8_t *blank_line = memmem(payload, length, "\r\n\r\n", 4);

    if (sw_is_sip(payload, length)) {
        subject->flow->content = SW_CONTENT_SIP;
        sw_media_note_sdp(&triage->announcements, payload, length, subject->timestamp);
    }
    subject->kind = SW_TEXT_HTTP;
    subject->partial = segments < HEAD_SEGMENTS || (!blank_line && length >= FULL_SEGMENT);
    subject->head_left = blank_line ? 0 : (uint8_t)(segments - 1);
    subject->field = (uint32_t)SW_MIN(
        blank_line ? (size_t)(blank_line - payload) + START_OF_TEXT : SIZE_MAX, length);
}

static void follow_stream(SwTriage *triage, SwSubject *subject, const uint8_t *payload,
                          size_t length)
{
    SwFlow *flow = subject->flow;
    const SwSeam *seam = &subject->note->seam;
    const SwTlsRecords records = sw_tls_records(payload, length);
    const bool banner =
        subject->position->sent == 0 && length > 4 && memcmp(payload, "SSH-", 4) == 0;

    if (records.clear > 0 || records.encrypted) {
        flow->content = records.encrypted ? SW_CONTENT_ENCRYPTED : SW_CONTENT_HANDSHAKE;
        subject->kind = SW_TEXT_TLS;
        subject->field = (uint32_t)records.clear;
    } else if (flow->content == SW_CONTENT_HANDSHAKE || banner) {
        flow->content = subject->position->sent < LONGEST_HANDSHAKE ? SW_CONTENT_HANDSHAKE
                                                                    : SW_CONTENT_ENCRYPTED;
        subject->kind = SW_TEXT_TLS;
        subject->field = (uint32_t)length;
    } else if (subject->headers->tuple.port[!flow->client] == DNS_PORT) {
        subject->kind = SW_TEXT_DNS;
    } else if (sw_starts_message(payload, length)) {
        follow_message(triage, subject, payload, length, HEAD_SEGMENTS);
    } else if (seam->head_left > 0 && continues(seam, subject->headers)) {
        follow_message(triage, subject, payload, length, seam->head_left);
    } else if (length >= FULL_SEGMENT) {
        flow->content = SW_CONTENT_PLAIN;
    }
}

static void follow_datagram(SwTriage *triage, SwSubject *subject, const uint8_t *payload,
                            size_t length)
{
    SwFlow *flow = subject->flow;
    const SwContent before = flow->content;
    uint8_t name[SW_MAX_DNS_NAME];

    flow->content = SW_CONTENT_PLAIN;
    if (sw_is_quic_handshake(payload, length)) {
        flow->content = SW_CONTENT_HANDSHAKE;
        subject->kind = SW_TEXT_QUIC;
    } else if (before == SW_CONTENT_HANDSHAKE) {
        flow->content = SW_CONTENT_ENCRYPTED;
        subject->field = 0;
    } else if (sw_dns_name(payload, length, name) > 0) {
        subject->kind = SW_TEXT_DNS;
    } else if (sw_starts_message(payload, length)) {
        follow_message(triage, subject, payload, length, HEAD_SEGMENTS);
    } else if (triage->params->media &&
               sw_media_follow(&subject->note->media, &triage->announcements, subject->headers,
                               subject->timestamp)) {
        flow->content = SW_CONTENT_MEDIA;
        triage->counts.media_flows += before != SW_CONTENT_MEDIA;
    }
}

/* The bytes in which short literals count: rules mostly have those at the start of a message. */
static uint32_t start_of(const SwSubject *subject)
{
    if (subject->position->sent < START)
        return START_OF_TEXT;
    return subject->headers->payload < FULL_SEGMENT ? START_OF_MESSAGE : 0;
}

void sw_triage_follow(SwTriage *triage, SwSubject *subject)
{
    SwFlow *flow = subject->flow;
    const SwHeaders *headers = subject->headers;

    if (flow->suspect) {
        SwNote *note = note_of(triage, subject);

        flow->suspect = note->to_follow > 0;
        note->to_follow -= SW_MIN(1 + headers->payload / STEP_BYTES, note->to_follow);
    }
    if (headers->payload == 0 || subject->position->stray || flow->content == SW_CONTENT_ENCRYPTED)
        return;
    subject->note = note_of(triage, subject);
    subject->field = SW_MIN(headers->payload, start_of(subject));
    if (flow->tcp)
        follow_stream(triage, subject, sw_payload_of(headers), headers->payload);
    else if (headers->tuple.protocol == IPPROTO_UDP)
        follow_datagram(triage, subject, sw_payload_of(headers), headers->payload);
    if (flow->content == SW_CONTENT_ENCRYPTED && subject->field == 0)
        subject->note = NULL;
}

/* For a field that is not on the wire as the rules write it. */
static bool scan_decoded(SwScan *scan, const SwSubject *subject, const SwText *payload)
{
    uint8_t decoded[SW_MAX(SW_MAX_QUIC_HELLO, SW_MAX_DNS_NAME)];
    const size_t prefix = subject->flow->tcp ? SW_MIN(payload->length, 2) : 0;
    SwText text = { .bytes = decoded };

    if (!scan->scanner->matcher->fields[subject->kind])
        return false;
    if (subject->kind == SW_TEXT_DNS)
        text.length = sw_dns_name(payload->bytes + prefix, payload->length - prefix, decoded);
    else if (scan->to_server)
        text.length = sw_quic_hello(payload->bytes, payload->length, decoded);
    return sw_scan_field(scan, subject->kind,
                         text.length == 0 && subject->kind == SW_TEXT_QUIC ? payload : &text);
}

static bool scan_text(SwScan *scan, const SwSubject *subject, SwText text)
{
    const bool decoded = subject->kind == SW_TEXT_DNS || subject->kind == SW_TEXT_QUIC;
    SwText field = text;

    if (text.seam == 0)
        field.length = subject->field;
    if (subject->kind == SW_TEXT_TLS)
        text = field;
    if (subject->kind == SW_TEXT_HTTP)
        field.partial = subject->partial;
    return (decoded && text.seam == 0 && scan_decoded(scan, subject, &text)) ||
           (subject->field > 0 &&
            sw_scan_field(scan, decoded ? SW_TEXT_START : subject->kind, &field)) ||
           (subject->kind != SW_TEXT_QUIC && sw_scan_bulk(scan, &text));
}

static void scan_seam(SwScan *scan, const SwSubject *subject, const SwText *payload)
{
    const SwSeam *seam = &subject->note->seam;
    const size_t more = SW_MIN(payload->length, sizeof(seam->bytes));
    uint8_t joined[2 * sizeof(seam->bytes)];

    memcpy(joined, seam->bytes, seam->length);
    memcpy(joined + seam->length, payload->bytes, more);
    scan_text(scan, subject, (SwText){ joined, seam->length + more, .seam = seam->length });
}

/* Segments may be shorter than a literal. */
static void keep_seam(const SwSubject *subject, const SwText *payload, bool continued)
{
    SwSeam *seam = &subject->note->seam;
    const size_t fresh = SW_MIN(payload->length, sizeof(seam->bytes));
    const size_t kept = continued ? SW_MIN((size_t)seam->length, sizeof(seam->bytes) - fresh) : 0;

    if (kept > 0)
        memmove(seam->bytes, seam->bytes + seam->length - kept, kept);
    memcpy(seam->bytes + kept, payload->bytes + payload->length - fresh, fresh);
    seam->length = (uint8_t)(kept + fresh);
    seam->side = subject->headers->sender & 1;
    seam->next_seq = subject->headers->seq + (uint32_t)payload->length;
    seam->head_left = subject->head_left & 7;
}

static bool has_budget(const SwTriage *triage, uint64_t depth, bool cut)
{
    return triage->budget > MAX_BUDGET / 4 * (!cut + (depth >= SHALLOW));
}

bool sw_triage_wants(const SwTriage *triage, const SwFlow *flow)
{
    return flow->content != SW_CONTENT_ENCRYPTED && flow->content != SW_CONTENT_MEDIA &&
           !sw_flow_is_lost(flow) && has_budget(triage, flow->depth, true);
}

static bool can_afford(SwTriage *triage, const SwSubject *subject, bool cut)
{
    const SwPosition *position = subject->position;
    const bool bulk = subject->kind == SW_TEXT_START && position->sent >= START;

    if (bulk && !has_budget(triage, position->depth, cut)) {
        triage->counts.unscanned++;
        return false;
    }
    triage->budget -= bulk ? subject->headers->payload : 0;
    return true;
}

static void scan_payload(SwTriage *triage, SwScan *scan, const SwSubject *subject)
{
    const SwHeaders *headers = subject->headers;
    const bool tcp = subject->flow->tcp;
    const bool continued = tcp && continues(&subject->note->seam, headers);
    const SwText payload = { sw_payload_of(headers), headers->payload,
                             .partial = tcp && headers->payload >= FULL_SEGMENT };

    /* It is read once, and should not push the filter out of the cache. */
    for (size_t at = SW_CACHE_LINE; at < payload.length; at += SW_CACHE_LINE)
        __builtin_prefetch(payload.bytes + at, 0, 0);
    sw_amount_add(&triage->counts.scanned, 1, headers->payload);
    scan->may_have_state |= subject->note->may_have_state;
    if (!scan_text(scan, subject, payload) && continued)
        scan_seam(scan, subject, &payload);
    subject->note->may_have_state = scan->may_have_state;
    if (tcp)
        keep_seam(subject, &payload, continued);
}

static uint8_t steps_to_follow(const SwScan *scan, const SwFlow *flow, bool cut)
{
    const SwRule *rule = scan->rule;

    if (!flow->tcp)
        return (rule && rule->sets_state) || flow->content == SW_CONTENT_HANDSHAKE ? FOLLOW_FIELD
                                                                                   : 0;
    if (!rule || rule->anchor == SW_NO_ANCHOR)
        return FOLLOW_FIELD;
    switch (sw_literal_at(&scan->scanner->matcher->rules, rule->anchor)->field) {
    case SW_FIELD_RAW: /* the next cut has the engine inspect what it holds */
        return cut && !rule->sets_state ? FOLLOW_TO_CUT : FOLLOW_STREAM;
    case SW_FIELD_BODY:
        return FOLLOW_BODY;
    default:
        return rule->sets_state ? FOLLOW_STREAM : FOLLOW_FIELD;
    }
}

/* It is the weakest of guesses, so it counts only while no other suspect has to wait. */
static bool has_high_worth(SwTriage *triage, const SwSubject *subject, SwWeight least)
{
    const SwFlow *flow = subject->flow;
    SwFeatures *features = &subject->note->features;

    return triage->params->worth != SW_WORTH_NONE &&
           (features->count > 0 || subject->position->depth == 0) &&
           sw_features_add(features, triage->params->worth, subject->headers, flow->client) &&
           !flow->promoted && least <= SW_WEIGHT_DOUBTFUL &&
           sw_worth_is_high(&triage->worth, features);
}

bool sw_triage_scan(SwTriage *triage, const SwSubject *subject, SwWeight least, bool cut)
{
    SwFlow *flow = subject->flow;
    const SwPosition *position = subject->position;
    const bool opens = position->packets == 0;
    SwScan scan = {
        .scanner = triage->rules.current,
        .weights = &triage->shared->weights,
        .secret = triage->secret,
        .headers = subject->headers,
        .least = least,
        .to_server = subject->headers->sender == flow->client,
        .may_have_state = flow->known,
    };

    if (subject->note && can_afford(triage, subject, cut))
        scan_payload(triage, &scan, subject);
    if (!scan.rule && (opens || (subject->note && position->sent == 0)))
        sw_scan_header(&scan, opens);
    if (!(subject->note && has_high_worth(triage, subject, least)) && !scan.rule)
        return false;

    SwNote *note = subject->note ? subject->note : note_of(triage, subject);
    if (scan.rule)
        sw_weights_note_flag(&triage->shared->weights, scan.rule, scan.sender);
    ++*(scan.rule ? &triage->counts.flags : &triage->counts.flags_by_worth);
    note->flags += note->flags < UINT8_MAX;
    note->to_follow = SW_MAX(note->to_follow, steps_to_follow(&scan, flow, cut));
    flow->suspect = true;
    return true;
}
