/* SPDX-License-Identifier: GPL-2.0-only */
#include "core/policy/shares.h"

#include <math.h>

#define SHARE         0.25
#define LEAST_PACKETS 64
#define MEMORY        0.25 /* seconds */
#define HANDSHAKE     3

void sw_shares_count(SwShares *shares, const SwCase *packet)
{
    double *empty = &shares->packets[SW_GROUP_EMPTY];

    if (packet->group != SW_GROUP_ORDINARY)
        shares->packets[packet->group]++;
    else if (packet->position->depth == 0 && packet->flow->tcp)
        *empty = fmax(*empty - HANDSHAKE, 0); /* it was a real connection after all */
}

unsigned sw_shares_update(SwShares *shares, uint64_t arrivals, double span)
{
    const double total = shares->packets[SW_GROUP_ORDINARY] += (double)arrivals;
    const double kept = exp(-span / MEMORY);
    unsigned surplus = 0;

    for (SwGroup group = 0; group < SW_GROUPS; group++) {
        if (group != SW_GROUP_ORDINARY &&
            shares->packets[group] > fmax(SHARE * total, LEAST_PACKETS))
            surplus |= 1U << group;
        shares->packets[group] *= kept;
    }
    return surplus;
}
