/* SPDX-License-Identifier: GPL-2.0-only */
/* Decides which flows wait in quarantine, from what the engine's threads have measured. */
#ifndef SW_QUARANTINE_H
#define SW_QUARANTINE_H

#include "core/gate/state.h"

/* Whether the flow, which may be NULL, is in quarantine now. The record is its next. */
bool sw_check_quarantine(SwGate *gate, SwFlow *flow, const SwRecord *record, const SwFrame *frame);

#endif
