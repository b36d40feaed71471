/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Finds the packets that take the engine too long, and the sources that keep sending them
 * (Papadogiannakis 2014, chapter 6).
 *
 * The threshold is drawn anew for each slow packet, so no cost is just safe. It applies to the
 * thread's CPU time: a packet that was slow because the thread was preempted is not costly.
 */
#ifndef SW_COST_H
#define SW_COST_H

#include "core/base/hash.h"
#include "core/policy/config.h"

#define SW_STOPWATCH_SENDERS 64

typedef struct {
    uint64_t sender; /* a hash */
    int64_t since;
    unsigned count;
} SwSlowPackets;

/* One for each engine thread. Times are in nanoseconds. */
typedef struct {
    SwSlowPackets slow[SW_STOPWATCH_SENDERS];
    uint64_t seed;
    int64_t checked_at; /* on the steady clock */
    int64_t cpu_then;
} SwStopwatch;

typedef int64_t SwCpuClock(void);

/* Call before each packet. Returns whether it read the CPU clock: a system call, so it is rare. */
bool sw_stopwatch_start(SwStopwatch *watch, const SwCostlyParams *params, int64_t now,
                        SwCpuClock *cpu_clock);

/* The CPU time of the packet that ran from `start` to `end` if it was too much, otherwise 0. */
SwTime sw_stopwatch_excess(SwStopwatch *watch, const SwCostlyParams *params, int64_t start,
                           int64_t end, SwCpuClock *cpu_clock);

/*
 * Whether such a packet makes its flow costly. Page faults slow a harmless packet now and then, so
 * unless it passed the highest threshold, its sender must have sent others like it just before.
 */
bool sw_stopwatch_convicts(SwStopwatch *watch, const SwCostlyParams *params, uint64_t sender,
                           SwTime spent, int64_t now);

#define SW_OFFENDER_SLOTS 4096

/* Shared by all threads, as a source's flows spread over them. A race costs at most one strike. */
typedef struct {
    SwHashKey key;
    _Atomic SwTime anyone_until;
    _Atomic uint64_t slots[SW_OFFENDER_SLOTS];
} SwOffenders;

/* Call once for each costly flow. Addresses are 16 bytes, as in SwTuple. */
void sw_offenders_strike(SwOffenders *offenders, const uint8_t *address, SwTime now);
bool sw_offenders_include(SwOffenders *offenders, const uint8_t *address, SwTime now);

static inline bool sw_offenders_any(SwOffenders *offenders, SwTime now)
{
    return now < atomic_load_explicit(&offenders->anyone_until, memory_order_relaxed);
}

#endif
