/* SPDX-License-Identifier: GPL-2.0-only */
/* What a gate asks of the program around it, and what it tells the engine. */
#ifndef SW_ENGINE_H
#define SW_ENGINE_H

#include "core/base/loss.h"
#include "core/flow/flow.h"
#include "core/flow/gaps.h"

/* Advice travels with a packet. */
enum {
    SW_ADVICE_HOLD = 1 << 0,        /* more packets of its flow wait: keep the flow alive */
    SW_ADVICE_AFTER_HOLE = 1 << 1,  /* packets just before it were not inspected */
    SW_ADVICE_AFTER_PAUSE = 1 << 2, /* if a hold is all that kept its flow, let that end */
    SW_ADVICE_SPARED = 1 << 3,      /* its flow stays cut, and it only helps to close that */
    SW_ADVICE_STRAY = 1 << 4,       /* trust nothing to its sequence numbers */
    SW_ADVICE_LAST = 1 << 5,        /* its flow is cut after it */
    SW_ADVICE_WAITED = 1 << 6,
    SW_ADVICE_WOULD_MISS = 1 << 7,
    SW_ADVICE_WOULD_BE_LATE = 1 << 8,
    SW_ADVICE_QUARANTINED = 1 << 9,
    SW_ADVICE_NEW_SLOT = 1 << 10, /* what the host has kept for its slot is of another flow */
    SW_ADVICE_CALM = 1 << 11,     /* the engine keeps up, so a sample of its time will do */
    SW_ADVICE_TUNNEL = 1 << 12,   /* it is about the flow of a tunnel */
    SW_ADVICE_PROMOTED = 1 << 13, /* its flow has been */
    SW_ADVICE_STANDBY = 1 << 14,  /* the gate does not follow its flow */
};

typedef struct {
    uint32_t slot; /* names the flow, here and in notices, and for sw_gate_mark() */
    uint32_t waited_ms;
    uint16_t flags;
    uint8_t fate; /* for sw_gate_charge() */
    uint8_t cut;  /* the sides of its flow that stay cut */
    /* For the flows of the tunnels around it, by level. The flags are 0 where there is none. */
    struct {
        uint32_t slot;
        uint16_t flags;
    } tunnels[SW_MAX_TUNNELS];
} SwAdvice;

/* A notice is about a flow and has no packet. It reaches the engine in order with packets. */
enum {
    SW_NOTICE_CUT = 1 << 0, /* a hole begins here, so inspect what is buffered */
    SW_NOTICE_HOLD = 1 << 1,
    SW_NOTICE_RELEASE = 1 << 2,
    SW_NOTICE_ALIVE = 1 << 3, /* it sent a packet at `timestamp`, which the engine will not get */
    SW_NOTICE_PROMOTED = 1 << 4, /* with SW_NOTICE_CUT: it has been */
    SW_NOTICE_END = 1 << 5,      /* the engine will get no more of it, not even its close */
};

typedef struct {
    uint16_t flags;
    uint8_t cut; /* with SW_NOTICE_CUT, the sides */
    uint32_t slot;
    uint32_t waited_ms;
    SwTime timestamp;
    SwLoss loss; /* since the last notice */
} SwNotice;

typedef enum { SW_EVENT_REFUSED, SW_EVENT_COSTLY_FLOW, SW_EVENT_COSTLY_SOURCE } SwFlowEventKind;

typedef struct {
    SwFlowEventKind kind;
    SwTuple tuple;
    unsigned client; /* index into the tuple */
    SwTime start;
    SwTime end;
    SwAmount amount;
    SwReason reason;
    uint64_t suppressed; /* events of this kind that the rate limit held back before this one */
} SwFlowEvent;

/* What the engine has had of a flow. */
typedef struct {
    uint32_t packets;
    uint64_t sent[2]; /* payload bytes, by the tuple's sides */
    unsigned spoke;   /* a bit for each of them */
    unsigned client;
    unsigned marks;
    SwTime latest_timestamp;
    bool controls_ftp;
    SwConnection connection;
} SwRecalled;

struct SwOffload;

/* All are called on the gate's thread, and must not call back into the gate. */
typedef struct {
    void *context;
    /* False while an engine on other threads has enough to do. */
    bool (*has_room)(void *context);
    /* The frame is valid only during the call. False if it is lost. */
    bool (*deliver)(void *context, const SwFrame *frame, const SwAdvice *advice);
    /* False if it could not be sent. */
    bool (*notify)(void *context, const SwNotice *notice);
    void (*report)(void *context, const SwFlowEvent *event);
    /* Optional: asks the host to discard the flow of the packet being admitted. See offload.h. */
    bool (*offload)(void *context, const struct SwOffload *request);
    /* Optional. False if it could not be sent. */
    bool (*report_gaps)(void *context, const SwGapBatch *batch);
    /*
     * Optional, and needed for standby.h. False if the engine does not have this packet's flow.
     * Otherwise notices for the slot must reach it from now on.
     */
    bool (*recall)(void *context, const SwFrame *frame, const SwHeaders *headers, uint32_t slot,
                   SwRecalled *flow);
} SwHost;

/* For a host that has no use for these. */
static inline bool sw_host_ignore_notice(void *context, const SwNotice *notice)
{
    (void)context;
    (void)notice;
    return true;
}

static inline void sw_host_ignore_event(void *context, const SwFlowEvent *event)
{
    (void)context;
    (void)event;
}

#endif
