/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Keeps a flush packet from the rules that it could match wrongly: those about the packet itself,
 * and those about what an unfinished HTTP body lacks.
 *
 * To remove such an alert afterwards is too late, as its threshold, flowbits and action have taken
 * effect. So the flow gets a stand-in for its group of rules, whose prefilter withholds them.
 */
#ifndef SW_ENGINE_VETO_H
#define SW_ENGINE_VETO_H

#include "suricata/engine/api.h"

/* A group with more than these has its wrong alerts removed instead. */
#define SW_VETO_ENGINES 512
#define SW_VETO_STORED  256

typedef struct {
    const SigGroupHead *real; /* NULL while there is no stand-in */
    SigGroupHead stand_in;
    PrefilterEngine for_packet;
    PrefilterEngine for_transactions[SW_VETO_ENGINES];
    /* The state of rules that had matched in part, and that the prefilter no longer decides. */
    uint32_t *stored[SW_VETO_STORED];
    unsigned stored_count;
} SwVeto;

/* Around the detection of one packet, with the flow locked and its rule set current. */
void sw_veto_begin(SwVeto *veto, Flow *flow, const Packet *packet);
void sw_veto_end(SwVeto *veto, Flow *flow);

#endif
