/* SPDX-License-Identifier: GPL-2.0-only */
/* Searches every offset of a short text for literals: with Hyperscan, if the build has it. */
#ifndef SW_LITERALS_H
#define SW_LITERALS_H

#include "core/triage/pattern.h"

#define SW_SHORTEST_LITERAL 4

typedef struct SwLiterals SwLiterals;

/* A thread's own working memory. It starts as NULL. */
typedef struct SwScratch SwScratch;

/* `count` is at least 1. NULL if it cannot be built. */
SwLiterals *sw_literals_create(const SwPattern *patterns, uint32_t count);
void sw_literals_destroy(SwLiterals *literals);

/* Makes the scratch large enough for these too. */
bool sw_scratch_fit(SwScratch **scratch, const SwLiterals *literals);
void sw_scratch_destroy(SwScratch *scratch);

/* Returns true if `on_match` stopped it. */
bool sw_literals_search(const SwLiterals *literals, SwScratch *scratch, const uint8_t *text,
                        size_t length, SwOnMatch *on_match, void *context);

#endif
