/* SPDX-License-Identifier: GPL-2.0-only */
/* Reads the `content` keywords of a loaded rule, for triage. */
#ifndef SW_ENGINE_CONTENTS_H
#define SW_ENGINE_CONTENTS_H

#include "suricata/engine/api.h"

#include "core/triage/rules.h"

/* Adds the literals of one buffer's keywords to the rule. `type` is NULL for the payload or stream.
 */
void sw_add_contents(SwRules *rules, SwRule *rule, const DetectBufferType *type,
                     const SigMatchData *keywords, unsigned directions);

#endif
