/* SPDX-License-Identifier: GPL-2.0-only */
/* A capture thread's state, shared by its set-up in intake.c and its work in loop.c. */
#ifndef SW_INTAKE_PRIVATE_H
#define SW_INTAKE_PRIVATE_H

#include "core/locality.h"
#include "intake/drop_program.h"
#include "intake/intake.h"
#include "intake/taps.h"

struct SwIntake {
    SwIntakeSetup setup;
    char interfaces[64]; /* their names, for the spool */
    pthread_t thread;
    bool running;
    atomic_bool stopping;

    SwTaps taps;
    SwLabeller labeller;
    SwDropProgram program;
    SwDropper dropper;
    SwLocality *locality; /* or NULL */
    SwFeed *feeds;

    SwTime now;
    SwTime wall_offset;
    SwTime next_tick;
    SwTime next_count;
    SwTime next_check;
};

/* The thread itself. */
void *sw_intake_run(void *argument);

/* Hands a frame to its gate. It is an SwLocalityOutput. */
void sw_intake_admit(void *context, const SwFrame *frame, const SwLabel *label);

#endif
