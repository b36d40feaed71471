/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Adaptive load-aware sampling (Braun et al.): a PID controller that holds the buffer at a
 * target fill by moving the limit.
 *
 * With the paper's parameters set, the output is the limit in bytes. Left to itself, the output
 * is the logarithm of the traffic admitted, and the histogram turns each change of it into bytes.
 * A unit of that output changes the load by about the same factor on any traffic, so the gains
 * follow from the buffer alone.
 */
#ifndef SW_PID_H
#define SW_PID_H

#include "core/policy/histogram.h"
#include "core/policy/load.h"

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
    uint64_t limit;
    double error;
    /* With the paper's parameters. */
    double integral;
    double output;
    /* With derived gains. */
    double pending; /* output that smoothing has yet to apply */
    double gear;    /* scales the gains */
    double excess;  /* recent demand over capacity, less 1 */
    double idle;
    double owed; /* the fill that withheld packets would have made */
} SwPid;

SwPid sw_pid_start(const SwSampleParams *params);

/* `buffer` is the engine time, in seconds, that counts as a full buffer. Returns the limit. */
uint64_t sw_pid_update(SwPid *state, const SwSampleParams *params, const SwLoad *load,
                       double buffer, const SwHistogram *histogram, uint64_t floor);

#endif
