/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What triage knows of an engine's rules: a few conditions of each that can be checked on one
 * packet. A packet that meets them may well raise no alert, and one that does not may yet raise
 * one.
 */
#ifndef SW_RULES_H
#define SW_RULES_H

#include "core/base/array.h"

/* Where on the wire a literal lies. */
typedef enum {
    SW_FIELD_RAW,  /* anywhere in a payload */
    SW_FIELD_BODY, /* likewise, but the engine collects more before it looks */
    SW_FIELD_HTTP, /* in the head of a request or response */
    SW_FIELD_DNS,  /* in the name that is asked for, as sw_dns_name() writes it */
    SW_FIELD_TLS,  /* in a handshake */
    SW_FIELD_QUIC, /* in a client's hello, once decrypted */
} SwField;

enum { SW_TO_SERVER = 1, SW_TO_CLIENT = 2 };
enum { SW_OVER_TCP = 1, SW_OVER_UDP = 2, SW_OVER_OTHER = 4 };

typedef struct {
    uint32_t at;    /* in the bytes of its SwRules */
    uint16_t depth; /* it ends within so many bytes of a payload's start; or 0 */
    uint8_t length;
    uint8_t field : 3;
    uint8_t directions : 2;
    bool nocase : 1;
    bool fast : 1;   /* the engine too looks for it first */
    bool absent : 1; /* the rule asks that it not be there */
} SwLiteral;

/* An address, with IPv4 mapped into IPv6, or a port. */
typedef struct {
    uint64_t high;
    uint64_t low;
} SwPoint;

typedef struct {
    SwPoint first;
    SwPoint last;
} SwRange;

typedef struct {
    uint32_t first;
    uint32_t count;
} SwSpan;

typedef struct {
    uint32_t key;    /* under which its weight is kept */
    uint32_t anchor; /* the literal that is searched for; the matcher chooses it */
    SwSpan literals;
    /* Ranges, for the sender and the receiver. None means any. */
    SwSpan ports[2];
    SwSpan addresses[2];
    uint16_t min_payload;
    uint16_t max_payload;
    uint8_t protocols;
    uint8_t priority;    /* 1 is the highest */
    bool by_address : 1; /* it asks for little else */
    bool by_fields : 1;  /* it asks about parsed fields, so its port says nothing */
    bool sets_state : 1; /* for other rules to test, as a flowbit does */
    bool needs_state : 1;
    bool weak : 1; /* much harmless traffic has its anchor; the matcher says so */
} SwRule;

typedef struct {
    SwArray rules;
    SwArray literals;
    SwArray bytes;
    SwArray ranges;
    SwSpan recent[16]; /* most rules name the same few networks and ports */
    unsigned next_recent;
} SwRules;

void sw_rules_free(SwRules *rules);
bool sw_rules_are_whole(const SwRules *rules);

/* Add a rule's literals, each of its sets of ranges, and then the rule. */
void sw_rules_add_literal(SwRules *rules, SwRule *rule, SwLiteral literal, const uint8_t *bytes,
                          size_t length);
void sw_rules_add_range(SwRules *rules, SwSpan *set, SwRange range);
void sw_rules_end_set(SwRules *rules, SwSpan *set);
void sw_rules_add(SwRules *rules, const SwRule *rule);

SwPoint sw_point_of_address(const uint8_t *address, unsigned ip_version);

static inline bool sw_point_precedes(SwPoint a, SwPoint b)
{
    return a.high != b.high ? a.high < b.high : a.low < b.low;
}

static inline SwRule *sw_rule_at(const SwRules *rules, uint32_t index)
{
    return (SwRule *)rules->rules.items + index;
}

static inline const SwLiteral *sw_literal_at(const SwRules *rules, uint32_t index)
{
    return (const SwLiteral *)rules->literals.items + index;
}

static inline const SwRange *sw_range_at(const SwRules *rules, uint32_t index)
{
    return (const SwRange *)rules->ranges.items + index;
}

static inline const uint8_t *sw_literal_bytes(const SwRules *rules, const SwLiteral *literal)
{
    return (const uint8_t *)rules->bytes.items + literal->at;
}

#endif
