/* SPDX-License-Identifier: GPL-2.0-only */
/* Turns a rule's `content` into the literals that a matching packet would show on the wire. */
#ifndef SW_ENGINE_WIRE_FORM_H
#define SW_ENGINE_WIRE_FORM_H

#include "suricata/engine/api.h"

#include "core/triage/rules.h"

/* Adds those of one buffer's keywords to the rule. `buffer` is NULL for the payload or stream. */
void sw_add_wire_forms(SwRules *rules, SwRule *rule, const DetectBufferType *buffer,
                       const SigMatchData *keywords, unsigned directions);

#endif
