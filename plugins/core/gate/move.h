/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Moves waiting flows that no engine has seen to another gate of the same thread.
 *
 * A flow goes whole or not at all, in order and with its times of arrival. Its packets leave one
 * gate's `seen` and `backlog` for the other's, so the host must post both gates' figures at once.
 * A flow stays if it has lost a packet, has one on disk, shares a queue, or has fragments, ICMP
 * errors or a tunnel around it.
 */
#ifndef SW_MOVE_H
#define SW_MOVE_H

#include "core/gate/gate.h"

typedef struct {
    SwGate *from;
    SwGate *to;
    SwTime least_wait; /* at least a millisecond */
    /* Sends the flow's later packets to `to`. If it returns false, the flow stays. */
    bool (*redirect)(void *context, uint64_t hash);
    void *context;
} SwMove;

/*
 * Call after admitting a packet that is surely the first of its flow. Only such flows move: the
 * gate cannot tell them from those whose entry it has lost.
 */
void sw_gate_note_new_flow(SwGate *gate, uint64_t hash);

/* Does a bounded amount of work. Returns the earliest timestamp that it moved, or SW_NEVER. */
SwTime sw_gate_move_flows(const SwMove *move, SwTime now);

/* How long the oldest packet has waited that a gate would serve if it could. */
SwTime sw_gate_delay(const SwGate *gate);

#endif
