/* SPDX-License-Identifier: GPL-2.0-only */
/* When a waiting packet is served. The policy chooses, and the queues obey. */
#ifndef SW_BAND_H
#define SW_BAND_H

/* In the order of service, but for the last, which comes first. */
typedef enum {
    SW_BAND_URGENT,
    SW_BAND_POSTPONED, /* heads of flows for which the urgent band had no time */
    SW_BAND_TAILS,
    SW_BAND_QUARANTINE,
    SW_BAND_SURPLUS, /* traffic beyond its group's share */
    SW_BAND_OVERDUE, /* what the engine still needs of flows whose packets were dropped */
    SW_BANDS,
} SwBand;

#endif
