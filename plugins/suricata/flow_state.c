/* SPDX-License-Identifier: GPL-2.0-only */
#include "suricata/flow_state.h"

static FlowStorageId storage;

static void free_state(void *data)
{
    SwFlowState *state = data;

    if (state->ledger)
        sw_ledger_release(state->ledger);
    free(state);
}

void sw_flow_state_register(void)
{
    storage = FlowStorageRegister("spillway", sizeof(void *), NULL, free_state);
    if (storage.id < 0)
        FatalError("cannot register flow storage");
}

SwFlowState *sw_flow_state(const Flow *flow)
{
    return FlowGetStorageById(flow, storage);
}

SwFlowState *sw_flow_state_ensure(Flow *flow)
{
    SwFlowState *state = sw_flow_state(flow);

    if (!state && (state = calloc(1, sizeof(*state))))
        FlowSetStorageById(flow, storage, state);
    return state;
}

bool sw_flow_state_losses(const SwFlowState *state, SwLosses *losses)
{
    const SwLedger *ledger = state->ledger;

    if (!ledger)
        return false;
    *losses = state->earlier;
    if (losses->packets == 0) {
        losses->offset = ledger->offset;
        losses->reason = ledger->reason;
    }
    losses->packets += atomic_load_explicit(&ledger->packets, memory_order_relaxed);
    losses->bytes += atomic_load_explicit(&ledger->bytes, memory_order_relaxed);
    losses->payload += atomic_load_explicit(&ledger->payload, memory_order_relaxed);
    return true;
}

void sw_flow_state_adopt(SwFlowState *state, SwLedger *ledger)
{
    if (sw_flow_state_losses(state, &state->earlier))
        sw_ledger_release(state->ledger);
    state->ledger = ledger;
}

/* Never zero, and the same for both directions. ICMP keeps other things in the port fields. */
static uint16_t port_check(uint8_t protocol, Port source, Port destination)
{
    const bool has_ports = protocol == IPPROTO_TCP || protocol == IPPROTO_UDP;

    return (uint16_t)((has_ports ? source + destination : protocol) << 1 | 1);
}

SwEngineId sw_engine_id(const Packet *packet)
{
    if ((packet->flags & (PKT_WANTS_FLOW | PKT_NOPAYLOAD_INSPECTION)) != PKT_WANTS_FLOW)
        return (SwEngineId){ 0 };
    return (SwEngineId){ packet->flow_hash, port_check(packet->proto, packet->sp, packet->dp) };
}

/* Suricata's own look-up by id uses only 16 bits of the hash, and so misses in a larger table. */
Flow *sw_flow_lock(SwEngineId id)
{
    FlowBucket *bucket = &flow_hash[id.hash % flow_config.hash_size];

    FBLOCK_LOCK(bucket);
    Flow *flow = bucket->head;
    while (flow &&
           (flow->flow_hash != id.hash || port_check(flow->proto, flow->sp, flow->dp) != id.check))
        flow = flow->next;
    if (flow)
        FLOWLOCK_WRLOCK(flow);
    FBLOCK_UNLOCK(bucket);
    return flow;
}
