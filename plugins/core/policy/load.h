/* SPDX-License-Identifier: GPL-2.0-only */
/* How hard pressed the engine is: all that the controllers know of the world. */
#ifndef SW_LOAD_H
#define SW_LOAD_H

#include "core/base/base.h"

/* A new flow costs the engine about this many packets. */
#define SW_START_PACKETS 15

static inline double sw_work_of_packet(uint32_t length, bool opens)
{
    return sw_work(
        (SwAmount){ 1 + opens * SW_START_PACKETS, length + opens * SW_START_PACKETS * SW_KB });
}

/* One interval of load, measured or, in a dry run, modelled. Times are in seconds. */
typedef struct {
    double span;
    double demand;      /* engine time that the urgent packets of this interval call for */
    double withheld;    /* the same for those within the limit, but of flows cut earlier */
    double utilisation; /* share of the interval in which the engine worked */
    double delay;       /* engine time that the urgent backlog calls for */
    double drop_share;  /* of packets, lost by the kernel, when it has just reported */
    double memory_fill; /* 0 to 1 */
    double head_wait;   /* age of the oldest waiting head */
    double memory_time; /* engine time that a full memory would hold */
    double oldest;      /* age of the oldest waiting packet */
    double offered;     /* these two in any one unit: all that came, */
    double done;        /* and what the engine did */
    uint64_t arrivals;
    bool engine_short; /* of memory: it is near one of its caps */
    bool engine_full;  /* it is so near that even suspects must wait */
    bool room_for_sip;
    bool has_rules; /* triage has, and is enabled */
    bool helped;    /* other machines take the flows that end while they wait */
    bool backlog;   /* packets wait that are not urgent */
} SwLoad;

/* What the gate saw in one interval. */
typedef struct {
    SwTime span;
    SwTime busy;       /* in the engine */
    SwTime urgent_age; /* of the oldest urgent packet */
    SwAmount admitted; /* as urgent */
    SwAmount served;   /* from any band, or at once */
    SwAmount urgent;   /* waiting now */
    double offered;    /* work, with that for the starts of flows */
    double done;
    bool saturated; /* urgent packets waited throughout */
} SwInterval;

/*
 * Learns the engine's speed from the intervals in which it never ran dry. That speed includes
 * whatever slows it down, such as a CPU quota, which no reading of CPU use would show.
 */
typedef struct {
    double work;
    double seconds;
} SwRate;

typedef struct {
    SwRate recent; /* follows the mix of packets, which every change of limit alters */
    SwRate steady; /* scales the whole backlog, where any noise would be amplified */
} SwSpeed;

/* Fills in the fields of `load` that depend on the engine's speed. */
void sw_load_measure(SwSpeed *speed, const SwInterval *interval, uint64_t memory, SwLoad *load);

#endif
