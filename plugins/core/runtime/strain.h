/* SPDX-License-Identifier: GPL-2.0-only */
/* Whether emptying the ring takes nearly all of a thread's time. */
#ifndef SW_STRAIN_H
#define SW_STRAIN_H

#include "core/base/base.h"

/* Shares of the thread's time. */
#define SW_STRAINED      0.75
#define SW_EASED         0.5
#define SW_STRAIN_MEMORY (300 * SW_MS)

typedef struct {
    bool high;
    double time_behind; /* the share of it, of late */
    SwTime updated;
} SwStrain;

/* `behind` is what the thread has been since the last call. */
static inline void sw_strain_follow(SwStrain *strain, bool behind, SwTime now)
{
    const double weight = SW_CLAMP((double)(now - strain->updated) / SW_STRAIN_MEMORY, 0, 1);

    strain->updated = now;
    strain->time_behind += weight * (behind - strain->time_behind);
    strain->high = strain->time_behind > (strain->high ? SW_EASED : SW_STRAINED);
}

#endif
