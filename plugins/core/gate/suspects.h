/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Promotes the flows that triage suspects, and keeps them to their share: of the engine, which
 * grows with how often they turn out to alert, and of memory.
 */
#ifndef SW_SUSPECTS_H
#define SW_SUSPECTS_H

#include "core/gate/state.h"

/* These three do nothing for a gate without triage. */
bool sw_suspects_init(SwGate *gate);
void sw_suspects_free(SwGate *gate);
void sw_suspects_tick(SwGate *gate, SwTime span);

/* Scans a packet if its verdict means a wait or a loss. On a hit, promotes its flow to `band`. */
bool sw_check_suspect(SwGate *gate, const SwSubject *subject, const SwVerdict *verdict,
                      SwBand *band);

/* Notes that a record was served from that band. */
void sw_suspects_charge(SwGate *gate, SwBand band, uint32_t length);

static inline bool sw_suspects_have_turn(const SwGate *gate)
{
    return gate->suspects.credit >= 0 && !gate->load.engine_full;
}

#endif
