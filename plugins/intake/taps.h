/* SPDX-License-Identifier: GPL-2.0-only */
/* All the taps of one capture thread, read as one stream in the order of their timestamps. */
#ifndef SW_TAPS_H
#define SW_TAPS_H

#include "intake/tap.h"

#include <poll.h>

#define SW_MAX_PORTS 64

typedef struct {
    SwTap list[SW_MAX_PORTS];
    unsigned count;
    SwTime latency; /* a frame has left the kernel's hands by this age */
} SwTaps;

/*
 * As sw_tap_peek(), for the tap whose turn it is. Returns 0 if no frame waits, or if the turn is in
 * doubt.
 */
unsigned sw_taps_peek(SwTaps *taps, SwTime wall_now, SwTap **tap, SwFrame *frames, unsigned most);

/* No frame that is still to come is stamped earlier. */
SwTime sw_taps_horizon(SwTaps *taps, SwTime wall_now);

/* Sleeps until there is more to read. */
void sw_taps_wait(SwTaps *taps, SwTime timeout);

#endif
