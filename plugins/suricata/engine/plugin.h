/* SPDX-License-Identifier: GPL-2.0-only */
/* What the whole plugin shares. It is set up before any packet thread starts. */
#ifndef SW_ENGINE_PLUGIN_H
#define SW_ENGINE_PLUGIN_H

#include "suricata/engine/api.h"

#include "core/runtime/runtime.h"

/* Suricata kills itself if a thread takes 60 s to stop, and saving needs some of that. */
#define SW_MAX_DRAIN (45 * SW_SECOND)

/* What a capture method may keep Spillway from doing. */
typedef enum { SW_LIMIT_SILENCE, SW_LIMIT_READS, SW_LIMIT_BYPASS, SW_LIMITS } SwCaptureLimit;

typedef struct {
    SwConfig config; /* as of the start */
    bool offline;
    bool simulated; /* offline, with `debug.engine-rate` */
    SwRuntime runtime;
    const char *front_end;
    atomic_bool unknown_keys;
    atomic_bool has_no_rules;
    const char *_Atomic limits[SW_LIMITS]; /* the words for those that apply */
    _Atomic uint64_t held_flows_evicted;
    _Atomic uint64_t flows_reloaded;
    _Atomic uint64_t alerts_removed;
} SwPlugin;

extern SwPlugin sw_plugin;

/* For the settings that a reload may change. */
static inline const SwConfig *sw_live_config(void)
{
    return sw_plugin.runtime.shared.config;
}

/* It is an SwLog. */
void sw_plugin_log(bool trouble, const char *message);

/* Says so once in the log, and from then on in the status. */
void sw_plugin_note_limit(SwCaptureLimit limit);

#endif
