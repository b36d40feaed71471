/* SPDX-License-Identifier: GPL-2.0-only */
/* The system's clocks, for hosts and the disk thread. The gate itself never reads one. */
#ifndef SW_CLOCK_H
#define SW_CLOCK_H

#include "core/base/base.h"

#include <time.h>

static inline int64_t sw_clock_ns(clockid_t clock)
{
    struct timespec now;

    clock_gettime(clock, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

static inline SwTime sw_clock_steady(void)
{
    return sw_clock_ns(CLOCK_MONOTONIC) / 1000;
}

/* Up to a few milliseconds behind the steady clock, and several times cheaper. */
static inline SwTime sw_clock_coarse(void)
{
    return sw_clock_ns(CLOCK_MONOTONIC_COARSE) / 1000;
}

static inline SwTime sw_clock_wall(void)
{
    return sw_clock_ns(CLOCK_REALTIME) / 1000;
}

static inline SwTime sw_clock_coarse_wall(void)
{
    return sw_clock_ns(CLOCK_REALTIME_COARSE) / 1000;
}

static inline void sw_clock_sleep(SwTime time)
{
    struct timespec span = { .tv_sec = time / SW_SECOND, .tv_nsec = time % SW_SECOND * 1000 };

    nanosleep(&span, NULL);
}

#endif
