/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Rules, compiled for searching. Each is found by one anchor: its rarest literal, or else its port
 * or address. It does not change once built, so any number of threads may search it.
 */
#ifndef SW_MATCHER_H
#define SW_MATCHER_H

#include "core/triage/grams.h"
#include "core/triage/literals.h"
#include "core/triage/ranges.h"

#define SW_NO_ANCHOR UINT32_MAX

/* Kinds of short text, each with its own literals. */
typedef enum {
    SW_TEXT_START, /* of a flow whose protocol is none of the others */
    SW_TEXT_HTTP,
    SW_TEXT_TLS,
    SW_TEXT_DNS,
    SW_TEXT_QUIC,
    SW_TEXT_KINDS,
} SwTextKind;

/* Every id in it is the index of a rule. */
typedef struct {
    SwRules rules;
    SwLiterals *fields[SW_TEXT_KINDS]; /* NULL where there are none */
    SwGrams *bulk;                     /* for any payload */
    SwRanges ports[2];                 /* of the sender and the receiver */
    SwRanges addresses;
    uint32_t blind; /* rules that have no anchor */
} SwMatcher;

/* Takes the rules over. It needs a second or two for a large set. NULL if it cannot be built. */
SwMatcher *sw_matcher_create(SwRules *rules);
void sw_matcher_destroy(SwMatcher *matcher);

#endif
