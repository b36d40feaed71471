/* SPDX-License-Identifier: GPL-2.0-only */
/* The gate's state, shared by its parts: gate.c, admit.c, serve.c, room.c and their helpers. */
#ifndef SW_STATE_H
#define SW_STATE_H

#include "core/flow/accounts.h"
#include "core/flow/bloom.h"
#include "core/gate/flow_events.h"
#include "core/gate/gate.h"
#include "core/queue/spool.h"

/* Inspections in an interval that capture may have to wait for, so that room can be made. */
#define SW_MAX_EARLY_TURNS 32

/* Where the latest packet of an FTP session was queued. Sessions that collide only wait longer. */
#define SW_FTP_ORDERS 256
typedef struct {
    uint32_t order; /* of the record after it */
    SwBand lane;
} SwFtpOrder;

struct SwGate {
    /* Engine threads add to this and the gate empties it, so it has a cache line to itself. */
    _Alignas(64) union {
        _Atomic int64_t busy_ns[SW_FATES];
        uint8_t shared_line[64];
    };

    SwGateSetup setup;
    const SwConfig *config;
    SwTime now;
    SwLabeller labeller;
    SwFlowTable table;
    SwBloom bloom;
    SwAccounts accounts;
    SwFtpOrder ftp[SW_FTP_ORDERS];
    SwSpool spool;
    SwControl control;
    SwFlowEvents events;
    SwTopFlows top_flows;
    SwCounts counts;
    bool idle; /* as of the latest tick, the policy would let every ordinary packet through */
    /* The orders, as of the latest tick. */
    bool passing;
    SwTime drop_until;
    SwTime latest_timestamp;
    uint64_t losses_settled;

    /* Load, over the interval that began at `interval_start`. */
    SwTime interval_start;
    SwInterval interval;
    SwSpeed speed;
    SwLoad load;
    uint64_t capture_packets;
    uint64_t capture_drops;
    double drop_share;
    SwModel model;
    SwModelQueue rehearsed[SW_FATES];
    SwTime rehearsed_until; /* a packet timestamp */
    SwTime next_seal;
    unsigned early_turns;

    bool engine_absent;
    bool engine_crowded; /* it is short of memory */
};

static inline SwTime sw_gate_waited(const SwGate *gate, uint32_t queued_ms)
{
    return (sw_flow_time(gate->now) - queued_ms) * SW_MS;
}

static inline SwTime sw_gate_age_of(const SwGate *gate, SwBand lane)
{
    const SwBlock *front = sw_spool_front(&gate->spool, lane);

    return front ? sw_gate_waited(gate, front->first.queued_ms) : 0;
}

/* offload.c: asks the host to discard the rest of a cut flow, if it can. */
void sw_offer_offload(SwGate *gate, SwFlow *flow, const SwFrame *frame, const SwHeaders *headers,
                      bool newly_cut, SwReason reason);

/* room.c: discards what has waited too long, and what must give up its memory. */
void sw_gate_make_room(SwGate *gate);

/* room.c: the part of that which deals with a flood of empty flows; cheap if there is none. */
void sw_gate_shed_flood(SwGate *gate);

/* serve.c: lets go of the flows that still wait for records in lost blocks. */
void sw_gate_settle_losses(SwGate *gate);

#endif
