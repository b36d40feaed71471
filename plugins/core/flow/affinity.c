/* SPDX-License-Identifier: GPL-2.0-only */
#include "core/flow/affinity.h"

#include "core/base/hash.h"
#include "core/base/pool.h"

#include <stdlib.h>

#define PERIOD_BITS 23 /* of a timestamp: 8.4 s */
#define WORKER_BITS 10
#define OWNER_BITS  25
#define MAX_PERIOD  ((INT64_C(1) << (64 - WORKER_BITS - OWNER_BITS)) - 1)
#define SHARED      0

_Static_assert(SW_MAX_WORKERS == 1 << WORKER_BITS, "an entry can name every worker");

typedef struct {
    uint32_t expiry; /* the first period in which it is free; 0 if it was never used */
    uint32_t worker;
    uint32_t owner; /* a piece of the hash of its only flow and thread, or SHARED */
} Entry;

static Entry unpack(uint64_t word)
{
    return (Entry){ (uint32_t)(word >> (WORKER_BITS + OWNER_BITS)),
                    (uint32_t)(word >> OWNER_BITS) % SW_MAX_WORKERS,
                    (uint32_t)word % (1U << OWNER_BITS) };
}

static uint64_t pack(Entry entry)
{
    return ((uint64_t)entry.expiry << WORKER_BITS | entry.worker) << OWNER_BITS | entry.owner;
}

bool sw_affinity_init(SwAffinity *affinity, uint64_t memory, unsigned workers, unsigned threads,
                      SwIdleTimeouts timeouts)
{
    const uint32_t size = (uint32_t)SW_CLAMP(memory / sizeof(uint64_t), 1, INT32_MAX);

    *affinity = (SwAffinity){
        .entries = sw_map(size * sizeof(uint64_t), true),
        .size = size,
        .workers = workers,
        .threads = threads,
        .timeouts = timeouts,
        .watermarks = calloc((size_t)workers * threads, sizeof(*affinity->watermarks)),
    };
    return affinity->entries && affinity->watermarks;
}

void sw_affinity_free(SwAffinity *affinity)
{
    sw_unmap((void *)affinity->entries, affinity->size * sizeof(uint64_t));
    free((void *)affinity->watermarks);
}

static _Atomic uint64_t *word_of(const SwAffinity *affinity, uint64_t hash)
{
    return &affinity->entries[sw_hash_index(hash, affinity->size)];
}

/* The index comes from the hash's highest bits. */
static uint32_t owner_of(uint64_t hash, unsigned thread)
{
    const uint32_t owner = ((uint32_t)hash ^ thread) % (1U << OWNER_BITS);

    return owner != SHARED ? owner : 1U << (OWNER_BITS - 1);
}

static uint32_t period_of(SwTime time)
{
    return (uint32_t)SW_CLAMP(time / (1 << PERIOD_BITS), 0, MAX_PERIOD);
}

/* One period rounds up, and one allows for the engine's whole seconds. */
static uint32_t expiry_of(const SwAffinity *affinity, const SwAffinityKey *key)
{
    const SwTime timeout = key->tcp ? affinity->timeouts.tcp : affinity->timeouts.other;

    return period_of(key->timestamp + timeout + (2 << PERIOD_BITS));
}

static bool is_free(const SwAffinity *affinity, Entry entry, SwTime timestamp)
{
    const _Atomic SwTime *watermarks =
        &affinity->watermarks[(size_t)entry.worker * affinity->threads];
    /* The clock may just have been set back. */
    bool expired = period_of(timestamp) >= entry.expiry;

    for (unsigned i = 0; expired && i < affinity->threads; i++)
        expired = period_of(atomic_load(&watermarks[i])) >= entry.expiry;
    return expired;
}

static Entry with_packet(const SwAffinity *affinity, Entry entry, const SwAffinityKey *key)
{
    entry.expiry = SW_MAX(entry.expiry, expiry_of(affinity, key));
    if (key->pins || entry.owner != owner_of(key->hash, key->thread))
        entry.owner = SHARED;
    return entry;
}

void sw_affinity_prefetch(const SwAffinity *affinity, uint64_t hash)
{
    __builtin_prefetch((const void *)word_of(affinity, hash));
}

bool sw_affinity_find(const SwAffinity *affinity, const SwAffinityKey *key, unsigned *worker)
{
    const uint64_t word = atomic_load_explicit(word_of(affinity, key->hash), memory_order_relaxed);

    *worker = unpack(word).worker;
    return pack(with_packet(affinity, unpack(word), key)) == word;
}

bool sw_affinity_assign(SwAffinity *affinity, const SwAffinityKey *key, unsigned *worker)
{
    _Atomic uint64_t *word = word_of(affinity, key->hash);
    uint64_t before = atomic_load(word);
    Entry entry;
    bool is_new;

    /* It repeats only if another thread has just written the entry. */
    do {
        entry = unpack(before);
        is_new = is_free(affinity, entry, key->timestamp);
        if (is_new)
            entry = (Entry){ .worker = *worker, .owner = owner_of(key->hash, key->thread) };
    } while (
        !atomic_compare_exchange_strong(word, &before, pack(with_packet(affinity, entry, key))));
    *worker = entry.worker;
    return is_new;
}

bool sw_affinity_move(SwAffinity *affinity, uint64_t hash, unsigned thread, unsigned worker)
{
    _Atomic uint64_t *word = word_of(affinity, hash);
    uint64_t before = atomic_load(word);
    const Entry entry = unpack(before);

    return entry.owner == owner_of(hash, thread) &&
           atomic_compare_exchange_strong(word, &before,
                                          pack((Entry){ entry.expiry, worker, entry.owner }));
}

void sw_affinity_note_watermark(SwAffinity *affinity, unsigned worker, unsigned thread,
                                SwTime watermark)
{
    atomic_store(&affinity->watermarks[(size_t)worker * affinity->threads + thread], watermark);
}
