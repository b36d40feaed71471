/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * One packet socket and its TPACKET_V3 ring. It outlives its interface: when that goes down or
 * away, the socket says so once and picks it up again when it is back.
 */
#ifndef SW_SOCKET_H
#define SW_SOCKET_H

#include "afpacket/port.h"
#include "core/base/log.h"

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
} SwSocket;

/* An interface that is down or missing is no failure: sw_socket_check() will try again. */
bool sw_socket_open(SwSocket *sock, SwError *error);

/* It takes in nothing before this, since flows change sockets whenever one joins their cluster. */
bool sw_socket_listen(SwSocket *sock, SwError *error);

void sw_socket_close(SwSocket *sock);

/* Up to `most` of the oldest frames, which stay valid until the next pop. Returns how many. */
unsigned sw_socket_peek(SwSocket *sock, SwFrame *frames, unsigned most);

/* Is done with so many of the frames from the latest peek. */
void sw_socket_pop(SwSocket *sock, unsigned count);

bool sw_socket_is_half_full(const SwSocket *sock);

/* Takes in nothing more. What is in the ring can still be read. */
void sw_socket_shut(SwSocket *sock);

/* Adds the kernel's counts to the port's. */
void sw_socket_count(SwSocket *sock);

/* Follows the interface's state. Call it now and then, and when poll() reports an error. */
void sw_socket_check(SwSocket *sock);

#endif
