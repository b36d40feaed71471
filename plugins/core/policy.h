/* SPDX-License-Identifier: GPL-2.0-only */
/* Holds one packet against the thresholds: inspect it now, later, or not at all. */
#ifndef SW_POLICY_H
#define SW_POLICY_H

#include "core/control.h"

typedef struct {
    bool discard;
    bool spared; /* its flow stays cut, but the engine needs this packet */
    bool tail;   /* past the head, so the engine should finish with that */
    SwLane lane;
    SwReason reason;
} SwVerdict;

/* `marks` are the flow's SW_MARK_* bits. Also enters the amount in the histogram. */
SwVerdict sw_policy_decide(SwControl *control, const SwFlow *flow, unsigned marks,
                           const SwPosition *position, SwAmount amount);

#endif
