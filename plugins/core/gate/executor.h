/* SPDX-License-Identifier: GPL-2.0-only */
/* What a gate does with its verdicts: it carries them out or, in a dry run, only models them. */
#ifndef SW_EXECUTOR_H
#define SW_EXECUTOR_H

#include "core/gate/state.h"

typedef struct SwExecutor {
    /* Optional. Adjusts a new gate. */
    void (*start)(SwGate *gate);
    /* For every packet, after any drop has been counted. False if there is no room for it. */
    bool (*dispatch)(SwGate *gate, const SwArrival *arrival, const SwVerdict *verdict);
    /* See sw_enqueue_cut(). */
    void (*announce_cut)(SwGate *gate, SwFlow *flow, SwTime timestamp, bool at_once);
    /* Optional. Called at every tick of a gate that has a load; `due` once in an interval. */
    void (*tend)(SwGate *gate, bool due);
    /* Fills in the gate's load for the interval. False if it is too early to say. */
    bool (*measure)(SwGate *gate, SwTime span);
    /* Optional. Has the last word on the figures. */
    void (*amend)(const SwGate *gate, SwStats *stats);
} SwExecutor;

extern const SwExecutor sw_executor_real;
extern const SwExecutor sw_executor_dry;

/* Seconds of one engine's time, since the last call. */
static inline double sw_take_busy_time(SwGate *gate, SwFate fate)
{
    const int64_t busy_ns = atomic_exchange_explicit(&gate->busy_ns[fate], 0, memory_order_relaxed);

    gate->counts.engine_ns += (uint64_t)busy_ns;
    return (double)busy_ns / 1e9 / gate->setup.engines;
}

#endif
