/* SPDX-License-Identifier: GPL-2.0-only */
/* Turns a rule's `content` into the literals that a matching packet would show on the wire. */
#ifndef SW_WIRE_FORM_H
#define SW_WIRE_FORM_H

#include "core/triage/rules.h"

/* What the content is searched for in. */
typedef struct {
    const char *name; /* as Suricata or Snort has it; NULL for the payload or stream */
    unsigned directions;
    /* What transforms have done to it. */
    bool nocase;
    bool dot_prefix;
    bool reshaped; /* its ends may not be those on the wire */
    bool hidden;   /* nothing of it may be */
} SwRuleBuffer;

typedef struct {
    const uint8_t *bytes;
    size_t length;
    uint16_t depth; /* it ends within so many bytes of the buffer's start; or 0 */
    bool nocase;
    bool negated;
    bool fast;
    bool ends_buffer;
    bool anywhere; /* nothing bounds its place */
} SwRuleContent;

void sw_add_wire_forms(SwRules *rules, SwRule *rule, const SwRuleBuffer *buffer,
                       const SwRuleContent *content);

#endif
