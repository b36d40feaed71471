/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Which worker a new flow should get, and how many workers get any (Scap and LEoNIDS, in
 * Papadogiannakis 2014). It knows no flows, and reads no clock.
 *
 * A flow has two candidates, both drawn from its hash. Figures are some milliseconds old, so always
 * taking the best of all workers would send a whole burst to one.
 */
#ifndef SW_BALANCE_H
#define SW_BALANCE_H

#include "core/policy/config.h"

typedef struct {
    /* The host sets these two before each update. */
    SwTime cpu_time; /* since its start; 0 until that is known */
    SwTime delay;    /* of the oldest packet that it has yet to finish */

    SwTime cpu_time_before;
    double use; /* of a core, over the last seconds */
    double recent_use;
    double load; /* its use, and a term for the delay */
} SwWorkerLoad;

typedef struct {
    const SwConfig *config;
    SwWorkerLoad *list;
    unsigned workers;
    unsigned active;   /* the first so many get new flows, and the others are parked */
    double recent_use; /* of all together */
    SwTime updated;
    SwTime needed; /* when one worker less would last have been too few */
} SwBalance;

bool sw_balance_init(SwBalance *balance, const SwConfig *config, unsigned workers, SwTime now);
void sw_balance_free(SwBalance *balance);

/* Call every few tens of milliseconds. */
void sw_balance_update(SwBalance *balance, SwTime now);

/* The worker that the hash alone gives. */
unsigned sw_balance_home(const SwBalance *balance, uint64_t hash);

unsigned sw_balance_choose(const SwBalance *balance, uint64_t hash);

/* From this delay on a worker is behind, and others should take what they can. */
static inline SwTime sw_balance_tolerance(const SwBalance *balance)
{
    return balance->config->target_delay / 5;
}

static inline bool sw_balance_is_behind(const SwBalance *balance, unsigned worker)
{
    return balance->list[worker].delay > sw_balance_tolerance(balance);
}

#endif
