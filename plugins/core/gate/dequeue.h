/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The ways out of a lane: to the engine, into another lane, or to be discarded.
 *
 * Each function deals with the first record of a readable block at the front of its lane, and pops
 * it. The block may be gone afterwards.
 */
#ifndef SW_DEQUEUE_H
#define SW_DEQUEUE_H

#include "core/gate/deliver.h"

/* The engine has had the piece that led this one's datagram, and can do nothing with a part. */
static inline bool sw_completes_datagram(const SwFlow *flow, const SwRecord *record)
{
    return flow && (record->flags & SW_RECORD_FOLLOWS) && !flow->lead_dropped;
}

/* The engine still needs these, or it would keep the flow until its timeout. */
static inline bool sw_ends_something(const SwFlow *flow, const SwRecord *record)
{
    return flow && (record->notice || (record->flags & SW_RECORD_CLOSER));
}

/* What has waited this long was in the backlog when the operator dropped it. */
static inline SwTime sw_dropped_age(const SwGate *gate)
{
    return gate->drop_until != 0 ? gate->now - gate->drop_until : SW_NEVER;
}

/* The record's turn has come, and the engine has room. Picks one of the ways below. */
void sw_dequeue(SwGate *gate, SwBlock *front);

void sw_dequeue_to_engine(SwGate *gate, SwBlock *front);

/* Returns false, and leaves the record where it is, if there is no room. */
bool sw_dequeue_to_lane(SwGate *gate, SwBlock *front, SwBand lane);

/* Discards the record and cuts its flow. */
void sw_dequeue_and_discard(SwGate *gate, SwBlock *front, SwReason reason);
void sw_dequeue_overdue(SwGate *gate, SwBlock *front);

/* Discards the record, and with it all of a flow that the engine has yet to see. */
void sw_dequeue_refused(SwGate *gate, SwBlock *front, SwReason reason);

#endif
