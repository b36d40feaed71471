/* SPDX-License-Identifier: GPL-2.0-only */
/* What the instances in one process share: the settings, the runtime and the status socket. */
#ifndef SW_DAQ_PROCESS_H
#define SW_DAQ_PROCESS_H

#include "core/runtime/pairs.h"
#include "status/service.h"

typedef struct {
    SwServiceConfig service;
    const char *rules; /* for triage; or NULL */
} SwDaqSettings;

/* The module's own, beside sw_options. */
extern const SwOption sw_daq_options[];

typedef struct {
    SwConfig config;
    SwDaqSettings settings;
    SwRuntime runtime;
    SwService *service;
    bool offline;
    unsigned users;
    SwPairs pairs; /* copies */
    /* The disk thread may write to a gate until it has stopped. */
    SwArray retired_gates;
} SwDaqProcess;

/* The first caller's settings count. Snort gives all instances the same. */
SwDaqProcess *sw_process_join(const SwPairs *pairs, bool offline, SwError *error);

/* `gate` may be NULL. The last to leave ends it all. */
void sw_process_leave(SwDaqProcess *process, SwGate *gate);

/* Reads the rules for triage again. */
bool sw_process_load_rules(SwDaqProcess *process, SwError *error);

#endif
