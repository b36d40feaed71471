/* SPDX-License-Identifier: GPL-2.0-only */
#include "core/archive/retention.h"

#define SHARES       32
#define SAMPLE_FLOWS 256 /* one in so many stays whole */

/* docs/spool-format.md and python/spillway/archive/slots.py have the heads too. */
static const struct {
    uint32_t head;  /* of each direction */
    unsigned share; /* of what the reasons leave */
} levels[] = { { UINT32_MAX, 8 }, { 32 * SW_KB, 4 }, { 4 * SW_KB, 4 }, { SW_KB, 16 }, { 0, 0 } };

#define LAST_LEVEL (SW_COUNT(levels) - 1)

static const unsigned kept_shares[SW_KEPT_KINDS] = {
    [SW_KEPT_PINNED] = 4,  [SW_KEPT_ALERTED] = 4, [SW_KEPT_CHANGE] = 2,
    [SW_KEPT_SUSPECT] = 1, [SW_KEPT_SAMPLE] = 1,
};

bool sw_level_is_compressed(unsigned level)
{
    /* Above that there is too much data, and most of it is bulk that would not shrink. */
    return level >= 2;
}

bool sw_retention_plan(const SwSlot *slots, uint32_t count, uint64_t capacity, SwPlan *plan)
{
    uint64_t of_kind[SW_KEPT_KINDS] = { 0 };
    uint64_t of_level[SW_COUNT(levels)] = { 0 };
    uint32_t oldest_of_kind[SW_KEPT_KINDS] = { 0 };
    uint32_t oldest_of_level[SW_COUNT(levels)] = { 0 };
    uint64_t left = capacity;

    for (uint32_t i = count; i-- > 0;) {
        const size_t level = SW_MIN(slots[i].level, LAST_LEVEL);

        of_level[level] += SW_MAX(slots[i].size - sw_slot_kept(&slots[i]), 1);
        oldest_of_level[level] = i;
        left -= SW_MIN(sw_slot_kept(&slots[i]), left);
        for (SwKept kind = 0; kind < SW_KEPT_KINDS; kind++) {
            of_kind[kind] += slots[i].kept[kind];
            oldest_of_kind[kind] = slots[i].kept[kind] > 0 ? i : oldest_of_kind[kind];
        }
    }
    for (SwKept kind = 0; kind < SW_KEPT_KINDS; kind++) {
        *plan = (SwPlan){ oldest_of_kind[kind], .released = kind };
        if (of_kind[kind] > capacity / SHARES * kept_shares[kind]) {
            plan->level = (unsigned)SW_MIN(slots[plan->slot].level, LAST_LEVEL);
            return true;
        }
    }
    for (unsigned level = 0; level < LAST_LEVEL; level++) {
        *plan = (SwPlan){ oldest_of_level[level], level + 1, SW_KEPT_KINDS };
        if (of_level[level] > left / SHARES * levels[level].share)
            return true;
    }
    return false;
}

static bool is_pinned(const SwMarked *marked, const SwRecord *record, SwKept kind)
{
    for (const SwPin *pin = marked->pins; pin != marked->pins + marked->pin_count; pin++) {
        if (pin->kind == kind && (pin->key == 0 || pin->key == record->key) &&
            record->origin.timestamp >= pin->from && record->origin.timestamp <= pin->to)
            return true;
    }
    return false;
}

bool sw_retention_keeps(const SwPlan *plan, const SwMarked *marked, SwRecord *record, SwKept *kind)
{
    if (sw_key_set_has(marked->alerted, record->key))
        record->flags |= SW_RECORD_ALERTED;
    if (sw_key_set_has(marked->suspects, record->key))
        record->flags |= SW_RECORD_SUSPECT;
    *kind = SW_KEPT_KINDS;
    if (record->reach < levels[plan->level].head)
        return true;

    const bool holds[SW_KEPT_KINDS] = {
        [SW_KEPT_PINNED] = marked->pin_count > 0 && is_pinned(marked, record, SW_KEPT_PINNED),
        [SW_KEPT_ALERTED] = record->flags & SW_RECORD_ALERTED,
        [SW_KEPT_CHANGE] = marked->pin_count > 0 && is_pinned(marked, record, SW_KEPT_CHANGE),
        [SW_KEPT_SUSPECT] = record->flags & SW_RECORD_SUSPECT,
        [SW_KEPT_SAMPLE] =
            record->key != 0 && sw_hash_index(sw_rehash(record->key, 1), SAMPLE_FLOWS) == 0,
    };
    for (*kind = 0; *kind < SW_KEPT_KINDS; ++*kind) {
        const unsigned bit = 1U << *kind;

        if (!holds[*kind])
            record->released &= (uint8_t)~bit;
        else if (*kind == plan->released)
            record->released |= (uint8_t)bit;
        else if (!(record->released & bit))
            return true;
    }
    return false;
}
