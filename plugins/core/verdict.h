/* SPDX-License-Identifier: GPL-2.0-only */
/* What is to become of a packet. */
#ifndef SW_VERDICT_H
#define SW_VERDICT_H

#include "core/flow.h"
#include "core/ledger.h"

/* Small enough to be returned in a register. */
typedef struct {
    bool discard;
    bool spared;    /* its flow stays cut, but the engine needs this packet */
    bool tail;      /* past the head, so the engine should finish with that */
    uint8_t lane;   /* an SwLane */
    uint8_t reason; /* an SwReason */
} SwVerdict;

#endif
