/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Moves one flow from the backlog into a job. Only a flow that has ended and is whole may go, since
 * a helper then needs nothing else to judge it as the engine would have.
 *
 * Its runs are copied first and removed last, so a flow that must be read from the disk is served
 * as usual meanwhile, and stays if that or anything else happens to it.
 */
#ifndef SW_HANDOVER_H
#define SW_HANDOVER_H

#include "core/gate/state.h"

typedef struct {
    SwFlow *flow; /* NULL while none is under way */
    SwFlow as_found;
    SwStretch backlog;
    SwRun *next;
    SwTime give_up_at;
} SwHandover;

typedef enum { SW_HANDOVER_DONE, SW_HANDOVER_WAITS, SW_HANDOVER_CANCELLED } SwHandoverState;

/* Whether the flow should go, as far as its entry tells. */
bool sw_handover_suits(const SwGate *gate, const SwFlow *flow, bool at_risk);

/* For such a flow. False if it may not go after all. */
bool sw_handover_begin(SwGate *gate, SwHandover *handover, SwFlow *flow, SwDraft *draft);

SwHandoverState sw_handover_advance(SwGate *gate, SwHandover *handover, SwDraft *draft);
void sw_handover_cancel(SwHandover *handover, SwDraft *draft);

#endif
