/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Keeps what the engine has had of each open flow, up to `spool.context`, so that a replay or a
 * helper can begin where the flow did.
 *
 * The copies have their own memory, and the flow that has been silent longest gives up its place.
 * Once any of the backlog is on disk, those of the flows that wait are written there too.
 */
#ifndef SW_CONTEXT_H
#define SW_CONTEXT_H

#include "core/gate/state.h"

/* Without a disk or an outbox, it leaves `gate->context` NULL, and the others must not be called.
 */
bool sw_context_init(SwGate *gate);
void sw_context_free(SwGate *gate);

/* Whether the next call has anything to do, for a packet at that depth that has been delivered. */
static inline bool sw_context_wants(const SwGate *gate, const SwFlow *flow, uint64_t depth)
{
    return gate->context && (depth < gate->config->disk.context || sw_flow_closed(flow));
}

void sw_context_add(SwGate *gate, const SwFlow *flow, const SwRecord *record, const SwFrame *frame);

/* For a flow that has begun to wait, and for one whose entry is about to be given to another. */
void sw_context_note_wait(SwGate *gate, const SwFlow *flow);
void sw_context_forget(SwGate *gate, const SwFlow *flow);

/* A flow's records, valid until the next call that changes any. They may lack its later packets. */
typedef struct {
    const SwCells *cells;
    SwChain chain;
    uint32_t size;
    uint32_t packets;
} SwContextView;

SwContextView sw_context_of(const SwGate *gate, const SwFlow *flow);

/* With `finally`, it writes all that is due, and returns true once that is on disk. */
bool sw_context_tick(SwGate *gate, bool finally);

#endif
