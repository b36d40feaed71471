/* SPDX-License-Identifier: GPL-2.0-only */
/* A capture thread's state, shared by capture_thread.c and capture_loop.c. */
#ifndef SW_CAPTURE_STATE_H
#define SW_CAPTURE_STATE_H

#include "afpacket/balancer.h"
#include "afpacket/capture_thread.h"
#include "afpacket/drop_program.h"
#include "afpacket/locality.h"
#include "afpacket/merge.h"
#include "core/runtime/strain.h"

struct SwCaptureThread {
    SwCaptureThreadSetup setup;
    const SwConfig *config;
    char interfaces[64]; /* their names, for the spool */
    pthread_t thread;
    bool opened;
    bool running;
    atomic_bool stopping;

    SwMerge merge;
    SwLabeller labeller;
    SwDropProgram program;
    SwDropLeases leases;
    SwStrain strain;
    bool behind;          /* the latest round left frames in the ring */
    SwLocality *locality; /* or NULL */
    SwWorkerLink *links;
    SwBalancer balancer;

    SwTime now;
    SwTime wall_offset;
    SwTime next_tick;
    SwTime next_count;
    SwTime next_check;
};

/* The thread itself. */
void *sw_capture_thread_run(void *argument);

/* Hands a frame to its gate. It is an SwLocalityOutput. */
void sw_capture_thread_admit(void *context, const SwFrame *frame, const SwLabel *label);

#endif
