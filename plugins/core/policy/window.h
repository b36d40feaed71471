/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Selective packet discarding (Papadogiannakis 2014, chapter 5): after each window, compare the
 * engine time t that its packets called for with the span s in which they came, and move a limit
 * in packets by as many packets as t is off.
 *
 * The paper aims t between 0.8 s and 0.95 s. Here the aim also depends on the queue delay: a
 * short queue has room for more than s, and a long one must be paid back.
 */
#ifndef SW_WINDOW_H
#define SW_WINDOW_H

#include "core/policy/histogram.h"
#include "core/policy/load.h"

typedef struct {
    uint64_t floor; /* packets */
    SwTime window;
} SwDiscardParams;

typedef struct {
    uint64_t limit;
    double demand_share; /* t / s, averaged over recent windows */
    double busy_share;
    double steady; /* seconds since the load last changed */
    /* The window so far. */
    double span;
    double demand;
    double busy;
    double drop_share;
} SwWindow;

#define SW_WINDOW_START ((SwWindow){ .limit = SW_NO_LIMIT })

/* `target` is the queue delay to aim for, in seconds. Returns the limit. */
uint64_t sw_window_update(SwWindow *state, const SwDiscardParams *params, const SwLoad *load,
                          double target, const SwHistogram *histogram);

#endif
