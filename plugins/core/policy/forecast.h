/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What a backlog would have come to in a dry run: while capture drops, traffic goes into a fluid
 * queue, which the engine's idle time empties.
 *
 * It rests on counts and not on the controllers, because drops are reported seconds late.
 */
#ifndef SW_FORECAST_H
#define SW_FORECAST_H

#include "core/base/base.h"

/* Running totals. */
typedef struct {
    SwTime time;
    uint64_t offered; /* packets, with those that were dropped */
    uint64_t dropped;
    SwAmount seen;
    uint64_t engine_ns;
} SwForecastSample;

/* These add up over gates. */
typedef struct {
    SwAmount waiting; /* these two with no limit on room or delay */
    SwAmount peak;
    uint64_t peak_rate; /* bytes a second that arrived, while any would have waited */
    uint64_t overflow;  /* packets beyond the limits */
} SwForecastCounts;

typedef struct {
    SwForecastCounts counts;
    SwTime delay; /* to inspect what waits */
    SwTime peak_delay;
    SwForecastSample latest;
    double kept; /* packets that wait within the limits */
} SwForecast;

/* `room` is in bytes. */
void sw_forecast_update(SwForecast *forecast, const SwForecastSample *sample, double room,
                        SwTime max_delay);

#endif
