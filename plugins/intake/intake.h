/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A capture thread: it reads some interfaces, and feeds some engines through a gate for each.
 *
 * It never waits for an engine, except in a dry run or a pass. Each flow goes to one engine, chosen
 * by the innermost tuple, whichever interface or capture thread it came by. It knows no Suricata.
 */
#ifndef SW_INTAKE_H
#define SW_INTAKE_H

#include "core/log.h"
#include "intake/feed.h"

typedef struct SwIntake SwIntake;

typedef struct {
    const SwConfig *config;
    SwHashKey key;
    SwLog *log;
    SwPort *const *ports;
    unsigned port_count;
    SwBell *bells; /* one for each engine */
    unsigned engines;
    unsigned threads; /* that feed these engines */

    SwBoard *board;
    unsigned first_gate; /* on the board */
    unsigned gates;      /* in the whole process */
    SwSuspects *suspects;
    const SwOrders *orders;    /* or NULL */
    SwEngineFill *engine_fill; /* or NULL */
} SwIntakeSetup;

/* NULL if out of memory. */
SwIntake *sw_intake_create(const SwIntakeSetup *setup);

/* Optional, and only before the start. It needs CAP_BPF. */
bool sw_intake_load_filter(SwIntake *intake, SwError *error);

/* Needs CAP_NET_RAW. `disk` may be NULL, and `folders` are as for sw_thread_start(). */
bool sw_intake_start(SwIntake *intake, SwDisk *disk, const char *name, const char *const *folders,
                     SwError *error);

SwFeed *sw_intake_feed(SwIntake *intake, unsigned engine);

/*
 * The thread stops capturing, feeds the backlog for up to `drain-timeout`, saves the rest, and
 * closes the channels. Any thread may ask for that, any number of times.
 */
void sw_intake_stop(SwIntake *intake);
void sw_intake_join(SwIntake *intake);

/* The disk thread must have stopped too. */
void sw_intake_destroy(SwIntake *intake);

#endif
