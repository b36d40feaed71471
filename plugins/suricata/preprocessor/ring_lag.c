/* SPDX-License-Identifier: GPL-2.0-only */
#include "suricata/preprocessor/ring_lag.h"

#define MIN_SLACK (SW_MS / 2)
#define MAX_SLACK (50 * SW_MS)
/* The engine may let this part of the ring fill; the rest is for stalls and bursts. */
#define RING_PARTS 4
/* The rate is measured over a fraction of that part, so it is known before the part is full. */
#define BATCHES 8
#define STUCK   (100 * SW_MS)

void sw_ring_lag_init(SwRingLag *ring_lag, uint64_t ring_bytes)
{
    *ring_lag = (SwRingLag){ .ring_bytes = ring_bytes, .slack = MAX_SLACK };
}

void sw_ring_lag_count(SwRingLag *ring_lag, SwAmount amount)
{
    ring_lag->batch_bytes += amount.bytes + amount.packets * SW_RING_OVERHEAD;
}

static void follow_rate(SwRingLag *ring_lag, SwTime timestamp)
{
    if (ring_lag->batch_bytes < ring_lag->ring_bytes / RING_PARTS / BATCHES)
        return;

    SwTime slack = SW_CLAMP(timestamp - ring_lag->batch_start, 0, MAX_SLACK) * BATCHES;
    ring_lag->slack = SW_CLAMP((ring_lag->slack + slack) / 2, MIN_SLACK, MAX_SLACK);
    ring_lag->batch_start = timestamp;
    ring_lag->batch_bytes = 0;
}

/*
 * An age that does not fall while the thread does nothing but empty the ring is not the ring's
 * doing: the clocks differ, or a flood outruns even the gate. Either way the engine must get its
 * turn, so that age becomes the new zero, for a while.
 */
static void follow_skew(SwRingLag *ring_lag, SwTime age, SwTime now)
{
    if (now > ring_lag->skew_expiry || now < ring_lag->skew_expiry - SW_SECOND) {
        ring_lag->skew = 0;
        ring_lag->skew_expiry = now + SW_SECOND;
    }
    ring_lag->skew = SW_MIN(ring_lag->skew, age);

    if (!ring_lag->behind) {
        ring_lag->least_age_since = 0;
    } else if (ring_lag->least_age_since == 0 || now < ring_lag->least_age_since ||
               age < ring_lag->least_age - SW_MS) {
        ring_lag->least_age = age;
        ring_lag->least_age_since = now;
    } else if (now - ring_lag->least_age_since > STUCK) {
        ring_lag->skew = ring_lag->least_age;
        ring_lag->least_age_since = 0;
    }
}

SwTime sw_ring_lag_arrival(SwRingLag *ring_lag, SwTime timestamp, uint32_t length, SwTime wall_now)
{
    const SwTime age = wall_now - timestamp;

    sw_ring_lag_count(ring_lag, (SwAmount){ 1, length });
    follow_rate(ring_lag, timestamp);
    follow_skew(ring_lag, age, wall_now);
    /* Once begun, empty the ring properly: longer turns are cheaper, and leave it more room. */
    ring_lag->behind =
        age - ring_lag->skew >= (ring_lag->behind ? ring_lag->slack / 4 : ring_lag->slack);
    return ring_lag->behind ? 0 : ring_lag->slack - (age - ring_lag->skew);
}
