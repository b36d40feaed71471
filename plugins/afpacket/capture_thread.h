/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A capture thread: it reads some interfaces, and feeds some engines through a gate for each.
 *
 * It never waits for an engine, except in a dry run or a pass. Each flow, by its innermost tuple,
 * goes to one engine, whichever interface or capture thread it came by. It knows no Suricata.
 */
#ifndef SW_CAPTURE_THREAD_H
#define SW_CAPTURE_THREAD_H

#include "afpacket/worker_link.h"
#include "core/base/log.h"

#include <sched.h>

typedef struct SwCaptureThread SwCaptureThread;

typedef struct {
    SwRuntime *runtime;
    SwPort *const *ports;
    unsigned port_count;
    SwWakeup *wakeups; /* one for each engine */
    unsigned engines;
    unsigned threads;     /* that feed these engines */
    unsigned thread;      /* its number among them */
    SwAffinity *affinity; /* which they share; NULL for no balancing */

    unsigned first_gate; /* its place on the board */
    unsigned gates;      /* in the whole process */
} SwCaptureThreadSetup;

/* NULL if out of memory. */
SwCaptureThread *sw_capture_thread_create(const SwCaptureThreadSetup *setup);

/* Optional, and only before the start. It needs CAP_BPF and CAP_PERFMON. */
bool sw_capture_thread_load_filter(SwCaptureThread *capture, SwError *error);

/* If several threads share an interface, open all of them before starting any. */
bool sw_capture_thread_open(SwCaptureThread *capture, SwError *error);

/* Opens it too, if need be, which takes CAP_NET_RAW. `folders` are as for sw_thread_start(). */
bool sw_capture_thread_start(SwCaptureThread *capture, const char *name, const char *const *folders,
                             SwError *error);

/* After the start. */
bool sw_capture_thread_pin(SwCaptureThread *capture, const cpu_set_t *cores);

SwWorkerLink *sw_capture_thread_link(SwCaptureThread *capture, unsigned engine);

/*
 * The thread stops capturing, feeds the backlog for up to `drain-timeout`, saves the rest, and
 * closes the channels. Any thread may ask for that, any number of times.
 */
void sw_capture_thread_stop(SwCaptureThread *capture);
void sw_capture_thread_join(SwCaptureThread *capture);

/* The disk thread must have stopped too. */
void sw_capture_thread_destroy(SwCaptureThread *capture);

#endif
