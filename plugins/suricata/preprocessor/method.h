/* SPDX-License-Identifier: GPL-2.0-only */
/* How Suricata's capture methods differ, for a gate on their threads. */
#ifndef SW_METHOD_H
#define SW_METHOD_H

#include "core/base/base.h"

typedef enum {
    SW_SIGNAL_WAITS, /* the time spent in the capture loop, and any age that packets do show */
    SW_SIGNAL_AGE,   /* packets are stamped as they enter the ring */
    SW_SIGNAL_READS, /* each read of the ring is seen; see idle.h */
} SwLoadSignal;

typedef struct {
    const char *module;
    SwLoadSignal signal;
    const char *packets; /* the names of its counters */
    const char *drops;
    uint32_t frame_stride; /* from one frame to the next in memory, if it is fixed */
    bool packets_omit_drops;
    bool hides_silence; /* its loop neither returns nor calls anything while no packet comes */
} SwMethod;

/* By the name of its receive module. One that is not known gets what needs no knowledge. */
const SwMethod *sw_method_find(const char *module);

#endif
