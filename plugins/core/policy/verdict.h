/* SPDX-License-Identifier: GPL-2.0-only */
/* What is to become of a packet. */
#ifndef SW_VERDICT_H
#define SW_VERDICT_H

#include "core/base/loss.h"
#include "core/flow/flow.h"

/* Small enough to be returned in a register. */
typedef struct {
    bool discard;
    bool spared;            /* its flow stays cut, but the engine needs this packet to close it */
    bool tail;              /* past the head */
    bool acknowledges_head; /* all that the peer has sent of its own */
    uint8_t sides;          /* that are cut with it, or resume with it */
    uint8_t lane;           /* an SwBand */
    uint8_t reason;         /* an SwReason */
} SwVerdict;

#endif
