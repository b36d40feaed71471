/* SPDX-License-Identifier: GPL-2.0-only */
#include "core/triage/ranges.h"

#include <stdlib.h>

/* One wide range among many narrow ones must not make each search visit them all. */
#define MAX_STEPS 256

typedef struct {
    SwRange range;
    SwPoint reach; /* the greatest end of this one and all before it */
    uint32_t id;
} Entry;

void sw_ranges_add(SwRanges *ranges, SwRange range, uint32_t id)
{
    sw_array_add(&ranges->entries, &(Entry){ range, range.last, id }, sizeof(Entry), 1);
}

static int by_start(const void *left, const void *right)
{
    const Entry *a = left;
    const Entry *b = right;
    const int order = sw_point_precedes(b->range.first, a->range.first) -
                      sw_point_precedes(a->range.first, b->range.first);

    return order != 0 ? order : (a->id > b->id) - (a->id < b->id);
}

bool sw_ranges_seal(SwRanges *ranges)
{
    Entry *entries = ranges->entries.items;

    if (entries)
        qsort(entries, ranges->entries.count, sizeof(Entry), by_start);
    for (uint32_t i = 1; entries && i < ranges->entries.count; i++) {
        if (sw_point_precedes(entries[i].reach, entries[i - 1].reach))
            entries[i].reach = entries[i - 1].reach;
    }
    return !ranges->entries.failed;
}

void sw_ranges_free(SwRanges *ranges)
{
    sw_array_free(&ranges->entries);
}

bool sw_ranges_search(const SwRanges *ranges, SwPoint point, SwOnMatch *on_match, void *context)
{
    const Entry *entries = ranges->entries.items;
    uint32_t end = 0;

    for (uint32_t beyond = ranges->entries.count; end < beyond;) {
        const uint32_t middle = end + (beyond - end) / 2;

        if (sw_point_precedes(point, entries[middle].range.first))
            beyond = middle;
        else
            end = middle + 1;
    }
    for (unsigned left = MAX_STEPS;
         left > 0 && end-- > 0 && !sw_point_precedes(entries[end].reach, point); left--) {
        if (!sw_point_precedes(entries[end].range.last, point) &&
            on_match(context, entries[end].id, 0))
            return true;
    }
    return false;
}
