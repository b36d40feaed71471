/* SPDX-License-Identifier: GPL-2.0-only */
/* Builds the frames of connections between 10.0.x.y and 192.0.2.1. */
#ifndef PACKETS_H
#define PACKETS_H

#include "core/packet/parse.h"

enum { CLIENT, SERVER };
enum { SYN = SW_TCP_SYN, ACK = SW_TCP_ACK, FIN = SW_TCP_FIN | ACK, RST = SW_TCP_RST };

/* Frames to and from this port carry the word as their first MAC address. */
#define SECRET_PORT 993
#define SECRET_WORD "SECRET"

#define TCP_HEADERS_SIZE 54

typedef struct {
    uint16_t id;
    uint16_t port; /* the server's */
    uint32_t seq[2];
    bool malformed; /* so that its frames belong to no flow */
} Connection;

/* The next TCP segment. The frame is valid until the next call; its tenant is the id. */
SwFrame packet(Connection *connection, int side, unsigned flags, uint32_t payload);

/* The same, parsed. */
SwHeaders segment(Connection *connection, int side, unsigned flags, uint32_t payload);

#endif
