/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Recent traffic by its depth in its flow. It answers the controllers' question: which limit
 * admits a given share of the traffic? That keeps their gains the same for every workload.
 */
#ifndef SW_HISTOGRAM_H
#define SW_HISTOGRAM_H

#include "core/base.h"

/* Flow sizes span many orders of magnitude, so bins grow with depth: 8 to each doubling. */
#define SW_HISTOGRAM_STEP_BITS 3
#define SW_HISTOGRAM_BINS      (48 << SW_HISTOGRAM_STEP_BITS)

typedef struct {
    float weight[SW_HISTOGRAM_BINS];
} SwHistogram;

void sw_histogram_add(SwHistogram *histogram, uint64_t depth, float weight);

/* Lets the past fade; call it with the time since the last call. */
void sw_histogram_age(SwHistogram *histogram, SwTime elapsed);

/* The share of traffic that lies before `limit`; 1 if there was no traffic. */
double sw_histogram_share(const SwHistogram *histogram, uint64_t limit);

/* The inverse; SW_NO_LIMIT for a share of 1 or more. */
uint64_t sw_histogram_limit(const SwHistogram *histogram, double share);

#endif
