/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Carries the gate's advice to the thread that inspects a packet. In autofp it travels inside the
 * Packet, at the end of the space that is set aside for capture methods.
 */
#ifndef SW_ENGINE_PACKET_META_H
#define SW_ENGINE_PACKET_META_H

#include "suricata/engine/api.h"

#include "core/gate/gate.h"
#include "suricata/engine/flow_state.h"

/* A gate, as the engine threads see it. */
typedef struct {
    SwGate *gate;
    bool remote;       /* they are other threads than the gate's */
    SwEngineId *flows; /* for each slot; only the thread that decodes the gate's packets has it */
    bool worker_decodes;
    SwTime timed_until; /* when the latest timed inspection ended, unless remote */
    /* The workers keep these, if remote. */
    _Atomic uint32_t finished; /* packets and notices */
    _Atomic uint32_t cost_ns;  /* of a recent one, on average */
} SwOutlet;

/* A frame may decode into several packets. This is the part of its advice that is for one. */
typedef struct {
    uint32_t slot;
    uint32_t waited_ms;
    uint16_t flags;
    uint8_t fate;
    uint8_t cut;
} SwPacketAdvice;

typedef struct {
    SwOutlet *outlet; /* NULL for a packet that no gate has seen */
    SwPacketAdvice advice;
    uint32_t sent_ms : 31; /* on the steady clock, if remote */
    bool notice : 1;       /* the packet's data is an SwFlowNotice */
} SwPacketMeta;

typedef struct {
    SwNotice notice;
    SwEngineId flow;
} SwFlowNotice;

/* Call before a frame is decoded, and then the next for each packet that comes of it. */
static inline void sw_outlet_expect(SwOutlet *outlet, const SwAdvice *advice)
{
    if (advice->flags & SW_ADVICE_NEW_SLOT)
        outlet->flows[advice->slot] = (SwEngineId){ 0 };
    for (size_t level = 0; level < SW_MAX_TUNNELS; level++) {
        if (advice->tunnels[level].flags & SW_ADVICE_NEW_SLOT)
            outlet->flows[advice->tunnels[level].slot] = (SwEngineId){ 0 };
    }
}

static inline SwPacketAdvice sw_outlet_advise(SwOutlet *outlet, const SwAdvice *advice,
                                              const Packet *packet)
{
    enum {
        OF_THE_FRAME = SW_ADVICE_WAITED | SW_ADVICE_WOULD_MISS | SW_ADVICE_WOULD_BE_LATE |
                       SW_ADVICE_QUARANTINED | SW_ADVICE_CALM
    };
    const unsigned level = packet->recursion_level;
    const SwEngineId flow = sw_engine_id(packet);
    SwPacketAdvice part = { advice->slot, advice->waited_ms, advice->flags, advice->fate,
                            advice->cut };

    if (level < SW_MAX_TUNNELS && advice->tunnels[level].flags != 0) {
        part.slot = advice->tunnels[level].slot;
        part.flags = advice->tunnels[level].flags | (advice->flags & OF_THE_FRAME);
    } else if (packet->flags & PKT_NOPAYLOAD_INSPECTION) {
        /* It holds another packet, and the advice is for that. */
        part.slot = SW_NO_SLOT;
        part.flags = SW_ADVICE_TUNNEL | (advice->flags & OF_THE_FRAME);
    }
    if (part.slot != SW_NO_SLOT && flow.check != 0)
        outlet->flows[part.slot] = flow;
    return part;
}

#define SW_META_OFFSET (PLUGIN_VAR_SIZE - sizeof(SwPacketMeta))

#ifdef AF_PACKET
_Static_assert(sizeof(AFPPacketVars) <= SW_META_OFFSET, "no room in the packet");
#endif
#ifdef HAVE_DPDK
_Static_assert(sizeof(DPDKPacketVars) <= SW_META_OFFSET, "no room in the packet");
#endif
#ifdef HAVE_AF_XDP
_Static_assert(sizeof(AFXDPPacketVars) <= SW_META_OFFSET, "no room in the packet");
#endif

#define SW_META_TIME_MASK 0x7fffffffU

static inline uint32_t sw_meta_time(SwTime steady)
{
    return (uint32_t)(steady / SW_MS) & SW_META_TIME_MASK;
}

/* `steady` may be a little behind the sender's clock. */
static inline SwTime sw_meta_age(const SwPacketMeta *meta, SwTime steady)
{
    const uint32_t age_ms = (sw_meta_time(steady) - meta->sent_ms) & SW_META_TIME_MASK;

    return age_ms > SW_META_TIME_MASK / 2 ? 0 : age_ms * SW_MS;
}

static inline void sw_meta_attach(Packet *packet, const SwPacketMeta *meta)
{
    memcpy(packet->plugin_v + SW_META_OFFSET, meta, sizeof(*meta));
}

/* Only the pseudo packets that Suricata makes itself reach an autofp worker without one. */
static inline bool sw_meta_read(const Packet *packet, SwPacketMeta *meta)
{
    if (PKT_IS_PSEUDOPKT(packet) && packet->pkt_src != PKT_SRC_WIRE)
        return false;
    memcpy(meta, packet->plugin_v + SW_META_OFFSET, sizeof(*meta));
    return meta->outlet != NULL;
}

#endif
