/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Interfaces whose flows may be the same, the capture threads that read them, and the workers
 * that those feed. Every capture thread has a gate for every worker.
 */
#ifndef SW_WORKERS_H
#define SW_WORKERS_H

#include "afpacket/capture_thread.h"
#include "afpacket/merge.h"
#include "suricata/capture/interface.h"
#include "suricata/engine/packet_meta.h"

typedef struct {
    SwInterface *interfaces[SW_MAX_PORTS];
    SwPort *ports[SW_MAX_PORTS]; /* the same ones */
    unsigned interface_count;
    SwCaptureThread *captures[SW_MAX_CAPTURE_THREADS];
    unsigned threads;
    SwWakeup *wakeups;
    unsigned workers;
    SwAffinity affinity;
    unsigned hired; /* workers that have started; Suricata starts them one by one */
} SwWorkers;

/* Fills in the two modules that make up a worker ahead of the engine. Their argument is an
 * SwWorkers. */
void sw_workers_register_modules(TmModule *receive, TmModule *decode);

#endif
