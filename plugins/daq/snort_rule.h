/* SPDX-License-Identifier: GPL-2.0-only */
/* Reads one rule of Snort 3's for triage. What it does not understand, it takes to match. */
#ifndef SW_SNORT_RULE_H
#define SW_SNORT_RULE_H

#include "core/triage/rules.h"

/* `written` runs from the action up to the closing bracket, without that. It is overwritten. */
void sw_snort_rule_add(SwRules *rules, char *written);

#endif
