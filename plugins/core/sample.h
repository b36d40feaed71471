/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Adaptive load-aware sampling (Braun et al.): a PID controller that holds the buffer at a
 * target fill by moving the limit.
 *
 * With the paper's parameters set, the output is the limit in bytes. Left to itself, the output
 * is the logarithm of the share of traffic to admit, and the histogram turns it into bytes. A
 * unit of that output changes the load by the same factor on any traffic, so the gains follow
 * from the buffer alone.
 */
#ifndef SW_SAMPLE_H
#define SW_SAMPLE_H

#include "core/histogram.h"
#include "core/load.h"

typedef struct {
    bool manual; /* use the next four, all in bytes */
    uint64_t constant;
    double kp;     /* for an error of one whole buffer */
    double ki;     /* for that error over one second */
    double kd;     /* for a change of one buffer a second */
    double alpha;  /* weight of each new output; 0 to derive it */
    double target; /* fill, 0 to 1 */
} SwSampleParams;

typedef struct {
    double integral; /* ki times the paper's I, so that a change of gain causes no jump */
    double error;
    double output;
    bool started;
} SwSampleState;

/* `buffer` is the engine time, in seconds, that counts as a full buffer. Returns the limit. */
uint64_t sw_sample_update(SwSampleState *state, const SwSampleParams *params, const SwLoad *load,
                          double buffer, const SwHistogram *histogram, uint64_t floor);

#endif
