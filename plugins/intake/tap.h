/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * One packet socket and its TPACKET_V3 ring. It outlives its interface: when that goes down or
 * away, the tap says so once and picks it up again when it is back.
 */
#ifndef SW_TAP_H
#define SW_TAP_H

#include "core/log.h"
#include "intake/port.h"

typedef struct {
    SwPort *port;
    SwLog *log;
    int program;    /* an eBPF filter that includes the port's own, or -1 */
    uint8_t number; /* goes into each frame's host flags */

    int fd; /* -1 while there is no socket */
    int index;
    bool loopback;
    bool down;
    uint8_t *ring;
    uint32_t blocks;
    uint32_t block;                  /* being read, or next */
    uint32_t left;                   /* frames of it */
    const struct tpacket3_hdr *next; /* the first of those */
} SwTap;

/* An interface that is down or missing is no failure: sw_tap_check() will try again. */
bool sw_tap_open(SwTap *tap, SwError *error);
void sw_tap_close(SwTap *tap);

/* Up to `most` of the oldest frames, which stay valid until the next pop. Returns how many. */
unsigned sw_tap_peek(SwTap *tap, SwFrame *frames, unsigned most);

/* Is done with so many of the frames from the latest peek. */
void sw_tap_pop(SwTap *tap, unsigned count);

bool sw_tap_is_half_full(const SwTap *tap);

/* Takes in nothing more. What is in the ring can still be read. */
void sw_tap_shut(SwTap *tap);

/* Adds the kernel's counts to the port's. */
void sw_tap_count(SwTap *tap);

/* Follows the interface's state. Call it now and then, and when poll() reports an error. */
void sw_tap_check(SwTap *tap);

#endif
