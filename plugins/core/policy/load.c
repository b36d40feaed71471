/* SPDX-License-Identifier: GPL-2.0-only */
#include "core/policy/load.h"

#include <math.h>

#define RECENT_SECONDS 0.3
#define STEADY_SECONDS 4.0
/* Shorter saturation says more about the scheduler than about the engine. */
#define SPEED_KNOWN_SECONDS 0.05

static void learn(SwRate *rate, const SwInterval *interval, double memory)
{
    const double span = sw_seconds(interval->span);
    const double kept = exp(-span / memory);

    rate->work = rate->work * kept + sw_work(interval->served);
    rate->seconds = rate->seconds * kept + span;
}

void sw_load_measure(SwSpeed *speed, const SwInterval *interval, uint64_t memory, SwLoad *load)
{
    const double age = sw_seconds(interval->urgent_age);

    load->span = sw_seconds(interval->span);
    load->offered = interval->offered;
    load->done = interval->done;
    load->utilisation = interval->saturated ? 1 : fmin(sw_seconds(interval->busy) / load->span, 1);
    if (interval->saturated) {
        learn(&speed->recent, interval, RECENT_SECONDS);
        learn(&speed->steady, interval, STEADY_SECONDS);
    }
    if (speed->recent.seconds < SPEED_KNOWN_SECONDS || speed->recent.work < 1) {
        load->demand = sw_seconds(interval->busy);
        load->delay = age;
        load->memory_time = INFINITY;
        return;
    }

    const double cost = speed->steady.seconds / speed->steady.work;
    load->demand = speed->recent.seconds / speed->recent.work * sw_work(interval->admitted);
    load->memory_time = cost * (double)memory;
    /*
     * The age of the oldest packet would tell of a change only once the queue had carried it
     * through, and a loop with that dead time rings. It does bound a stale speed's error.
     */
    load->delay = fmin(cost * sw_work(interval->urgent), 4 * age);
}
