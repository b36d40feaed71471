/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Shares one thread between capture and the engine.
 *
 * The host cannot see into the capture ring, so the age of the latest packet stands in for its
 * fill. While that age is within the slack, the engine may run; beyond it, the thread should only
 * move packets from the ring to the spool.
 */
#ifndef SW_RING_LAG_H
#define SW_RING_LAG_H

#include "core/base/base.h"

#define SW_RING_OVERHEAD 96 /* the kernel's header on each frame */

typedef struct {
    uint64_t ring_bytes;
    SwTime slack;
    bool behind;
    /* The arrival rate, from packet timestamps. */
    SwTime batch_start;
    uint64_t batch_bytes;
    /* Timestamps may come from another clock than ours. */
    SwTime skew;
    SwTime skew_expiry;
    SwTime least_age;
    SwTime least_age_since; /* 0 while keeping up */
} SwRingLag;

void sw_ring_lag_init(SwRingLag *ring_lag, uint64_t ring_bytes);

/* Notes an arrival, and returns the time left for the engine; none if capture is behind. */
SwTime sw_ring_lag_arrival(SwRingLag *ring_lag, SwTime timestamp, uint32_t length, SwTime wall_now);

/* For packets that are not worth a reading of the clock. */
void sw_ring_lag_count(SwRingLag *ring_lag, SwAmount amount);

#endif
