/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Recent traffic by its depth in its flow. It answers the controllers' question: which limit
 * admits a given share of the traffic? That keeps their gains the same for every workload.
 */
#ifndef SW_HISTOGRAM_H
#define SW_HISTOGRAM_H

#include "core/base/base.h"

/* Flow sizes span many orders of magnitude, so bins grow with depth: 8 to each doubling. */
#define SW_HISTOGRAM_STEP_BITS 3
#define SW_HISTOGRAM_BINS      (48 << SW_HISTOGRAM_STEP_BITS)

typedef struct {
    float weight[SW_HISTOGRAM_BINS];
} SwHistogram;

void sw_histogram_add(SwHistogram *histogram, uint64_t depth, float weight);

/* Lets the past fade; call it with the time since the last call. */
void sw_histogram_age(SwHistogram *histogram, SwTime elapsed);

/*
 * The limit that admits `factor` times the traffic that `limit` does; SW_NO_LIMIT for all.
 * Across depths that hold little traffic, a slight factor would move it far and to little effect,
 * so it changes by no more than `factor` to the power of `reach`.
 */
uint64_t sw_histogram_scale(const SwHistogram *histogram, uint64_t limit, double factor,
                            double reach);

/* The share of traffic that lies before `limit`. */
double sw_histogram_share(const SwHistogram *histogram, uint64_t limit);

#endif
