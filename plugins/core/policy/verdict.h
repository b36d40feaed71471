/* SPDX-License-Identifier: GPL-2.0-only */
/* What is to become of a packet. */
#ifndef SW_VERDICT_H
#define SW_VERDICT_H

#include "core/base/band.h"
#include "core/base/loss.h"

/* Small enough to be returned in a register. */
typedef struct {
    bool discard;
    bool spared;            /* its flow stays cut, but the engine needs this packet to close it */
    bool junk;              /* it goes as if it had never come, and cuts nothing */
    bool tail;              /* past the head */
    bool acknowledges_head; /* all that the peer has sent of its own */
    uint8_t sides;          /* that are cut with it, or resume with it */
    uint8_t band;           /* an SwBand */
    uint8_t reason;         /* an SwReason */
} SwVerdict;

#endif
