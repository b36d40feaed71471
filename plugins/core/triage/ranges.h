/* SPDX-License-Identifier: GPL-2.0-only */
/* Finds the ranges that hold an address or a port, among many that may overlap. */
#ifndef SW_RANGES_H
#define SW_RANGES_H

#include "core/triage/pattern.h"
#include "core/triage/rules.h"

/* All zero is empty. */
typedef struct {
    SwArray entries;
} SwRanges;

/* Add them all, and seal once. That returns false if memory ran out. */
void sw_ranges_add(SwRanges *ranges, SwRange range, uint32_t id);
bool sw_ranges_seal(SwRanges *ranges);
void sw_ranges_free(SwRanges *ranges);

/* Returns true if `on_match` stopped it. */
bool sw_ranges_search(const SwRanges *ranges, SwPoint point, SwOnMatch *on_match, void *context);

#endif
