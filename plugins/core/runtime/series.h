/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The traffic of each of the last five minutes' seconds, and whether it has changed.
 *
 * A change is a level that lasts, and lies well outside all that lasted in those minutes. Bursts
 * that recur thus raise one alarm, and there is no model of the traffic to tune.
 */
#ifndef SW_SERIES_H
#define SW_SERIES_H

#include "core/base/base.h"

#define SW_SERIES_SECONDS 300
#define SW_RISE_SECONDS   3

typedef enum {
    SW_SERIES_PACKETS,
    SW_SERIES_BYTES,
    SW_SERIES_FLOWS,
    SW_SERIES_ENGINE_US,
    SW_SERIES_KINDS
} SwSeriesKind;

typedef struct {
    uint64_t of[SW_SERIES_KINDS];
} SwRates;

/* All zero is empty. */
typedef struct {
    SwRates seconds[SW_SERIES_SECONDS];
    uint64_t count;       /* ever */
    uint64_t quiet_until; /* that count, after a change */
} SwSeries;

typedef struct {
    bool rise;
    unsigned kinds;   /* a bit for each that changed */
    unsigned seconds; /* for which it has lasted */
    SwRates before;   /* these two are means */
    SwRates after;
} SwChange;

const char *sw_series_name(SwSeriesKind kind);

/* Returns true, and fills `change`, if that second shows one. */
bool sw_series_add(SwSeries *series, const SwRates *second, SwChange *change);

/* `ago` is 0 for the latest, and less than the length. */
static inline const SwRates *sw_series_at(const SwSeries *series, unsigned ago)
{
    return &series->seconds[(series->count - 1 - ago) % SW_SERIES_SECONDS];
}

static inline unsigned sw_series_length(const SwSeries *series)
{
    return (unsigned)SW_MIN(series->count, SW_SERIES_SECONDS);
}

#endif
