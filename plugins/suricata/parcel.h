/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Carries the gate's advice inside a Packet, to whichever thread inspects it. It uses the end of
 * the space that Packet sets aside for capture methods, and a flag that Suricata leaves free.
 */
#ifndef SW_PARCEL_H
#define SW_PARCEL_H

#include "suricata/api.h"

#include "core/gate.h"
#include "suricata/flow_state.h"

/* A gate, as the engine threads see it. */
typedef struct {
    SwGate *gate;
    bool remote;       /* they are other threads than the gate's */
    SwEngineId *flows; /* for each slot; only the thread that decodes the gate's packets has it */
    bool worker_decodes;
    /* The workers keep these, if remote. */
    _Atomic uint32_t finished; /* parcels */
    _Atomic uint32_t cost_ns;  /* of a recent one, on average */
} SwOutlet;

typedef struct {
    SwOutlet *outlet;
    SwAdvice advice;
    uint32_t sent_ms : 31; /* on the steady clock, if remote */
    bool notice : 1;       /* the packet's data is an SwFlowNotice */
} SwParcel;

typedef struct {
    SwNotice notice;
    SwEngineId flow;
} SwFlowNotice;

/* Call before a frame is decoded, and then the next for each packet that comes of it. */
static inline void sw_outlet_expect(SwOutlet *outlet, const SwAdvice *advice)
{
    if (advice->flags & SW_ADVICE_NEW_SLOT)
        outlet->flows[advice->slot] = (SwEngineId){ 0 };
}

static inline void sw_outlet_learn(SwOutlet *outlet, uint32_t slot, SwEngineId flow)
{
    if (slot != SW_NO_SLOT && flow.check != 0)
        outlet->flows[slot] = flow;
}

#define SW_PKT_PARCEL    BIT_U32(31)
#define SW_PARCEL_OFFSET (PLUGIN_VAR_SIZE - sizeof(SwParcel))

#ifdef AF_PACKET
_Static_assert(sizeof(AFPPacketVars) <= SW_PARCEL_OFFSET, "no room for a parcel");
#endif
#ifdef HAVE_DPDK
_Static_assert(sizeof(DPDKPacketVars) <= SW_PARCEL_OFFSET, "no room for a parcel");
#endif
#ifdef HAVE_AF_XDP
_Static_assert(sizeof(AFXDPPacketVars) <= SW_PARCEL_OFFSET, "no room for a parcel");
#endif

#define SW_PARCEL_TIME_MASK 0x7fffffffU

static inline uint32_t sw_parcel_time(SwTime steady)
{
    return (uint32_t)(steady / SW_MS) & SW_PARCEL_TIME_MASK;
}

/* `steady` may be a little behind the sender's clock. */
static inline SwTime sw_parcel_age(const SwParcel *parcel, SwTime steady)
{
    const uint32_t age_ms = (sw_parcel_time(steady) - parcel->sent_ms) & SW_PARCEL_TIME_MASK;

    return age_ms > SW_PARCEL_TIME_MASK / 2 ? 0 : age_ms * SW_MS;
}

static inline void sw_parcel_attach(Packet *packet, const SwParcel *parcel)
{
    memcpy(packet->plugin_v + SW_PARCEL_OFFSET, parcel, sizeof(*parcel));
    packet->flags |= SW_PKT_PARCEL;
}

/* A packet from inside a tunnel shares the parcel of the frame that it came in. */
static inline bool sw_parcel_read(const Packet *packet, SwParcel *parcel)
{
    if (!packet->root && !(packet->flags & SW_PKT_PARCEL))
        return false;
    memcpy(parcel, (packet->root ? packet->root : packet)->plugin_v + SW_PARCEL_OFFSET,
           sizeof(*parcel));
    return true;
}

#endif
