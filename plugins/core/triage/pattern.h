/* SPDX-License-Identifier: GPL-2.0-only */
/* What the searchers for literals have in common. */
#ifndef SW_PATTERN_H
#define SW_PATTERN_H

#include "core/base/base.h"

#include <string.h>

typedef struct {
    const uint8_t *bytes; /* must outlive the searcher */
    uint32_t id;
    uint8_t length;
    bool nocase;
} SwPattern;

/* `end` is the offset just past the match. Returns true to stop the search. */
typedef bool SwOnMatch(void *context, uint32_t id, size_t end);

/* Unlike tolower(), it takes no notice of the locale. */
static inline uint8_t sw_lower(uint8_t byte)
{
    return (uint8_t)(byte - 'A') < 26 ? byte | 0x20 : byte;
}

static inline bool sw_pattern_is_at(const SwPattern *pattern, const uint8_t *text)
{
    size_t same = 0;

    if (!pattern->nocase)
        return memcmp(text, pattern->bytes, pattern->length) == 0;
    while (same < pattern->length && sw_lower(text[same]) == sw_lower(pattern->bytes[same]))
        same++;
    return same == pattern->length;
}

#endif
