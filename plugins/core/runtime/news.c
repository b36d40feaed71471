/* SPDX-License-Identifier: GPL-2.0-only */
#include "core/runtime/news.h"

#include <string.h>

/* A clock that steps back by less is only out of order, as in a capture file. */
#define DISORDER (2 * SW_SECOND)

static SwTally recent_tally(const SwWatch *watch)
{
    SwTally total = { 0 };

    for (size_t i = 0; i < SW_COUNT(watch->recent); i++)
        sw_tally_merge(&total, &watch->recent[i]);
    return total;
}

static void follow_causes(SwWatch *watch, bool overloaded)
{
    SwTally *second = watch->recent;

    /* An overload is caused in the seconds before it shows. */
    if (!watch->overloaded)
        watch->of_episode = recent_tally(watch);
    watch->overloaded |= overloaded;
    memmove(second + 1, second, sizeof(watch->recent) - sizeof(*second));
    sw_causes_take(&watch->causes, second);
    sw_tally_merge(&watch->of_episode, second);
}

/* A silence in a file comes as one long span. */
static bool follow_rates(SwWatch *watch, const SwRates *totals, SwTime span, SwChange *change)
{
    SwRates rates;
    bool changed = false;

    for (SwSeriesKind kind = 0; kind < SW_SERIES_KINDS; kind++) {
        const uint64_t grown = totals->of[kind] - SW_MIN(watch->totals.of[kind], totals->of[kind]);

        rates.of[kind] = (uint64_t)((double)grown / sw_seconds(span));
    }
    for (SwTime left = SW_MIN(span / SW_SECOND, SW_RISE_SECONDS); left > 0 && !changed; left--)
        changed = sw_series_add(&watch->series, &rates, change);
    return changed;
}

bool sw_watch_tick(SwWatch *watch, const SwStats *total, SwTime now, SwNews *news)
{
    const SwCounts *counts = &total->counts;
    const SwRates totals = { { counts->seen.packets, counts->seen.bytes, counts->flows,
                               counts->engine_ns / 1000 } };
    bool changed = false;

    if (pthread_mutex_trylock(&watch->lock) != 0)
        return false;

    const SwTime span = now - watch->second_start;
    if (span >= SW_SECOND || span < -DISORDER) {
        follow_causes(watch, total->gauges.step > SW_STEP_CALM);
        changed = watch->second_start != 0 && span > 0 &&
                  follow_rates(watch, &totals, span, &news->change);
        watch->totals = totals;
        watch->second_start = now;
    }
    if (changed) {
        const SwTally recent = recent_tally(watch);

        news->kind = SW_NEWS_TRAFFIC_CHANGE;
        news->top = sw_tally_top(&recent);
    }
    pthread_mutex_unlock(&watch->lock);
    return changed;
}

SwTopCauses sw_watch_end_episode(SwWatch *watch)
{
    pthread_mutex_lock(&watch->lock);
    follow_causes(watch, true);
    watch->overloaded = false;

    const SwTopCauses top = sw_tally_top(&watch->of_episode);
    pthread_mutex_unlock(&watch->lock);
    return top;
}

SwTime sw_watch_copy_series(SwWatch *watch, SwSeries *series)
{
    pthread_mutex_lock(&watch->lock);
    *series = watch->series;

    const SwTime end = watch->second_start;
    pthread_mutex_unlock(&watch->lock);
    return end;
}
