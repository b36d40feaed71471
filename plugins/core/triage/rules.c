/* SPDX-License-Identifier: GPL-2.0-only */
#include "core/triage/rules.h"

#include <endian.h>
#include <string.h>

void sw_rules_free(SwRules *rules)
{
    sw_array_free(&rules->rules);
    sw_array_free(&rules->literals);
    sw_array_free(&rules->bytes);
    sw_array_free(&rules->ranges);
    *rules = (SwRules){ 0 };
}

bool sw_rules_are_whole(const SwRules *rules)
{
    return !rules->rules.failed && !rules->literals.failed && !rules->bytes.failed &&
           !rules->ranges.failed;
}

void sw_rules_add_literal(SwRules *rules, SwRule *rule, SwLiteral literal, const uint8_t *bytes,
                          size_t length)
{
    if (length == 0)
        return;
    if (rule->literals.count++ == 0)
        rule->literals.first = rules->literals.count;
    literal.at = rules->bytes.count;
    literal.length = (uint8_t)SW_MIN(length, UINT8_MAX);
    sw_array_add(&rules->bytes, bytes, 1, literal.length);
    sw_array_add(&rules->literals, &literal, sizeof(literal), 1);
}

void sw_rules_add_range(SwRules *rules, SwSpan *set, SwRange range)
{
    if (set->count++ == 0)
        set->first = rules->ranges.count;
    sw_array_add(&rules->ranges, &range, sizeof(range), 1);
}

void sw_rules_end_set(SwRules *rules, SwSpan *set)
{
    if (set->count == 0 || rules->ranges.failed)
        return;
    for (const SwSpan *seen = rules->recent; seen < rules->recent + SW_COUNT(rules->recent);
         seen++) {
        if (seen->count == set->count &&
            memcmp(sw_range_at(rules, seen->first), sw_range_at(rules, set->first),
                   set->count * sizeof(SwRange)) == 0) {
            rules->ranges.count -= set->count;
            *set = *seen;
            return;
        }
    }
    rules->recent[rules->next_recent++ % SW_COUNT(rules->recent)] = *set;
}

void sw_rules_add(SwRules *rules, const SwRule *rule)
{
    sw_array_add(&rules->rules, rule, sizeof(*rule), 1);
}

SwPoint sw_point_of_address(const uint8_t *address, unsigned ip_version)
{
    uint64_t halves[2] = { 0 };

    memcpy(halves, address, ip_version == 6 ? 16 : 4);
    if (ip_version == 6)
        return (SwPoint){ be64toh(halves[0]), be64toh(halves[1]) };
    return (SwPoint){ 0, UINT64_C(0xffff) << 32 | be64toh(halves[0]) >> 32 };
}
