/* SPDX-License-Identifier: GPL-2.0-only */
/* Everything that an operator can set, in the core's units. All gates share one copy. */
#ifndef SW_CONFIG_H
#define SW_CONFIG_H

#include "core/base/loss.h"
#include "core/flow/table.h"
#include "core/packet/classes.h"
#include "core/policy/pid.h"
#include "core/policy/window.h"
#include "core/store/folder.h"

typedef enum { SW_MODE_AUTO, SW_MODE_CUTOFF, SW_MODE_DISCARD, SW_MODE_SAMPLE, SW_MODE_PAGE } SwMode;
typedef enum { SW_TRACKER_EXACT, SW_TRACKER_BLOOM } SwTracker;
typedef enum { SW_DEFER_NONE, SW_DEFER_ALL, SW_DEFER_TAILS } SwForcedDefer;

/* The settings' spellings, in the enums' order, each list ending in NULL. */
extern const char *const sw_mode_names[];
extern const char *const sw_tracker_names[];
extern const char *const sw_forced_defer_names[];
extern const char *const sw_priority_names[];

typedef struct {
    bool enabled;
    SwTime low; /* CPU time for one packet */
    SwTime high;
} SwCostlyParams;

#define SW_MAX_CAPTURE_THREADS 16

/* For the front ends that capture by themselves. */
typedef struct {
    uint64_t threads;
    bool kernel_filter;
    SwTime locality; /* how long an overload's packets are collected for grouping, or 0 */
} SwCaptureParams;

typedef struct {
    SwMode mode;
    bool dry_run;
    SwForcedDefer forced_defer;
    uint64_t engine_rate; /* packets for each second of a file's time, or SW_NO_LIMIT */
    SwClasses classes;    /* the first holds the default cutoff */
    uint64_t min_head;    /* bytes of each direction that no adaptive limit cuts into */
    SwTime target_delay;
    SwTime max_delay;
    SwTime drain_timeout;
    SwDiscardParams discard;
    SwSampleParams sample;
    SwCostlyParams costly;
    SwCaptureParams capture;
    uint64_t capture_buffer; /* of the preprocessor's capture method; 0 to work it out */

    SwTracker tracker;
    SwParseOptions parse;
    SwIdleTimeouts idle;

    /* Sizes are for all gates together. */
    uint64_t flow_memory;
    uint64_t spool_memory;
    SwDiskConfig disk;
} SwConfig;

SwConfig sw_config_defaults(void);

/* These modes keep what the engine has no time for; the others discard it. */
static inline bool sw_config_pages(const SwConfig *config)
{
    return config->mode == SW_MODE_AUTO || config->mode == SW_MODE_PAGE;
}

static inline bool sw_config_uses_disk(const SwConfig *config)
{
    return config->disk.directory && !config->dry_run &&
           (sw_config_pages(config) || config->forced_defer != SW_DEFER_NONE);
}

#endif
