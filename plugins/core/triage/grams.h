/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Searches for many literals by probing a filter with a few bytes, a gram, at every Nth offset.
 * Each literal enters N grams that follow each other, so one is probed wherever the literal lies.
 *
 * The cost hardly depends on the literals or the text, and the filter stays in the cache.
 */
#ifndef SW_GRAMS_H
#define SW_GRAMS_H

#include "core/triage/pattern.h"

typedef struct SwGrams SwGrams;

/* Each pattern needs `width + stride - 1` bytes, and `width` is at most 8. NULL if out of memory.
 */
SwGrams *sw_grams_create(const SwPattern *patterns, uint32_t count, unsigned width,
                         unsigned stride);
void sw_grams_destroy(SwGrams *grams);

/* Returns true if `on_match` stopped it. A text that is full of near misses is given up. */
bool sw_grams_search(const SwGrams *grams, const uint8_t *text, size_t length, SwOnMatch *on_match,
                     void *context);

#endif
