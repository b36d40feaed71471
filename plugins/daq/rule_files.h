/* SPDX-License-Identifier: GPL-2.0-only */
/* Finds the rules in Snort 3's rule files, since a DAQ module cannot ask Snort for them. */
#ifndef SW_RULE_FILES_H
#define SW_RULE_FILES_H

#include "core/triage/rules.h"

/* `paths` are files, folders or patterns, with colons between. Free the rules even if it fails. */
bool sw_rule_files_read(SwRules *rules, const char *paths, SwError *error);

#endif
