/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A packet's rank: the band in which it is served, and the pressure at which it is dropped.
 * Arrival, eviction and the kernel filter all ask this, so they agree.
 *
 * A signal only orders work. Nothing is dropped for its rank while the spool has room.
 */
#ifndef SW_RANK_H
#define SW_RANK_H

#include "core/base/band.h"
#include "core/policy/case.h"

typedef struct {
    SwBand band; /* the earliest that it may have; the mode may choose a later one */
    unsigned value;
    bool kept;   /* no adaptive limit discards it, */
    bool prompt; /* or defers it */
} SwRank;

/* Each has a file in policy/signals. They apply in this order, so a later one has the last word. */
/* clang-format off */
#define SW_SIGNALS(SIGNAL) \
    SIGNAL(depth) \
    SIGNAL(media) \
    SIGNAL(cost) \
    SIGNAL(engine) \
    SIGNAL(share) \
    SIGNAL(stall) \
    SIGNAL(class) \
    SIGNAL(suspect)
/* clang-format on */

#define SW_DECLARE_SIGNAL(name)                                                                    \
    void sw_signal_##name(const SwCase *packet, const SwLimits *limits, SwRank *rank);
SW_SIGNALS(SW_DECLARE_SIGNAL)

SwRank sw_rank(const SwCase *packet, const SwLimits *limits);

static inline bool sw_should_drop(SwRank rank, const SwLimits *limits)
{
    return limits->pressure > rank.value;
}

/* SW_VALUE_FULL within `min-head`, and then from `shallow` down to `deep`. */
unsigned sw_value_by_depth(const SwCase *packet, unsigned shallow, unsigned deep);

#endif
