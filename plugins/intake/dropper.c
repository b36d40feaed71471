/* SPDX-License-Identifier: GPL-2.0-only */
#include "intake/dropper.h"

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

bool sw_dropper_init(SwDropper *dropper, SwDropEntry *table, uint64_t seed)
{
    *dropper = (SwDropper){ table, seed, .leases = calloc(SW_DROP_ENTRIES, sizeof(SwLease)) };
    return dropper->leases != NULL;
}

void sw_dropper_free(SwDropper *dropper)
{
    free(dropper->leases);
}

static SwDropKey key_of(const SwTuple *tuple)
{
    SwDropKey key;

    memcpy(&key, tuple, sizeof(key));
    return key;
}

static SwDropEntry *find(const SwDropper *dropper, const SwDropKey *key)
{
    const uint32_t first = sw_drop_hash(key, dropper->seed) % SW_DROP_ENTRIES;

    for (uint32_t way = 0; way < 2; way++) {
        SwDropEntry *entry = &dropper->table[first ^ way];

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

bool sw_dropper_add(SwDropper *dropper, SwGate *gate, SwPort *port, const SwOffload *offload,
                    const SwTuple *tuple, SwTime timestamp)
{
    const SwDropKey key = key_of(tuple);
    const uint32_t hash = sw_drop_hash(&key, dropper->seed);
    const SwDropEntry *first = &dropper->table[hash % SW_DROP_ENTRIES];
    const uint32_t place = hash % SW_DROP_ENTRIES ^ (first->lease != 0);
    SwDropEntry *entry = find(dropper, &key);

    if (entry)
        return widen(entry, &dropper->leases[entry->lease - 1].offload, offload);
    entry = &dropper->table[place];
    /* A later SYN, still in the ring, may have opened a new connection on these ports. */
    if (entry->lease != 0 ||
        (LOAD(first->syn_hash) == hash &&
         MICROSECONDS(LOAD(first->syn_time)) + dropper->wall_offset > timestamp))
        return false;
    dropper->leases[dropper->count] = (SwLease){ gate, port, *offload, dropper->now, place };
    entry->lease = ++dropper->count;
    entry->key = key;
    entry->sides = offload->sides;
    entry->cut = offload->cut;
    memcpy(entry->next_seq, offload->next_seq, sizeof(entry->next_seq));
    __atomic_store_n(&entry->expires, NANOSECONDS(dropper->now + LEASE), __ATOMIC_RELEASE);
    return true;
}

/* Returns whether the gate still wants the flow dropped. */
static bool collect(const SwDropper *dropper, SwLease *lease)
{
    SwDropEntry *entry = &dropper->table[lease->place];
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
    dropped.timestamp = MICROSECONDS(LOAD(entry->latest)) + dropper->wall_offset;
    lease->active = dropper->now;
    sw_port_count(lease->port, packets, 0);
    return sw_offload_report(lease->gate, &lease->offload, &dropped);
}

/* A packet that the kernel is dropping at this instant is counted for the entry's next flow. */
static void end(SwDropper *dropper, SwLease *lease)
{
    SwDropEntry *entry = &dropper->table[lease->place];

    __atomic_store_n(&entry->expires, 0, __ATOMIC_SEQ_CST);
    collect(dropper, lease);
    sw_offload_end(lease->gate, &lease->offload.flow);
    *lease = dropper->leases[--dropper->count];
    dropper->table[lease->place].lease = entry->lease;
    entry->lease = 0;
}

void sw_dropper_recall(SwDropper *dropper, const SwTuple *tuple)
{
    if (dropper->count == 0)
        return;

    const SwDropKey key = key_of(tuple);
    const SwDropEntry *entry = find(dropper, &key);
    if (entry)
        end(dropper, &dropper->leases[entry->lease - 1]);
}

/* It fails if the kernel has ended the entry. */
static bool renew(const SwDropper *dropper, const SwLease *lease)
{
    __u64 *expires = &dropper->table[lease->place].expires;
    __u64 before = LOAD(*expires);

    return before != 0 &&
           __atomic_compare_exchange_n(expires, &before, NANOSECONDS(dropper->now + LEASE), false,
                                       __ATOMIC_RELAXED, __ATOMIC_RELAXED);
}

void sw_dropper_sweep(SwDropper *dropper)
{
    for (uint32_t left = (dropper->count + SWEEPS_A_ROUND - 1) / SWEEPS_A_ROUND; left > 0; left--) {
        if (dropper->cursor >= dropper->count)
            dropper->cursor = 0;

        SwLease *lease = &dropper->leases[dropper->cursor];
        if (collect(dropper, lease) && dropper->now - lease->active < IDLE && renew(dropper, lease))
            dropper->cursor++;
        else
            end(dropper, lease);
    }
}

void sw_dropper_finish(SwDropper *dropper, SwGate *gate, SwPort *port)
{
    SwLease stray = { gate, port,
                      .offload = { .flow.slot = SW_NO_SLOT,
                                   .reason = SW_REASON_OVERLOAD,
                                   .paths = { { .tunnel.slot = SW_NO_SLOT },
                                              { .tunnel.slot = SW_NO_SLOT } } } };

    while (dropper->count > 0)
        end(dropper, &dropper->leases[0]);
    for (; dropper->table && stray.place < SW_DROP_ENTRIES; stray.place++)
        collect(dropper, &stray);
}
