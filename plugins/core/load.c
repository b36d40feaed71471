/* SPDX-License-Identifier: GPL-2.0-only */
#include "core/load.h"

#include <math.h>

#define SPEED_MEMORY_SECONDS 0.5
/* Shorter saturation says more about the scheduler than about the engine. */
#define SPEED_KNOWN_SECONDS 0.05

void sw_load_measure(SwSpeed *speed, const SwInterval *interval, uint64_t memory, SwLoad *load)
{
    const double age = sw_seconds(interval->urgent_age);

    load->span = sw_seconds(interval->span);
    load->utilisation = interval->saturated ? 1 : fmin(sw_seconds(interval->busy) / load->span, 1);
    if (interval->saturated) {
        double kept = exp(-load->span / SPEED_MEMORY_SECONDS);

        speed->work = speed->work * kept + sw_work(interval->served);
        speed->seconds = speed->seconds * kept + load->span;
    }
    if (speed->seconds < SPEED_KNOWN_SECONDS || speed->work <= 0) {
        load->demand = sw_seconds(interval->busy);
        load->delay = age;
        load->memory_time = INFINITY;
        return;
    }

    const double cost = speed->seconds / speed->work;
    load->demand = cost * sw_work(interval->admitted);
    load->memory_time = cost * (double)memory;
    /*
     * The age of the oldest packet would tell of a change only once the queue had carried it
     * through, and a loop with that dead time rings. It does bound a stale speed's error.
     */
    load->delay = fmin(cost * sw_work(interval->urgent), 4 * age);
}
