/* SPDX-License-Identifier: GPL-2.0-only */
/* All the sockets of one capture thread, read as one stream in the order of their timestamps. */
#ifndef SW_MERGE_H
#define SW_MERGE_H

#include "afpacket/socket.h"

#include <poll.h>

#define SW_MAX_PORTS 64

typedef struct {
    SwSocket list[SW_MAX_PORTS];
    unsigned count;
    SwTime latency; /* a frame has left the kernel's hands by this age */
} SwMerge;

/*
 * As sw_socket_peek(), for the socket whose turn it is. Returns 0 if no frame waits, or if the turn
 * is in doubt.
 */
unsigned sw_merge_peek(SwMerge *merge, SwTime wall_now, SwSocket **sock, SwFrame *frames,
                       unsigned most);

/* No frame that is still to come is stamped earlier. */
SwTime sw_merge_horizon(SwMerge *merge, SwTime wall_now);

/* Sleeps until there is more to read. */
void sw_merge_wait(SwMerge *merge, SwTime timeout);

#endif
