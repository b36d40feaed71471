/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Shares one thread between capture and the engine, without the packets' timestamps.
 *
 * A busy period is the time since the ring was last empty, and no packet in it can be older. Once
 * it is long enough to fill a quarter of the ring, the thread should only move packets to the
 * spool, until the ring is empty again. If the ring was not that full after all, few packets are
 * moved.
 */
#ifndef SW_BUSY_PERIOD_H
#define SW_BUSY_PERIOD_H

#include "core/base/base.h"

/* A read that brings fewer packets has emptied the ring. Drivers read 32 or more if they can. */
#define SW_SHORT_READ 8

typedef struct {
    uint64_t ring_packets;
    SwTime slack; /* in which a quarter of the ring fills */
    SwTime start;
    uint64_t packets; /* since the start */
    bool behind;
    SwTime behind_since;
    /* The arrival rate, from whole busy periods. */
    SwTime batch_start;
    uint64_t batch_packets;
    /* Where the thread's time has gone of late, if reads cannot be seen. */
    SwTime returned_at;
    SwTime in_capture;
    SwTime in_gate;
} SwBusyPeriod;

void sw_busy_period_init(SwBusyPeriod *period, uint64_t ring_packets, SwTime now);

/* The ring is empty. Returns the time that the engine may now take. */
SwTime sw_busy_period_end(SwBusyPeriod *period, SwTime now);

/*
 * Notes an arrival, and returns the time that the engine may take before the next packet. That is
 * none, unless `behind` has lasted so long that the engine would starve.
 */
SwTime sw_busy_period_arrival(SwBusyPeriod *period, SwTime now);

/* For packets that are not worth a reading of the clock. */
static inline void sw_busy_period_count(SwBusyPeriod *period, uint64_t packets)
{
    period->packets += packets;
}

/*
 * For a capture method whose reads cannot be seen: call them as each packet arrives, and as the
 * thread goes back for the next. The first is true if the ring seems to have been empty.
 */
bool sw_busy_period_has_waited(SwBusyPeriod *period, SwTime now);
void sw_busy_period_return(SwBusyPeriod *period, SwTime arrived, SwTime now);

#endif
