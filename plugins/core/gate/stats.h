/* SPDX-License-Identifier: GPL-2.0-only */
/* A gate's figures. Always: seen = inspected + discarded + lost + backlog. */
#ifndef SW_STATS_H
#define SW_STATS_H

#include "core/flow/top_flows.h"
#include "core/policy/control.h"
#include "core/policy/forecast.h"

/* These add up over gates, as an array of integers. */
typedef struct {
    SwAmount seen;
    SwAmount inspected;
    SwAmount discarded;
    SwAmount lost;
    SwAmount backlog;
    SwAmount deferred;
    SwAmount offloaded; /* the part of `discarded` that never reached the gate */
    SwAmount would_discard;
    SwAmount would_defer;
    SwForecastCounts forecast;
    uint64_t capture_drops; /* packets that never reached the gate, and are not in `seen` */
    uint64_t discarded_for[SW_REASONS]; /* packets; in a dry run, those that would have been */
    uint64_t unparsed;
    uint64_t untracked; /* packets whose flow found no entry */
    uint64_t flows;
    uint64_t flows_evicted;
    uint64_t flows_cut;
    uint64_t flows_resumed;
    uint64_t flows_refused;
    uint64_t flows_quarantined;
    uint64_t flows_moved;
    uint64_t flows_steered; /* these three are the host's */
    uint64_t workers_active;
    uint64_t wakeups;
    uint64_t memory_used;
    uint64_t engine_ns; /* spent on inspection */
    SwTriageCounts triage;
    struct {
        uint64_t packets;
        uint64_t skipped;
        uint64_t withheld;
    } archive;
    struct {
        SwAmount amount;
        SwAmount away;      /* the part of that, and of `backlog`, that awaits a result */
        SwAmount inspected; /* the part of that, and of `inspected`, that helpers did */
        uint64_t flows;
        uint64_t flows_with_context;
    } shipped;
} SwCounts;

/* Over several gates, the worst value stands. */
typedef struct {
    SwStep step;
    uint64_t limit;
    SwTime delay;     /* of the urgent band */
    SwTime oldest;    /* how long the oldest packet has waited */
    SwTime watermark; /* every packet stamped before this has been dealt with */
    SwTime taken_at;  /* on the gate's clock; SW_NEVER for a gate that is not running */
    SwTime forecast_delay;
    SwTime forecast_peak_delay;
} SwGauges;

typedef struct {
    SwCounts counts;
    SwGauges gauges;
    SwTopList heaviest;
} SwStats;

#endif
