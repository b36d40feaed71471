/* SPDX-License-Identifier: GPL-2.0-only */
/* The gate's side of offload.h. */
#ifndef SW_KERNEL_DROP_H
#define SW_KERNEL_DROP_H

#include "core/gate/account.h"

/* Asks the host to discard the rest of a cut flow, if it can. */
void sw_offer_offload(SwGate *gate, SwFlow *flow, const SwFrame *frame, const SwHeaders *headers,
                      bool newly_cut, SwReason reason);

#endif
