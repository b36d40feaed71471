/* SPDX-License-Identifier: GPL-2.0-only */
#include "core/triage/scan.h"

/* For one packet, so that stuffing it with literals costs little more than any other. */
#define MAX_CANDIDATES 192
#define MAX_MATCHES    2048
/* Such an anchor says enough, if the other literals cannot be checked. */
#define TELLING_LENGTH 12

typedef struct {
    SwScan *scan;
    SwText text;
    bool opens;
} Query;

static bool set_holds(const SwRules *rules, SwSpan set, SwPoint point)
{
    for (uint32_t i = set.first; i < set.first + set.count; i++) {
        const SwRange *range = sw_range_at(rules, i);

        if (!sw_point_precedes(point, range->first) && !sw_point_precedes(range->last, point))
            return true;
    }
    return set.count == 0;
}

static bool header_fits(const SwRules *rules, const SwRule *rule, const SwHeaders *headers)
{
    const SwTuple *tuple = &headers->tuple;
    const unsigned protocol = tuple->protocol == IPPROTO_TCP   ? SW_OVER_TCP
                              : tuple->protocol == IPPROTO_UDP ? SW_OVER_UDP
                                                               : SW_OVER_OTHER;

    if (!(rule->protocols & protocol) || headers->payload < rule->min_payload ||
        SW_MIN(headers->payload, UINT16_MAX) > rule->max_payload)
        return false;
    for (unsigned end = 0; end < 2; end++) {
        const unsigned side = headers->sender ^ end;

        if (!set_holds(rules, rule->ports[end], (SwPoint){ 0, tuple->port[side] }) ||
            !set_holds(rules, rule->addresses[end],
                       sw_point_of_address(tuple->address[side], tuple->ip_version)))
            return false;
    }
    return true;
}

static bool text_holds(const SwRules *rules, const SwText *text, const SwLiteral *literal)
{
    const SwPattern pattern = { sw_literal_bytes(rules, literal), 0, literal->length,
                                literal->nocase };
    const size_t end = literal->depth != 0 ? SW_MIN(literal->depth, text->length) : text->length;

    if (end < pattern.length)
        return false;
    if (!pattern.nocase)
        return memmem(text->bytes, end, pattern.bytes, pattern.length) != NULL;
    for (size_t at = 0; at + pattern.length <= end; at++) {
        if ((text->bytes[at] | 0x20) == (pattern.bytes[0] | 0x20) &&
            sw_pattern_is_at(&pattern, text->bytes + at))
            return true;
    }
    return false;
}

/* Those of another field may be in another packet. */
static bool other_literals_fit(const Query *query, const SwRule *rule, SwField field)
{
    const SwRules *rules = &query->scan->scanner->matcher->rules;
    const unsigned direction = query->scan->to_server ? SW_TO_SERVER : SW_TO_CLIENT;

    for (uint32_t i = rule->literals.first; i < rule->literals.first + rule->literals.count; i++) {
        const SwLiteral *literal = sw_literal_at(rules, i);

        if (i != rule->anchor && literal->field == field && (literal->directions & direction) &&
            text_holds(rules, &query->text, literal) == literal->absent)
            return false;
    }
    return true;
}

static bool literals_fit(const Query *query, const SwRule *rule, size_t end)
{
    const SwText *text = &query->text;

    if (rule->anchor == SW_NO_ANCHOR)
        return (query->opens || rule->min_payload > 0) &&
               other_literals_fit(query, rule, SW_FIELD_RAW);

    const SwLiteral *anchor = sw_literal_at(&query->scan->scanner->matcher->rules, rule->anchor);
    if (!(anchor->directions & (query->scan->to_server ? SW_TO_SERVER : SW_TO_CLIENT)))
        return false;
    if (text->seam != 0)
        return end > text->seam && end - anchor->length < text->seam;
    return (anchor->depth == 0 || end <= anchor->depth) &&
           ((text->partial && anchor->length >= TELLING_LENGTH) ||
            other_literals_fit(query, rule, anchor->field));
}

/* The checks go from the cheapest to the dearest. */
static bool consider(void *context, uint32_t id, size_t end)
{
    const Query *query = context;
    SwScan *scan = query->scan;
    const SwHeaders *headers = scan->headers;
    const SwRules *rules = &scan->scanner->matcher->rules;
    const SwRule *rule = sw_rule_at(rules, id);
    uint32_t *latest = &scan->considered[id % SW_COUNT(scan->considered)];

    if (++scan->matches > MAX_MATCHES)
        return true;
    /* One anchor may match at every byte of a run, and the verdict is the same each time. */
    if (*latest == id + 1 && query->text.seam == 0)
        return false;
    *latest = id + 1;
    if (++scan->candidates > MAX_CANDIDATES)
        return true;
    if (rule->needs_state && !scan->may_have_state)
        return false;

    const bool believed = sw_weight_of(scan->weights, rule) >= scan->least;
    if (!(believed || (rule->sets_state && !scan->may_have_state)) ||
        !header_fits(rules, rule, headers) || !literals_fit(query, rule, end))
        return false;
    scan->may_have_state |= rule->sets_state;
    scan->sender = sw_sender_of(scan->secret, headers->tuple.address[headers->sender]);
    if (!believed || sw_sender_is_muted(scan->weights, rule, scan->sender))
        return false;
    scan->rule = rule;
    return true;
}

bool sw_scan_header(SwScan *scan, bool opens)
{
    const SwMatcher *matcher = scan->scanner->matcher;
    const SwHeaders *headers = scan->headers;
    const SwTuple *tuple = &headers->tuple;
    Query query = { scan, { .bytes = sw_payload_of(headers), .length = headers->payload }, opens };

    for (unsigned end = 0; end < 2; end++) {
        const unsigned side = headers->sender ^ end;

        if ((sw_tuple_has_ports(tuple) &&
             sw_ranges_search(&matcher->ports[end], (SwPoint){ 0, tuple->port[side] }, consider,
                              &query)) ||
            (opens && sw_ranges_search(&matcher->addresses,
                                       sw_point_of_address(tuple->address[side], tuple->ip_version),
                                       consider, &query)))
            return true;
    }
    return false;
}

bool sw_scan_field(SwScan *scan, SwTextKind kind, const SwText *text)
{
    const SwLiterals *literals = scan->scanner->matcher->fields[kind];

    return literals && sw_literals_search(literals, scan->scanner->scratch, text->bytes,
                                          text->length, consider, &(Query){ scan, *text, false });
}

bool sw_scan_bulk(SwScan *scan, const SwText *text)
{
    return sw_grams_search(scan->scanner->matcher->bulk, text->bytes, text->length, consider,
                           &(Query){ scan, *text, false });
}
