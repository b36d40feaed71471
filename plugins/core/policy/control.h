/* SPDX-License-Identifier: GPL-2.0-only */
/* Turns load into limits, by way of the mode, and says how far an overload has gone. */
#ifndef SW_CONTROL_H
#define SW_CONTROL_H

#include "core/policy/mode.h"
#include "core/policy/shares.h"

typedef enum {
    SW_STEP_CALM = 1,
    SW_STEP_DEFERRING,
    SW_STEP_POSTPONING,
    SW_STEP_DISCARDING,
} SwStep;

typedef struct {
    const SwConfig *config;
    const SwModeOps *mode;
    SwControllers controllers;
    SwShares shares;
    /* Work within the limit in this interval, by whether its flow could take advantage of it. */
    double taken;
    double withheld;

    SwLimits now;
    SwLimits strictest; /* of the recent past: a cut flow resumes only if these allow it */
    SwLimits periods[2];
    SwTime period_end;
    bool passing; /* by the operator's command, nothing is shed or deferred */
    bool heads_are_late;
    bool untimed; /* nothing depends on the exact time that the engine takes */
    SwTime timed_until;
    SwReason pressure_reason;

    SwStep step;
    SwTime step_needed[SW_STEP_DISCARDING + 1];
} SwControl;

static inline unsigned sw_pressure_of(double fill)
{
    return (unsigned)(SW_MIN(fill, 1) * SW_VALUE_FULL);
}

void sw_control_init(SwControl *control, const SwConfig *config);

/* Another mode starts from no limit, as its units may differ. */
void sw_control_reconfigure(SwControl *control, const SwConfig *config);

/* Call for all traffic, kept or not. `held_back` is whether its flow was cut or deferred before. */
void sw_control_observe(SwControl *control, const SwCase *packet, SwAmount amount, bool held_back);

void sw_control_update(SwControl *control, const SwLoad *load, SwTime now);

/* Between updates, memory has filled beyond the pressure in the limits. */
void sw_control_surge(SwControl *control, unsigned pressure, SwTime now);

/* A stored packet was dropped. */
void sw_control_note_drop(SwControl *control, SwReason reason, SwTime now);

/* Until then every inspection is timed, and not only a sample. */
void sw_control_time_until(SwControl *control, SwTime until);

/* A packet found no room at all. */
void sw_control_overflow(SwControl *control, SwTime now);

#endif
