/* SPDX-License-Identifier: GPL-2.0-only */
#include "core/triage/matcher.h"

#include <stdlib.h>

/* Bulk data is probed at every fourth byte, so a shorter literal is found only near a start. */
#define GRAM_WIDTH    5
#define GRAM_STRIDE   4
#define SHORTEST_BULK (GRAM_WIDTH + GRAM_STRIDE - 1)

/* Of an anchor that is not weak: a fast pattern of six bytes, that no other rule has. */
#define LEAST_RARITY   18
#define MOST_PORTS     64
#define MOST_ADDRESSES 0x1p96 /* in a range: any of IPv4, and a provider's of IPv6 */
#define SHARER_BITS    20

typedef struct {
    SwMatcher *matcher;
    uint16_t *sharers; /* how many rules have a literal, by its hash */
    SwArray fields[SW_TEXT_KINDS];
    SwArray bulk;
} Build;

static uint16_t *sharers_of(const Build *build, const SwLiteral *literal)
{
    const uint8_t *bytes = sw_literal_bytes(&build->matcher->rules, literal);
    uint64_t hash = 0;

    for (size_t i = 0; i < literal->length; i++)
        hash = (hash + sw_lower(bytes[i])) * UINT64_C(0x9e3779b97f4a7c15);
    return &build->sharers[hash >> (64 - SHARER_BITS)];
}

/* A literal that many rules share is a piece of the protocol, and comes up in every packet. */
static int rarity(const Build *build, const SwLiteral *literal)
{
    const int doublings = 31 - __builtin_clz(*sharers_of(build, literal) | 1U);
    const bool only_near_start = literal->field <= SW_FIELD_BODY && literal->length < SHORTEST_BULK;

    return SW_MIN(literal->length, 24) + 12 * literal->fast - 5 * doublings - 4 * only_near_start;
}

static uint32_t choose_anchor(const Build *build, const SwRule *rule)
{
    const SwRules *rules = &build->matcher->rules;
    uint32_t best = SW_NO_ANCHOR;

    for (uint32_t i = rule->literals.first; i < rule->literals.first + rule->literals.count; i++) {
        const SwLiteral *literal = sw_literal_at(rules, i);

        if (literal->length >= SW_SHORTEST_LITERAL && !literal->absent &&
            (best == SW_NO_ANCHOR ||
             rarity(build, literal) > rarity(build, sw_literal_at(rules, best))))
            best = i;
    }
    return best;
}

static void enter_literal(Build *build, const SwLiteral *anchor, uint32_t id)
{
    static const unsigned kinds[] = {
        [SW_FIELD_RAW] = 1U << SW_TEXT_START | 1U << SW_TEXT_HTTP | 1U << SW_TEXT_TLS,
        [SW_FIELD_BODY] = 1U << SW_TEXT_START | 1U << SW_TEXT_HTTP,
        [SW_FIELD_HTTP] = 1U << SW_TEXT_HTTP,
        [SW_FIELD_DNS] = 1U << SW_TEXT_DNS,
        [SW_FIELD_TLS] = 1U << SW_TEXT_TLS,
        [SW_FIELD_QUIC] = 1U << SW_TEXT_QUIC,
    };
    const SwPattern pattern = { sw_literal_bytes(&build->matcher->rules, anchor), id,
                                anchor->length, anchor->nocase };

    if (anchor->field <= SW_FIELD_BODY && anchor->length >= SHORTEST_BULK) {
        sw_array_add(&build->bulk, &pattern, sizeof(pattern), 1);
        return;
    }
    for (SwTextKind kind = 0; kind < SW_TEXT_KINDS; kind++)
        sw_array_add(&build->fields[kind], &pattern, sizeof(pattern),
                     kinds[anchor->field] >> kind & 1);
}

/* Roughly. */
static double size_of(const SwRules *rules, SwSpan set)
{
    double size = set.count == 0 ? 0x1p128 : 0;

    for (uint32_t i = set.first; i < set.first + set.count; i++) {
        const SwRange *range = sw_range_at(rules, i);

        size += 0x1p64 * (double)(range->last.high - range->first.high) +
                (double)(range->last.low - range->first.low) + 1;
    }
    return size;
}

static void enter_set(const SwRules *rules, SwRanges *index, SwSpan set, uint32_t id)
{
    for (uint32_t i = set.first; i < set.first + set.count; i++)
        sw_ranges_add(index, *sw_range_at(rules, i), id);
}

static double mean_size(const SwRules *rules, SwSpan set)
{
    return size_of(rules, set) / SW_MAX(set.count, 1);
}

/* Of a rule's two sets of addresses, the one that is not the home network has the smaller ranges.
 */
static bool enter_header(SwMatcher *matcher, SwRule *rule, uint32_t id)
{
    const SwRules *rules = &matcher->rules;
    const bool port = size_of(rules, rule->ports[1]) <= size_of(rules, rule->ports[0]);
    const bool address =
        mean_size(rules, rule->addresses[1]) < mean_size(rules, rule->addresses[0]);

    if (size_of(rules, rule->ports[port]) <= MOST_PORTS && !rule->by_fields) {
        enter_set(rules, &matcher->ports[port], rule->ports[port], id);
        return true;
    }
    if (!rule->by_address || mean_size(rules, rule->addresses[address]) > MOST_ADDRESSES)
        return false;
    enter_set(rules, &matcher->addresses, rule->addresses[address], id);
    rule->weak = false;
    return true;
}

static void enter_rules(Build *build)
{
    SwMatcher *matcher = build->matcher;
    const SwRules *rules = &matcher->rules;

    for (uint32_t i = 0; i < rules->literals.count; i++) {
        uint16_t *sharers = sharers_of(build, sw_literal_at(rules, i));

        *sharers += *sharers < UINT16_MAX;
    }
    for (uint32_t id = 0; id < rules->rules.count; id++) {
        SwRule *rule = sw_rule_at(rules, id);

        rule->anchor = choose_anchor(build, rule);
        rule->weak = rule->anchor == SW_NO_ANCHOR ||
                     rarity(build, sw_literal_at(rules, rule->anchor)) < LEAST_RARITY;
        if (rule->anchor != SW_NO_ANCHOR)
            enter_literal(build, sw_literal_at(rules, rule->anchor), id);
        else
            matcher->blind += !enter_header(matcher, rule, id);
    }
}

static bool compile(const Build *build)
{
    SwMatcher *matcher = build->matcher;

    for (SwTextKind kind = 0; kind < SW_TEXT_KINDS; kind++) {
        const SwArray *patterns = &build->fields[kind];

        if (patterns->count > 0)
            matcher->fields[kind] = sw_literals_create(patterns->items, patterns->count);
        if (patterns->failed || (patterns->count > 0 && !matcher->fields[kind]))
            return false;
    }
    matcher->bulk = sw_grams_create(build->bulk.items, build->bulk.count, GRAM_WIDTH, GRAM_STRIDE);
    return matcher->bulk && !build->bulk.failed && sw_ranges_seal(&matcher->ports[0]) &&
           sw_ranges_seal(&matcher->ports[1]) && sw_ranges_seal(&matcher->addresses);
}

SwMatcher *sw_matcher_create(SwRules *rules)
{
    Build build = { .matcher = calloc(1, sizeof(SwMatcher)),
                    .sharers = calloc(1U << SHARER_BITS, sizeof(uint16_t)) };
    bool built = build.matcher && build.sharers && sw_rules_are_whole(rules);

    if (built) {
        build.matcher->rules = *rules;
        *rules = (SwRules){ 0 };
        enter_rules(&build);
        built = compile(&build);
    }
    for (SwTextKind kind = 0; kind < SW_TEXT_KINDS; kind++)
        sw_array_free(&build.fields[kind]);
    sw_array_free(&build.bulk);
    free(build.sharers);
    sw_rules_free(rules);
    if (!built)
        sw_matcher_destroy(build.matcher);
    return built ? build.matcher : NULL;
}

void sw_matcher_destroy(SwMatcher *matcher)
{
    if (!matcher)
        return;
    for (SwTextKind kind = 0; kind < SW_TEXT_KINDS; kind++)
        sw_literals_destroy(matcher->fields[kind]);
    sw_grams_destroy(matcher->bulk);
    sw_ranges_free(&matcher->ports[0]);
    sw_ranges_free(&matcher->ports[1]);
    sw_ranges_free(&matcher->addresses);
    sw_rules_free(&matcher->rules);
    free(matcher);
}
