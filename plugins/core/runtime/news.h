/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What a sensor as a whole has to tell: overloads, changes in its traffic, and deleted leftovers.
 * Whichever gate's thread comes by with its figures finds the news, and has its host log it.
 */
#ifndef SW_NEWS_H
#define SW_NEWS_H

#include "core/runtime/series.h"
#include "core/runtime/stats_board.h"
#include "core/store/leftovers.h"

typedef enum {
    SW_NEWS_OVERLOAD_START,
    SW_NEWS_OVERLOAD_END,
    SW_NEWS_TRAFFIC_CHANGE,
    SW_NEWS_DELETION
} SwNewsKind;

typedef struct {
    SwNewsKind kind;
    SwTime time;
    union {
        SwEpisode episode;
        SwChange change;
        SwDeletion deletion;
    };
    SwTopCauses top; /* at the end of an overload, and for a change */
} SwNews;

typedef void SwOnNews(void *context, const SwNews *news);

typedef struct {
    SwCauses causes;
    _Atomic SwTime second_start; /* 0 before the first */
    pthread_mutex_t lock;        /* over the rest. Gates only try it, but at an overload's end */
    SwRates totals;              /* as the second began */
    SwSeries series;
    SwTally recent[SW_RISE_SECONDS];
    SwTally of_episode;
    bool overloaded;
} SwWatch;

#define SW_WATCH_INITIALIZER                                                                       \
    {                                                                                              \
        .causes.lock = PTHREAD_MUTEX_INITIALIZER, .lock = PTHREAD_MUTEX_INITIALIZER                \
    }

static inline bool sw_watch_is_due(const SwWatch *watch, SwTime now)
{
    return (uint64_t)(now - watch->second_start) >= SW_SECOND;
}

/* Ends a second, with the sensor's totals. Returns true, and fills `news`, at a change. */
bool sw_watch_tick(SwWatch *watch, const SwStats *total, SwTime now, SwNews *news);

SwTopCauses sw_watch_end_episode(SwWatch *watch);

/* Returns the time at which its latest second ended. */
SwTime sw_watch_copy_series(SwWatch *watch, SwSeries *series);

#endif
