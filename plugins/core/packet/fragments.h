/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Remembers fragmented datagrams, so that all the pieces of one share a flow, a worker and a fate.
 *
 * Whichever piece comes first decides. If that is not the one with the ports, the datagram belongs
 * to no flow and is inspected. So is the rest of one that a flood has pushed out of the table.
 */
#ifndef SW_FRAGMENTS_H
#define SW_FRAGMENTS_H

#include "core/packet/parse.h"

typedef struct {
    uint64_t name; /* a keyed hash */
    SwTime seen;

    /* The label of its leading piece. */
    uint64_t hash;
    uint64_t control;
    uint64_t related;
    SwTuple tuple;
    uint8_t sender;
    bool parsed;

    /* Telling when its identifier is used again. */
    bool has_start;
    bool repeated; /* the latest piece came twice, as a mirror may show it */
    uint32_t latest_offset;
    uint32_t received;
    uint32_t size; /* 0 until its last piece has come */

    uint8_t fate[16]; /* for the gate: what it made of the leading piece */
} SwDatagram;

#define SW_DATAGRAM_SETS 1024
#define SW_DATAGRAM_WAYS 4

typedef struct {
    SwDatagram sets[SW_DATAGRAM_SETS][SW_DATAGRAM_WAYS];
} SwDatagrams;

typedef enum { SW_PIECE_LEADS, SW_PIECE_FOLLOWS, SW_PIECE_REPEATS } SwPiece;

/* The entry for a name. It is blank if the datagram is new. */
SwDatagram *sw_datagrams_find(SwDatagrams *datagrams, uint64_t name, SwTime now);

/* Enters a piece. `hash` is that of the piece's own tuple. */
SwPiece sw_datagram_add(SwDatagram *datagram, const SwFragment *fragment, uint64_t hash);

#endif
