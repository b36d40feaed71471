/* SPDX-License-Identifier: GPL-2.0-only */
/* Which groups of traffic are beyond their share of what has lately arrived. */
#ifndef SW_SHARES_H
#define SW_SHARES_H

#include "core/policy/case.h"

typedef struct {
    double packets[SW_GROUPS]; /* the first counts those of all groups */
} SwShares;

void sw_shares_count(SwShares *shares, const SwCase *packet);

/* Takes in the total of an interval of `span` seconds. Returns a bit for each such group. */
unsigned sw_shares_update(SwShares *shares, uint64_t arrivals, double span);

#endif
