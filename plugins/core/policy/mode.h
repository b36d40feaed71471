/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A mode follows the load with a limit, and says what that makes of a packet. It does not deal with
 * a full spool, with the order of a flow's packets, or with how a cut flow closes or resumes.
 */
#ifndef SW_MODE_H
#define SW_MODE_H

#include "core/policy/case.h"

typedef enum {
    SW_AS_HEAD,
    SW_AS_POSTPONED,
    SW_AS_TAIL,
    SW_AS_OVERLOAD, /* discarded for that reason */
    SW_AS_CUTOFF,   /* likewise */
} SwTreatment;

/* What a mode keeps from one interval to the next. */
typedef struct {
    SwHistogram histogram;
    SwPid pid;
    SwWindow window;
} SwControllers;

typedef struct {
    unsigned traits;
    /* Optional. Called every 20 ms, with the queue delay to aim for in seconds. */
    void (*update)(SwControllers *state, const SwConfig *config, const SwLoad *load, double target,
                   SwLimits *limits);
    SwTreatment (*treat)(const SwCase *packet, const SwLimits *limits);
} SwModeOps;

#define SW_DECLARE_MODE(NAME, name) extern const SwModeOps sw_mode_##name;
SW_MODES(SW_DECLARE_MODE)

const SwModeOps *sw_mode_of(const SwConfig *config);

static inline bool sw_is_past_limit(const SwCase *packet, const SwLimits *limits)
{
    return !packet->opens && packet->advances && packet->depth >= limits->limit;
}

#endif
