/* SPDX-License-Identifier: GPL-2.0-only */
/* Everything that an operator can set, in the core's units. All gates share one copy, which
 * never changes once they run: a reload makes another. */
#ifndef SW_CONFIG_H
#define SW_CONFIG_H

#include "core/archive/config.h"
#include "core/base/loss.h"
#include "core/flow/table.h"
#include "core/outbox/config.h"
#include "core/packet/classes.h"
#include "core/policy/pid.h"
#include "core/policy/window.h"
#include "core/store/folder.h"
#include "core/triage/triage.h"

/* Each has a file in policy/modes. */
/* clang-format off */
#define SW_MODES(MODE) \
    MODE(AUTO, auto) \
    MODE(CUTOFF, cutoff) \
    MODE(DISCARD, discard) \
    MODE(SAMPLE, sample) \
    MODE(PAGE, page)
/* clang-format on */

#define SW_MODE_CONSTANT(NAME, name) SW_MODE_##NAME,
typedef enum { SW_MODES(SW_MODE_CONSTANT) } SwMode;
typedef enum { SW_TRACKER_EXACT, SW_TRACKER_BLOOM } SwTracker;
typedef enum { SW_DEFER_NONE, SW_DEFER_ALL, SW_DEFER_TAILS } SwForcedDefer;

/* The settings' spellings, in the enums' order, each list ending in NULL. */
extern const char *const sw_mode_names[];
extern const char *const sw_tracker_names[];
extern const char *const sw_forced_defer_names[];
extern const char *const sw_priority_names[];
extern const char *const sw_worth_names[];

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
    SwTime locality; /* how long an overload's packets are collected for grouping; 0 for never */
    bool locality_is_given;
    bool balance;
    bool park;
    SwTime park_after;
    double skew; /* the part of all flows that hashes to the first worker; 0 for an even part */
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
    SwTime gap_interval;
    SwDiscardParams discard;
    SwSampleParams sample;
    SwCostlyParams costly;
    SwTriageParams triage;
    SwCaptureParams capture;
    uint64_t capture_buffer; /* of the preprocessor's capture method; 0 to work it out */

    SwTracker tracker;
    SwParseOptions parse;
    SwIdleTimeouts idle;
    SwIdleTimeouts longest_idle; /* after which the engine has surely ended a flow */
    uint16_t host_flags;         /* that hold for every frame */

    /* Sizes are for all gates together. */
    uint64_t flow_memory;
    uint64_t spool_memory;
    SwDiskConfig disk;
    SwArchiveConfig archive;
    SwOutboxConfig outbox;
} SwConfig;

SwConfig sw_config_defaults(void);

/* What the rest of the product needs to know of a mode. */
enum {
    SW_PAGES = 1 << 0,          /* it keeps what the engine has no time for */
    SW_BY_FLOW = 1 << 1,        /* it serves flow by flow, and not in the order of arrival */
    SW_FIXED_LIMIT = 1 << 2,    /* it cuts at any load, and for good */
    SW_COUNTS_PACKETS = 1 << 3, /* its limit does */
    SW_ALWAYS_TIMED = 1 << 4,   /* it needs the engine's exact time even while calm */
    SW_PROMOTES = 1 << 5,       /* it takes the advice of triage */
};

bool sw_config_has(const SwConfig *config, unsigned trait);

static inline bool sw_config_uses_triage(const SwConfig *config)
{
    return config->triage.enabled && sw_config_has(config, SW_PROMOTES) &&
           config->forced_defer == SW_DEFER_NONE;
}

static inline bool sw_config_uses_quarantine(const SwConfig *config)
{
    return config->costly.enabled && sw_config_has(config, SW_PAGES);
}

/* A mode that promises arrival order groups packets only if it is told to. */
static inline bool sw_config_uses_locality(const SwConfig *config)
{
    return config->capture.locality > 0 &&
           (config->capture.locality_is_given || !sw_config_has(config, SW_PAGES) ||
            sw_config_has(config, SW_BY_FLOW));
}

static inline bool sw_config_uses_outbox(const SwConfig *config)
{
    return config->outbox.directory && !config->dry_run;
}

static inline bool sw_config_uses_disk(const SwConfig *config)
{
    return config->disk.directory && !config->dry_run &&
           (sw_config_has(config, SW_PAGES) || config->forced_defer != SW_DEFER_NONE);
}

#endif
