/* SPDX-License-Identifier: GPL-2.0-only */
#include "core/pace.h"

#define FRAME_OVERHEAD 96 /* the kernel's header on each frame in the ring */
#define MIN_SLACK      (SW_MS / 2)
#define MAX_SLACK      (50 * SW_MS)
/* The engine may let this part of the ring fill; the rest is for stalls and bursts. */
#define RING_PARTS 4
/* The rate is measured over a fraction of that part, so it is known before the part is full. */
#define BATCHES 8
#define STUCK   (100 * SW_MS)

void sw_pace_init(SwPace *pace, uint64_t ring_bytes)
{
    *pace = (SwPace){ .ring_bytes = ring_bytes, .slack = MAX_SLACK };
}

void sw_pace_count(SwPace *pace, uint32_t length)
{
    pace->batch_bytes += length + FRAME_OVERHEAD;
}

static void follow_rate(SwPace *pace, SwTime timestamp)
{
    if (pace->batch_bytes < pace->ring_bytes / RING_PARTS / BATCHES)
        return;

    SwTime slack = SW_CLAMP(timestamp - pace->batch_start, 0, MAX_SLACK) * BATCHES;
    pace->slack = SW_CLAMP((pace->slack + slack) / 2, MIN_SLACK, MAX_SLACK);
    pace->batch_start = timestamp;
    pace->batch_bytes = 0;
}

/*
 * An age that does not fall while the thread does nothing but empty the ring is not the ring's
 * doing: the clocks differ, or a flood outruns even the gate. Either way the engine must get its
 * turn, so that age becomes the new zero, for a while.
 */
static void follow_skew(SwPace *pace, SwTime age, SwTime now)
{
    if (now > pace->skew_expiry || now < pace->skew_expiry - SW_SECOND) {
        pace->skew = 0;
        pace->skew_expiry = now + SW_SECOND;
    }
    pace->skew = SW_MIN(pace->skew, age);

    if (!pace->behind) {
        pace->least_age_since = 0;
    } else if (pace->least_age_since == 0 || now < pace->least_age_since ||
               age < pace->least_age - SW_MS) {
        pace->least_age = age;
        pace->least_age_since = now;
    } else if (now - pace->least_age_since > STUCK) {
        pace->skew = pace->least_age;
        pace->least_age_since = 0;
    }
}

SwTime sw_pace_arrival(SwPace *pace, SwTime timestamp, uint32_t length, SwTime wall_now)
{
    const SwTime age = wall_now - timestamp;

    sw_pace_count(pace, length);
    follow_rate(pace, timestamp);
    follow_skew(pace, age, wall_now);
    /* Once begun, empty the ring properly: longer turns are cheaper, and leave it more room. */
    pace->behind = age - pace->skew >= (pace->behind ? pace->slack / 4 : pace->slack);
    return pace->behind ? 0 : pace->slack - (age - pace->skew);
}
