/* SPDX-License-Identifier: GPL-2.0-only */
#include "core/policy/balance.h"

#include "core/base/hash.h"

#include <math.h>
#include <stdlib.h>

/* The first outlasts most flows, so that shares even out. The second must catch a rise. */
#define USE_SECONDS    2.0
#define RECENT_SECONDS 0.1
/* Less than this is no reason to leave the hash: a part of the load, and a part of a core. */
#define MARGIN       0.03
#define LEAST_MARGIN 0.002
/* Delay soars from about the first. The gap keeps a steady load from waking and parking in turn. */
#define WAKE_USE 0.7
#define PARK_USE 0.6

/* The flow table takes its bucket from the same hash, which must not decide both. */
#define HOME_SALT   UINT32_MAX
#define SECOND_SALT (HOME_SALT - 1)
#define SKEW_SALT   (HOME_SALT - 2)

bool sw_balance_init(SwBalance *balance, const SwConfig *config, unsigned workers, SwTime now)
{
    *balance = (SwBalance){ .config = config,
                            .list = calloc(workers, sizeof(SwWorkerLoad)),
                            .workers = workers,
                            .active = config->capture.park ? 1 : workers,
                            .updated = now,
                            .needed = now };
    return balance->list != NULL;
}

void sw_balance_free(SwBalance *balance)
{
    free(balance->list);
}

static unsigned workers_for(const SwBalance *balance, double use_of_each)
{
    return (unsigned)SW_CLAMP(ceil(balance->recent_use / use_of_each), 1, balance->workers);
}

/* Under a CPU quota, or when it stalls, a worker falls behind at any use. */
static void park_or_wake(SwBalance *balance, SwTime now)
{
    bool behind = false;

    for (unsigned i = 0; i < balance->active; i++)
        behind |= sw_balance_is_behind(balance, i);
    balance->active =
        SW_CLAMP(balance->active + behind, workers_for(balance, WAKE_USE), balance->workers);
    if (behind || workers_for(balance, PARK_USE) >= balance->active) {
        balance->needed = now;
    } else if (now - balance->needed >= balance->config->capture.park_after) {
        /* By halves, since use does not show how near a quota is. */
        balance->active -= (balance->active - workers_for(balance, PARK_USE) + 1) / 2;
        balance->needed = now;
    }
}

static void follow(double *average, double value, double span, double memory)
{
    *average += (value - *average) * (1 - exp(-span / memory));
}

void sw_balance_update(SwBalance *balance, SwTime now)
{
    const double span = sw_seconds(now - balance->updated);

    if (span <= 0)
        return;
    balance->updated = now;
    balance->recent_use = 0;
    for (SwWorkerLoad *worker = balance->list; worker < balance->list + balance->workers;
         worker++) {
        /* The first reading is what its start took. */
        const SwTime spent =
            worker->cpu_time_before != 0 ? worker->cpu_time - worker->cpu_time_before : 0;
        const double use = fmin(sw_seconds(spent) / span, 1);
        const SwTime excess = SW_MAX(worker->delay - sw_balance_tolerance(balance), 0);

        worker->cpu_time_before = worker->cpu_time;
        follow(&worker->use, use, span, USE_SECONDS);
        follow(&worker->recent_use, use, span, RECENT_SECONDS);
        /* A worker that was idle must not be swamped while its average catches up. */
        worker->load = fmax(worker->use, worker->recent_use > WAKE_USE ? worker->recent_use : 0) +
                       (double)excess / (double)balance->config->target_delay;
        balance->recent_use += worker->recent_use;
    }
    if (balance->config->capture.park)
        park_or_wake(balance, now);
}

static unsigned pick(uint64_t hash, uint64_t salt, unsigned among)
{
    return sw_hash_index(sw_rehash(hash, salt), among);
}

unsigned sw_balance_home(const SwBalance *balance, uint64_t hash)
{
    const double skew = balance->config->capture.skew;

    if (skew <= 0 || balance->workers == 1)
        return pick(hash, HOME_SALT, balance->workers);
    return pick(hash, SKEW_SALT, 1000) < skew * 1000
               ? 0
               : 1 + pick(hash, HOME_SALT, balance->workers - 1);
}

unsigned sw_balance_choose(const SwBalance *balance, uint64_t hash)
{
    const unsigned active = balance->active;
    const unsigned first = sw_balance_home(balance, hash) % active;
    const unsigned second = (first + 1 + pick(hash, SECOND_SALT, active - 1)) % active;
    const double load = balance->list[first].load;

    return load - balance->list[second].load > fmax(MARGIN * load, LEAST_MARGIN) ? second : first;
}
