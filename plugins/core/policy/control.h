/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Turns load into thresholds. It runs the mode's controller, and climbs the steps of `auto`:
 * defer tails, then new flows, then discard by worth. It sees no packets.
 */
#ifndef SW_CONTROL_H
#define SW_CONTROL_H

#include "core/policy/config.h"

/* Discarding by worth begins here, and the controllers' buffer ends. */
#define SW_WORTHLESS_PRESSURE 0.75
/* From this fill of memory, stored tails make way for heads. */
#define SW_EVICTION_FILL 0.88
/* From this one, all new flows are refused, and stored ones make way for flows under way. */
#define SW_REFUSAL_FILL 0.97

typedef enum {
    SW_STEP_CALM = 1,
    SW_STEP_DEFERRING,
    SW_STEP_POSTPONING,
    SW_STEP_DISCARDING,
} SwStep;

typedef struct {
    uint64_t limit; /* the controller's: packets in `discard`, otherwise bytes */
    /* The rest tighten as the spool runs out of room or time. */
    double pressure;
    uint64_t keep;          /* bytes of a flow that are worth keeping */
    uint64_t keep_precious; /* the same for a flow that has raised an alert */
    double refuse;          /* share of new flows to discard whole */
    bool drop_worthless;
    bool drop_low;
} SwThresholds;

typedef struct {
    const SwConfig *config;
    SwHistogram histogram;
    /* Work within the limit in this interval, by whether its flow could take advantage of it. */
    double taken;
    double withheld;
    SwPid sample;
    SwWindow discard;

    SwThresholds now;
    SwThresholds strictest; /* of the recent past: a cut flow resumes only if these allow it */
    SwThresholds periods[2];
    SwTime period_end;
    bool postpone;
    bool mostly_junk;
    bool untimed; /* nothing depends on the exact time that the engine takes */
    SwReason pressure_reason;

    SwStep step;
    SwTime step_needed[SW_STEP_DISCARDING + 1];
} SwControl;

void sw_control_init(SwControl *control, const SwConfig *config);
void sw_control_update(SwControl *control, const SwLoad *load, SwTime now);

/* Between updates, memory has filled beyond the pressure that the thresholds stand for. */
void sw_control_surge(SwControl *control, double memory_fill, SwTime now);

/* Packets were discarded so that the pressure would not rise. */
void sw_control_relieved(SwControl *control, SwTime now);

/* A packet found no room at all, or waited too long. */
void sw_control_overflow(SwControl *control, SwReason reason, SwTime now);

#endif
