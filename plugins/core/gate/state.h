/* SPDX-License-Identifier: GPL-2.0-only */
/* The gate's data, which its parts share. */
#ifndef SW_STATE_H
#define SW_STATE_H

#include "core/flow/accounts.h"
#include "core/flow/bloom.h"
#include "core/gate/flow_events.h"
#include "core/gate/gate.h"
#include "core/policy/verdict.h"
#include "core/queue/writeback.h"

/* Queues that flows share, by SwFlow.shared_queue. enqueue.c says when they do. */
#define SW_SHARED_QUEUES  256
#define SW_ARRIVAL_QUEUES 16 /* the first of them, but for 0 */

/* For suspects.c. */
typedef struct {
    bool serving;
    double credit;   /* work that they may have before others get a turn */
    double share;    /* of the engine, while others wait */
    double promoted; /* these two of late, in all gates */
    double confirmed;
    double offered; /* these two of late, as in SwLoad */
    double done;
    uint64_t promoted_before;
    uint64_t confirmed_before;
    SwAmount inspected_before;
    uint32_t scans;
} SwSuspects;

/* For standby.c. */
typedef struct {
    bool on;
    bool was_used; /* a packet has passed since it began */
    SwTime ended;  /* the latest that was used; or long ago */
    SwTime not_before;
    uint64_t losses; /* these two as of the latest tick, in packets */
    uint64_t deferred;
} SwStandby;

struct SwGate {
    /* Engine threads add to these, so they have a cache line to themselves. */
    _Alignas(64) union {
        struct {
            _Atomic int64_t busy_ns[SW_FATES];
            _Atomic uint64_t flows_on_standby;
            atomic_bool must_follow;
        };
        uint8_t shared_line[64];
    };

    SwGateSetup setup;
    const SwConfig *config;
    const struct SwExecutor *executor;
    SwTime now;
    SwLabeller labeller;
    SwFlowTable table;
    SwBloom bloom;
    SwAccounts accounts;
    SwControl control;
    SwFlowEvents events;
    SwTopFlows top_flows;
    SwCounts counts;
    bool idle; /* as of the latest tick, the policy would let every ordinary packet through */
    SwStandby standby;
    bool by_flow;
    bool engine_absent;
    bool strained;
    bool input_ended;
    SwTime latest_timestamp;
    uint32_t arrivals; /* that have had a record */

    /* For evict.c. */
    SwTime drop_until;       /* the operator's command, as of the latest tick */
    unsigned swept_pressure; /* at which the latest sweep found nothing to drop */
    uint64_t unread_losses;  /* runs that were lost, and whose flows are not known */
    uint64_t losses_settled;

    /* Load, over the interval that began at `interval_start`. */
    SwTime interval_start;
    SwInterval interval;
    uint64_t seen_before;
    SwSpeed speed;
    SwLoad load;
    uint64_t capture_packets;
    uint64_t capture_drops;
    double drop_share;
    SwTime next_seal;

    /* For account.c. */
    SwGaps *gaps;
    SwTime gaps_due;

    /* For reconfigure.c. */
    uint32_t holds_to_renew; /* in the slots below this */

    /* For shutdown.c. */
    bool stored;
    SwRun *reported[SW_BANDS]; /* the latest saved run of each */
    uint32_t settled_slots;

    struct SwContext *context;   /* or NULL */
    struct SwShipping *shipping; /* or NULL */
    struct SwTap *tap;           /* or NULL */

    /* For dry_run.c. */
    SwForecast forecast;
    SwModel model;
    SwModelQueue modelled[SW_FATES];
    SwTime modelled_until; /* a packet timestamp */

    SwSuspects suspects;
    SwTriage triage;

    uint8_t arrival_queue;
    SwQueue junk_queue;
    SwQueue loose_queue; /* for frames in no flow in which the engine may yet see one */
    SwQueue shared_queues[SW_SHARED_QUEUES];
    uint32_t untracked_waiting[SW_SHARED_QUEUES]; /* by the `home` of records with no entry */
    SwBacklog backlog;
};

/* A packet on its way in. */
typedef struct {
    const SwFrame *frame;
    const SwLabel *label;
    SwRecord record;
    SwFlow *flow;      /* or NULL */
    SwFlow *bystander; /* a flow that the engine counts it to, but that it does not cut; or NULL */
    SwPosition position; /* in that flow */
    uint64_t control;    /* the label's, unless the engine knows of one */
    bool extends;        /* see SwPosition */
    bool hurry;
} SwArrival;

static inline bool sw_gate_is_live(const SwGate *gate)
{
    return !gate->setup.offline && !gate->setup.simulated;
}

static inline SwTime sw_gate_waited(const SwGate *gate, uint32_t queued_ms)
{
    return (sw_flow_time(gate->now) - queued_ms) * SW_MS;
}

/* 0 for none. */
static inline SwTime sw_run_age(const SwGate *gate, const SwRun *run)
{
    return run ? sw_gate_waited(gate, run->queued_ms) : 0;
}

static inline SwTime sw_age_of_turn(const SwGate *gate, SwBand band)
{
    return sw_run_age(gate, sw_band_turn(&gate->backlog, band));
}

static inline SwTime sw_oldest_wait(const SwGate *gate)
{
    SwTime oldest = 0;

    for (SwBand band = 0; band < SW_BANDS; band++)
        oldest = SW_MAX(oldest, sw_run_age(gate, sw_band_front(&gate->backlog, band)));
    return oldest;
}

static inline SwQueue *sw_queue_of(SwGate *gate, SwFlow *flow)
{
    return flow->shared_queue != 0 ? &gate->shared_queues[flow->shared_queue] : &flow->queue;
}

static inline bool sw_queue_is_stalled(const SwGate *gate, SwQueue queue)
{
    return gate->backlog.stalled && queue != 0 &&
           sw_run_state(&gate->backlog, sw_queue_first(&gate->backlog, queue)) == SW_RUN_AWAY;
}

static inline SwCase sw_gate_case(SwGate *gate, SwFlow *flow, const SwPosition *position)
{
    SwCase packet =
        sw_case_of(gate->config, flow,
                   sw_flow_marks(&gate->table, sw_flow_slot(&gate->table, flow)), position);

    packet.stalled = sw_queue_is_stalled(gate, *sw_queue_of(gate, flow));
    return packet;
}

#endif
