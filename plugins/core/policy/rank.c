/* SPDX-License-Identifier: GPL-2.0-only */
#include "core/policy/rank.h"

#define DEEPEST (256 * SW_MB)

SwRank sw_rank(const SwCase *packet, const SwLimits *limits)
{
    SwRank rank = { .band = SW_BAND_URGENT, .value = SW_VALUE_FULL };

#define APPLY(name) sw_signal_##name(packet, limits, &rank);
    SW_SIGNALS(APPLY)
    return rank;
}

/* In sixteenths, and linear between powers of two. */
static unsigned logarithm(uint64_t number)
{
    const unsigned zeros = (unsigned)__builtin_clzll(number | 1);

    return (63 - zeros) * 16 + (unsigned)(number << zeros >> 59 & 15);
}

/* It falls with the logarithm, as flow sizes spread evenly on that scale. */
unsigned sw_value_by_depth(const SwCase *packet, unsigned shallow, unsigned deep)
{
    const uint64_t head = packet->config->min_head;

    if (packet->bytes < head)
        return SW_VALUE_FULL;
    if (packet->bytes >= DEEPEST)
        return deep;
    return shallow - (shallow - deep) * (logarithm(packet->bytes) - logarithm(head)) /
                         (logarithm(DEEPEST) - logarithm(head));
}
