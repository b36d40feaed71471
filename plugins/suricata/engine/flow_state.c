/* SPDX-License-Identifier: GPL-2.0-only */
#include "suricata/engine/flow_state.h"

static FlowStorageId storage;
static atomic_uint states;

static void release(void *state)
{
    atomic_fetch_sub_explicit(&states, 1, memory_order_relaxed);
    free(state);
}

void sw_flow_state_register(void)
{
    storage = sw_flow_storage_register("spillway", release);
    if (storage.id < 0)
        FatalError("cannot register flow storage");
}

bool sw_any_flow_has_state(void)
{
    return atomic_load_explicit(&states, memory_order_relaxed) > 0;
}

SwFlowState *sw_flow_state(const Flow *flow)
{
    return sw_any_flow_has_state() ? FlowGetStorageById(flow, storage) : NULL;
}

SwFlowState *sw_flow_state_ensure(Flow *flow)
{
    SwFlowState *state = sw_flow_state(flow);

    if (!state && (state = calloc(1, sizeof(*state)))) {
        atomic_fetch_add_explicit(&states, 1, memory_order_relaxed);
        FlowSetStorageById(flow, storage, state);
    }
    return state;
}

static int order_of(const uint8_t *source, const uint8_t *destination, bool ipv4)
{
    return ipv4 ? memcmp(source, destination, 4) : memcmp(source, destination, 16);
}

static int address_order(const Flow *flow)
{
    return order_of(flow->src.addr_data8, flow->dst.addr_data8, FLOW_IS_IPV4(flow));
}

unsigned sw_client_side(const Flow *flow)
{
    const int order = address_order(flow);
    const bool opener =
        flow->proto != IPPROTO_ESP && (order > 0 || (order == 0 && flow->sp > flow->dp));

    return opener ^ ((flow->flags & FLOW_DIR_REVERSED) != 0);
}

uint8_t sw_directions_of(const Flow *flow, unsigned sides)
{
    const unsigned client = sw_client_side(flow);

    return (sides >> client & 1 ? STREAM_TOSERVER : 0) |
           (sides >> !client & 1 ? STREAM_TOCLIENT : 0);
}

/*
 * Never zero, and the same for both directions. The engine's hash is also the same if two hosts
 * swap ports, and this is not. ICMP keeps other things in the port fields.
 */
static uint16_t port_check(uint8_t protocol, int address_order, Port source, Port destination)
{
    const bool swap = address_order != 0 ? address_order > 0 : source > destination;
    const uint16_t check = protocol == IPPROTO_TCP || protocol == IPPROTO_UDP
                               ? (uint16_t)(source + destination + (swap ? destination : source))
                               : protocol;

    return check != 0 ? check : 1;
}

SwEngineId sw_engine_id(const Packet *packet)
{
    if (!(packet->flags & PKT_WANTS_FLOW))
        return (SwEngineId){ 0 };
    if (packet->proto == IPPROTO_ICMP && ICMPV4_DEST_UNREACH_IS_VALID(packet)) {
        const ICMPV4Vars *quoted = &packet->l4.vars.icmpv4;
        const IPV4Hdr *header = PacketGetICMPv4EmbIPv4(packet);
        const int order = memcmp(&header->s_ip_src, &header->s_ip_dst, 4);

        return (SwEngineId){ packet->flow_hash, port_check(quoted->emb_ip4_proto, order,
                                                           quoted->emb_sport, quoted->emb_dport) };
    }

    const int order =
        order_of(packet->src.addr_data8, packet->dst.addr_data8, PacketIsIPv4(packet));
    return (SwEngineId){ packet->flow_hash,
                         port_check(packet->proto, order, packet->sp, packet->dp) };
}

/* A FlowKey cannot hold an SPI, so this takes a packet, of which the hash reads these fields. */
static SwEngineId id_of_esp(const FlowKey *key, const SwTuple *tuple, LiveDevice *device)
{
    ESPHdr header = { .spi = htonl((uint32_t)tuple->port[0] << 16 | tuple->port[1]) };
    Packet packet = {
        .src = key->src,
        .dst = key->dst,
        .proto = IPPROTO_ESP,
        .recursion_level = tuple->level,
        .l3.type = tuple->ip_version == 6 ? PACKET_L3_IPV6 : PACKET_L3_IPV4,
        .l4 = { .type = PACKET_L4_ESP, .hdrs.esph = &header },
    };

    memcpy(packet.vlan_id, tuple->vlan, sizeof(packet.vlan_id));
    sw_packet_set_device(&packet, device);
    FlowSetupPacket(&packet);
    return sw_engine_id(&packet);
}

SwEngineId sw_engine_id_of_tuple(const SwTuple *tuple, LiveDevice *device, uint16_t device_id)
{
    const int family = tuple->ip_version == 6 ? AF_INET6 : AF_INET;
    FlowKey key = { .src.family = (char)family,
                    .dst.family = (char)family,
                    .proto = tuple->protocol,
                    .recursion_level = tuple->level,
                    .livedev_id = device_id };

    memcpy(key.src.addr_data8, tuple->address[0], sizeof(tuple->address[0]));
    memcpy(key.dst.addr_data8, tuple->address[1], sizeof(tuple->address[1]));
    memcpy(key.vlan_id, tuple->vlan, sizeof(key.vlan_id));
    if (tuple->protocol == IPPROTO_ESP)
        return id_of_esp(&key, tuple, device);
    if (family == AF_INET && tuple->protocol != IPPROTO_TCP && tuple->protocol != IPPROTO_UDP) {
        /* The engine hashes these in place of other protocols' ports, and in this order. */
        key.sp = 0xfeed;
        key.dp = 0xbeef;
    } else {
        key.sp = tuple->port[0];
        key.dp = tuple->port[1];
    }
    return (
        SwEngineId){ FlowKeyGetHash(&key),
                     port_check(tuple->protocol,
                                order_of(tuple->address[0], tuple->address[1], family == AF_INET),
                                key.sp, key.dp) };
}

/* Suricata's own look-up by id uses only 16 bits of the hash, and so misses in a larger table. */
Flow *sw_flow_lock(SwEngineId id)
{
    FlowBucket *bucket = &flow_hash[id.hash % flow_config.hash_size];

    FBLOCK_LOCK(bucket);
    Flow *flow = bucket->head;
    while (flow && (flow->flow_hash != id.hash ||
                    port_check(flow->proto, address_order(flow), flow->sp, flow->dp) != id.check))
        flow = flow->next;
    if (flow)
        FLOWLOCK_WRLOCK(flow);
    FBLOCK_UNLOCK(bucket);
    return flow;
}
