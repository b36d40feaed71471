/* SPDX-License-Identifier: GPL-2.0-only */
#include "suricata/preprocessor/busy_period.h"

#define MIN_SLACK (SW_MS / 20)
#define MAX_SLACK (50 * SW_MS)
/* The engine may let this part of the ring fill; the rest is for stalls and bursts. */
#define RING_PARTS 4
/* The rate is measured over a fraction of that part, so it is known before the part is full. */
#define BATCHES 8
/* Bounds for a rate that has only just risen. At 3x, an eighth read leaves a quarter waiting. */
#define READ_PARTS 8
#define LONGEST    (5 * SW_MS)
/* A stall may be long, and a ring larger than we think, so a flood must pass both. */
#define FLOOD_TIME  (100 * SW_MS)
#define FLOOD_RINGS 64
#define FLOOD_TURN  (25 * SW_MS)
/* Long enough to spread a system call over its batch of packets. */
#define WINDOW (SW_MS / 20)

void sw_busy_period_init(SwBusyPeriod *period, uint64_t ring_packets, SwTime now)
{
    *period = (SwBusyPeriod){ .ring_packets = ring_packets,
                              .slack = MAX_SLACK,
                              .start = now,
                              .batch_start = now,
                              .returned_at = now };
}

/* Between two moments at which the ring is empty, as many packets have come as were read. */
static void follow_rate(SwBusyPeriod *period, SwTime now)
{
    const uint64_t part = period->ring_packets / RING_PARTS;

    /* The calm before an overload says nothing of its rate. */
    if (period->behind && period->packets > part / BATCHES) {
        period->batch_start = period->start;
        period->batch_packets = 0;
    }
    period->batch_packets += period->packets;

    const SwTime span = now - period->batch_start;
    if (period->batch_packets <= part / BATCHES && span < MAX_SLACK)
        return;

    const SwTime slack = span * (SwTime)part / (SwTime)SW_MAX(period->batch_packets, 1);
    /* It falls at once, and rises by halves. */
    period->slack = SW_CLAMP(SW_MIN(slack, (period->slack + slack) / 2), MIN_SLACK, MAX_SLACK);
    period->batch_start = now;
    period->batch_packets = 0;
}

SwTime sw_busy_period_end(SwBusyPeriod *period, SwTime now)
{
    follow_rate(period, now);
    period->start = now;
    period->packets = 0;
    period->behind = false;
    return period->slack;
}

SwTime sw_busy_period_arrival(SwBusyPeriod *period, SwTime now)
{
    period->packets++;
    if (!period->behind) {
        period->behind = now - period->start >= SW_MIN(period->slack, LONGEST) ||
                         period->packets > period->ring_packets / READ_PARTS;
        period->behind_since = now;
        return 0;
    }
    if (now - period->behind_since < FLOOD_TIME ||
        period->packets < period->ring_packets * FLOOD_RINGS)
        return 0;
    period->behind_since = now + FLOOD_TURN;
    return FLOOD_TURN;
}

/* Taking a packet from a ring costs less than storing it, so the rest must have been a wait. */
bool sw_busy_period_has_waited(SwBusyPeriod *period, SwTime now)
{
    period->in_capture += now - period->returned_at;
    if (period->in_capture + period->in_gate < WINDOW)
        return false;

    const bool waited = period->in_capture > period->in_gate;
    period->in_capture = period->in_gate = 0;
    return waited;
}

void sw_busy_period_return(SwBusyPeriod *period, SwTime arrived, SwTime now)
{
    period->in_gate += now - arrived;
    period->returned_at = now;
}
