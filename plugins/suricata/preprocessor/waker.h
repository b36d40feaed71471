/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * On a silent link libpcap never returns to its caller, so a backlog would wait for the next
 * packet. This thread interrupts such a wait, as the other capture methods do by themselves.
 */
#ifndef SW_WAKER_H
#define SW_WAKER_H

#include "suricata/engine/api.h"

typedef struct SwSleeper {
    struct SwSleeper *next;
    ThreadVars *tv;
    atomic_bool stirred; /* the capture thread sets it, and the waker clears it */
} SwSleeper;

/* Does nothing unless the capture method needs it. Call before threads may be forbidden. */
void sw_waker_start(void);
void sw_waker_stop(void);

/* For the time that the thread's capture loop runs. */
void sw_waker_add(SwSleeper *sleeper, ThreadVars *tv);
void sw_waker_remove(SwSleeper *sleeper);

static inline void sw_sleeper_stir(SwSleeper *sleeper)
{
    atomic_store_explicit(&sleeper->stirred, true, memory_order_relaxed);
}

#endif
