/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Interfaces whose flows may be the same, the capture threads that read them, and the workers
 * that those feed. Every capture thread has a gate for every worker.
 */
#ifndef SW_CREW_H
#define SW_CREW_H

#include "capture/interface.h"
#include "intake/intake.h"
#include "intake/taps.h"
#include "suricata/parcel.h"

typedef struct {
    SwInterface *interfaces[SW_MAX_PORTS];
    SwPort *ports[SW_MAX_PORTS]; /* the same ones */
    unsigned interface_count;
    SwIntake *intakes[SW_MAX_CAPTURE_THREADS];
    unsigned threads;
    SwBell *bells;
    unsigned workers;
    unsigned hired; /* workers that have started; Suricata starts them one by one */
} SwCrew;

/* Fills in the two modules that make up a worker ahead of the engine. Their argument is a crew. */
void sw_crew_register_modules(TmModule *receive, TmModule *decode);

#endif
