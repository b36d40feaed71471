/* SPDX-License-Identifier: GPL-2.0-only */
/* What a rule needs in order to be judged, as far as a cut can take that away. */
#ifndef SW_ENGINE_RULE_KINDS_H
#define SW_ENGINE_RULE_KINDS_H

#include "suricata/engine/api.h"

/* It looks at a stream, a frame or a transaction, or at what protocol detection has found. */
bool sw_rule_reads_flow(const Signature *rule);

bool sw_rule_reads_http_body(const Signature *rule, bool to_client);

/* More of that body could undo its match. */
bool sw_rule_needs_whole_body(const Signature *rule, bool to_client);

bool sw_rule_reads_parser_events(const Signature *rule);

/* Whether more of that direction's body may follow in a transaction of the flow. */
bool sw_body_is_unfinished(const Flow *flow, void *transaction, bool to_client);

#endif
