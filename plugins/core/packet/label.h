/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Which flow a frame belongs to. A host with several gates labels it first, to choose one, and
 * passes the label on so that nothing is parsed twice.
 */
#ifndef SW_LABEL_H
#define SW_LABEL_H

#include "core/packet/fragments.h"
#include "core/packet/ftp.h"

typedef struct {
    SwHeaders headers;
    uint64_t hash;        /* of the tuple; if not parsed, of the addresses alone */
    uint64_t control;     /* for FTP, the hash of the control connection; or 0 */
    uint64_t related;     /* if not parsed, the hash of a flow that it must not overtake; or 0 */
    SwDatagram *datagram; /* NULL unless the frame is a fragment */
    uint32_t slot;        /* where the gate is likely to have its flow */
    bool follows;         /* an earlier fragment has decided its fate */
    bool parsed;
} SwLabel;

/* One thread owns it, and must admit frames in the order in which it labels them. */
typedef struct {
    const SwParseOptions *options;
    SwTupleKey key;
    SwDatagrams *datagrams;
    SwFtp *ftp;
} SwLabeller;

bool sw_labeller_init(SwLabeller *labeller, const SwParseOptions *options, const SwHashKey *secret);
void sw_labeller_free(SwLabeller *labeller);

/* Unlike the hash, it is the same in every run, and names the flow on disk. */
uint32_t sw_flow_key(const SwTuple *tuple);

/* The first 8 bytes of the hash in the flow's Community ID. */
uint64_t sw_community_id(const SwTuple *tuple, uint16_t seed);

void sw_label(SwLabeller *labeller, const SwFrame *frame, SwLabel *label);

#endif
