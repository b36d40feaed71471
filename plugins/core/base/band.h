/* SPDX-License-Identifier: GPL-2.0-only */
/* When a waiting packet is served. The policy chooses, and the queues obey. */
#ifndef SW_BAND_H
#define SW_BAND_H

#include <stdbool.h>

typedef enum {
    /* In the order of service. */
    SW_BAND_URGENT,
    SW_BAND_POSTPONED, /* heads of flows for which the urgent band had no time */
    SW_BAND_TAILS,
    SW_BAND_MEDIA,
    SW_BAND_QUARANTINE,
    SW_BAND_SURPLUS, /* traffic beyond its group's share */
    /* These go before all of those, in this order. */
    SW_BAND_OVERDUE, /* what the engine still needs of flows whose packets were dropped */
    SW_BAND_SUSPECT,
    SW_BAND_LATE_SUSPECT, /* those that would make the others late */
    SW_BANDS,
} SwBand;

static inline bool sw_band_is_suspect(SwBand band)
{
    return band >= SW_BAND_SUSPECT;
}

#endif
