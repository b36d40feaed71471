/* SPDX-License-Identifier: GPL-2.0-only */
/* What can be learnt, from outside, of the ring that a capture method reads. */
#ifndef SW_RING_H
#define SW_RING_H

#include "core/base/base.h"

#include <poll.h>

typedef struct {
    uint64_t bytes;
    uint32_t slot; /* the least that a frame takes of it */
} SwRingSize;

/* A ring of descriptors gives each frame a whole buffer. */
#define SW_FRAME_SLOT 1600

/* From the capture method's settings; a cautious guess for those that have none we know. */
SwRingSize sw_ring_size(const char *interface, bool autofp);

/*
 * Unless told otherwise, af-packet divides 2,048 frames among its threads. With a backlog a thread
 * is never idle, and such a ring overflows whenever it waits for a core.
 */
void sw_ring_enlarge_default(void);

#define SW_MAX_WATCHED 256

/*
 * On a silent link, the capture loop calls us only every 100 ms, so a backlog must be drained
 * within that call, and the call must end as soon as traffic returns. Suricata does not say which
 * socket a thread reads, so the watch starts with every packet socket in the process, and drops
 * those that turn out to be another thread's.
 */
typedef struct {
    struct pollfd sockets[SW_MAX_WATCHED];
    nfds_t count;
    SwTime rescan_at;
    SwTime woke_at; /* 0 if a packet has arrived since */
} SwRingWatch;

/* Call at the start of each silence. False if capture does not use packet sockets. */
bool sw_ring_watch_begin(SwRingWatch *watch, SwTime now);

bool sw_ring_watch_has_traffic(SwRingWatch *watch, SwTime now);

static inline void sw_ring_watch_note_packet(SwRingWatch *watch)
{
    watch->woke_at = 0;
}

#endif
