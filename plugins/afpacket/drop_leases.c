/* SPDX-License-Identifier: GPL-2.0-only */
#include "afpacket/drop_leases.h"

#include <stdlib.h>
#include <string.h>

#define SWEEPS_A_ROUND 10
#define IDLE           SW_SECOND
#define LEASE          (2 * SW_SECOND)

_Static_assert(sizeof(SwDropKey) == sizeof(SwTuple) &&
                   offsetof(SwDropKey, vlan) == offsetof(SwTuple, vlan) &&
                   offsetof(SwDropKey, protocol) == offsetof(SwTuple, protocol),
               "the kernel's key is the gate's tuple");

#define LOAD(field)         __atomic_load_n(&(field), __ATOMIC_RELAXED)
#define TAKE(field)         __atomic_exchange_n(&(field), 0, __ATOMIC_RELAXED)
#define NANOSECONDS(time)   ((__u64)(time)*1000)
#define MICROSECONDS(stamp) ((SwTime)((stamp) / 1000))

bool sw_leases_init(SwDropLeases *leases, SwDropEntry *table, uint64_t seed)
{
    *leases = (SwDropLeases){ table, seed, .leases = calloc(SW_DROP_ENTRIES, sizeof(SwLease)) };
    return leases->leases != NULL;
}

void sw_leases_free(SwDropLeases *leases)
{
    free(leases->leases);
}

static SwDropKey key_of(const SwTuple *tuple)
{
    SwDropKey key;

    memcpy(&key, tuple, sizeof(key));
    return key;
}

static SwDropEntry *find(const SwDropLeases *leases, const SwDropKey *key)
{
    const uint32_t first = sw_drop_hash(key, leases->seed) % SW_DROP_ENTRIES;

    for (uint32_t way = 0; way < 2; way++) {
        SwDropEntry *entry = &leases->table[first ^ way];

        if (entry->lease != 0 && memcmp(entry->key.word, key->word, sizeof(key->word)) == 0)
            return entry;
    }
    return NULL;
}

static bool widen(SwDropEntry *entry, SwOffload *lease, const SwOffload *more)
{
    if (lease->flow.slot != more->flow.slot || lease->flow.generation != more->flow.generation)
        return false;
    for (unsigned side = 0; side < 2; side++) {
        if ((more->sides & ~lease->sides) >> side & 1)
            lease->paths[side] = more->paths[side];
        if ((more->cut & ~lease->cut) >> side & 1 || (more->sides & ~lease->sides) >> side & 1)
            __atomic_store_n(&entry->next_seq[side], more->next_seq[side], __ATOMIC_RELAXED);
    }
    lease->sides |= more->sides;
    lease->cut |= more->cut;
    __atomic_store_n(&entry->sides, lease->sides, __ATOMIC_RELEASE);
    __atomic_store_n(&entry->cut, lease->cut, __ATOMIC_RELEASE);
    return true;
}

bool sw_leases_add(SwDropLeases *leases, SwGate *gate, unsigned worker, SwPort *port,
                   const SwOffload *offload, const SwLabel *label, SwTime timestamp)
{
    const SwDropKey key = key_of(&label->headers.tuple);
    const uint32_t hash = sw_drop_hash(&key, leases->seed);
    const SwDropEntry *first = &leases->table[hash % SW_DROP_ENTRIES];
    const uint32_t place = hash % SW_DROP_ENTRIES ^ (first->lease != 0);
    SwDropEntry *entry = find(leases, &key);

    if (entry)
        return widen(entry, &leases->leases[entry->lease - 1].offload, offload);
    entry = &leases->table[place];
    /* A later SYN, still in the ring, may have opened a new connection on these ports. */
    if (entry->lease != 0 ||
        (LOAD(first->syn_hash) == hash &&
         MICROSECONDS(LOAD(first->syn_time)) + leases->wall_offset > timestamp))
        return false;
    leases->leases[leases->count] =
        (SwLease){ gate, port, *offload, leases->now, place, label->hash, label->control, worker };
    entry->lease = ++leases->count;
    entry->key = key;
    entry->sides = offload->sides;
    entry->cut = offload->cut;
    memcpy(entry->next_seq, offload->next_seq, sizeof(entry->next_seq));
    __atomic_store_n(&entry->expires, NANOSECONDS(leases->now + LEASE), __ATOMIC_RELEASE);
    return true;
}

/* The engine hears of these packets and keeps the flow, so the flow must keep its worker. */
static void keep_worker(const SwDropLeases *leases, const SwLease *lease, uint64_t hash,
                        const SwOffloaded *dropped)
{
    const SwAffinityKey key = { hash, dropped->timestamp,
                                .tcp = dropped->tuple.protocol == IPPROTO_TCP, .pins = true };
    unsigned worker = lease->worker;

    if (leases->affinity && hash != 0)
        sw_affinity_assign(leases->affinity, &key, &worker);
}

/* Returns whether the gate still wants the flow dropped. */
static bool collect(const SwDropLeases *leases, SwLease *lease)
{
    SwDropEntry *entry = &leases->table[lease->place];
    SwOffloaded dropped = { 0 };
    uint64_t packets = 0;

    for (unsigned side = 0; side < 2; side++) {
        SwOffloadedSide *part = &dropped.sides[side];

        /* The kernel counts the packet last, so until then its bytes can wait too. */
        if (LOAD(entry->packets[side]) == 0)
            continue;
        packets += part->amount.packets = TAKE(entry->packets[side]);
        part->amount.bytes = TAKE(entry->bytes[side]);
        part->payload = TAKE(entry->payload[side]);
        part->next_seq = LOAD(entry->next_seq[side]);
    }
    if (packets == 0)
        return true;
    dropped.timestamp = MICROSECONDS(LOAD(entry->latest)) + leases->wall_offset;
    memcpy(&dropped.tuple, &entry->key, sizeof(dropped.tuple));
    lease->active = leases->now;
    keep_worker(leases, lease, lease->hash, &dropped);
    keep_worker(leases, lease, lease->control, &dropped);
    sw_port_count(lease->port, packets, 0);
    return sw_offload_report(lease->gate, &lease->offload, &dropped);
}

/* A packet that the kernel is dropping at this instant is counted for the entry's next flow. */
static void end(SwDropLeases *leases, SwLease *lease)
{
    SwDropEntry *entry = &leases->table[lease->place];

    __atomic_store_n(&entry->expires, 0, __ATOMIC_SEQ_CST);
    collect(leases, lease);
    sw_offload_end(lease->gate, &lease->offload.flow);
    *lease = leases->leases[--leases->count];
    leases->table[lease->place].lease = entry->lease;
    entry->lease = 0;
}

void sw_leases_recall(SwDropLeases *leases, const SwTuple *tuple)
{
    if (leases->count == 0)
        return;

    const SwDropKey key = key_of(tuple);
    const SwDropEntry *entry = find(leases, &key);
    if (entry)
        end(leases, &leases->leases[entry->lease - 1]);
}

/* It fails if the kernel has ended the entry. */
static bool renew(const SwDropLeases *leases, const SwLease *lease)
{
    __u64 *expires = &leases->table[lease->place].expires;
    __u64 before = LOAD(*expires);

    return before != 0 &&
           __atomic_compare_exchange_n(expires, &before, NANOSECONDS(leases->now + LEASE), false,
                                       __ATOMIC_RELAXED, __ATOMIC_RELAXED);
}

void sw_leases_sweep(SwDropLeases *leases)
{
    for (uint32_t left = (leases->count + SWEEPS_A_ROUND - 1) / SWEEPS_A_ROUND; left > 0; left--) {
        if (leases->cursor >= leases->count)
            leases->cursor = 0;

        SwLease *lease = &leases->leases[leases->cursor];
        if (collect(leases, lease) && leases->now - lease->active < IDLE && renew(leases, lease))
            leases->cursor++;
        else
            end(leases, lease);
    }
}

void sw_leases_finish(SwDropLeases *leases, SwGate *gate, SwPort *port)
{
    SwLease stray = { gate, port,
                      .offload = { .flow.slot = SW_NO_SLOT,
                                   .reason = SW_REASON_OVERLOAD,
                                   .paths = { { .tunnel.slot = SW_NO_SLOT },
                                              { .tunnel.slot = SW_NO_SLOT } } } };

    while (leases->count > 0)
        end(leases, &leases->leases[0]);
    for (; leases->table && stray.place < SW_DROP_ENTRIES; stray.place++)
        collect(leases, &stray);
}
