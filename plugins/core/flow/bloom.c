/* SPDX-License-Identifier: GPL-2.0-only */
#include "core/flow/bloom.h"

#include "core/base/hash.h"

#include <stdlib.h>

#define HASHES       3
#define HANDSHAKE_MS 3000
#define CLOSING_MS   60000
/* Connections that vanish would otherwise fill the sketch for good. */
#define ALLOWANCE_MS 600000
/* Leaves room for the allowances of colliding connections in one counter. */
#define MAX_HEAD (UINT32_MAX / 4)

typedef struct {
    SwBloomCell *cell[HASHES];
    uint32_t now_ms;
} Probe;

bool sw_bloom_init(SwBloom *bloom, uint64_t memory)
{
    bloom->size = (uint32_t)SW_CLAMP(memory / sizeof(SwBloomCell), HASHES, UINT32_MAX);
    bloom->cells = calloc(bloom->size, sizeof(SwBloomCell));
    return bloom->cells != NULL;
}

void sw_bloom_free(SwBloom *bloom)
{
    free(bloom->cells);
}

/* Each hash has its own third of the cells, so no connection is counted twice in one cell. */
static Probe probe(const SwBloom *bloom, uint64_t hash, SwTime now)
{
    const uint32_t part = bloom->size / HASHES;
    Probe probe = { .now_ms = (uint32_t)(now / SW_MS) | 1 }; /* 0 means never */

    for (uint32_t i = 0; i < HASHES; i++)
        probe.cell[i] = &bloom->cells[i * part + sw_hash_index(sw_rehash(hash, i), part)];
    return probe;
}

static uint32_t age(const Probe *probe, uint32_t stamp)
{
    return stamp == 0 ? UINT32_MAX : probe->now_ms - stamp;
}

static uint32_t since_start(const Probe *probe)
{
    uint32_t oldest = 0;

    for (int i = 0; i < HASHES; i++)
        oldest = SW_MAX(oldest, age(probe, probe->cell[i]->started_ms));
    return oldest;
}

static uint32_t since_stop(const Probe *probe)
{
    uint32_t oldest = 0;

    for (int i = 0; i < HASHES; i++)
        oldest = SW_MAX(oldest, age(probe, probe->cell[i]->stopped_ms));
    return oldest;
}

static void start(const Probe *probe)
{
    for (int i = 0; i < HASHES; i++) {
        probe->cell[i]->started_ms = probe->now_ms;
        /* A stop in this same instant would make the new connection look finished. */
        if (probe->cell[i]->stopped_ms == probe->now_ms)
            probe->cell[i]->stopped_ms -= 2;
    }
}

static void stop(const Probe *probe)
{
    for (int i = 0; i < HASHES; i++)
        probe->cell[i]->stopped_ms = probe->now_ms;
}

static uint32_t allowance(const Probe *probe)
{
    uint32_t least = UINT32_MAX;

    for (int i = 0; i < HASHES; i++) {
        if (age(probe, probe->cell[i]->charged_ms) > ALLOWANCE_MS)
            probe->cell[i]->allowance = 0;
        least = SW_MIN(least, probe->cell[i]->allowance);
    }
    return least;
}

static void charge(const Probe *probe, int64_t change)
{
    for (int i = 0; i < HASHES; i++) {
        probe->cell[i]->allowance =
            (uint32_t)SW_MIN(probe->cell[i]->allowance + change, UINT32_MAX);
        probe->cell[i]->charged_ms = probe->now_ms;
    }
}

/* FINs are stamped in the stop filter under a key for each side, so a half-close stops nothing. */
static bool both_sides_finished(const SwBloom *bloom, uint64_t hash, const SwHeaders *headers,
                                uint32_t started_ago, SwTime now)
{
    const bool fin = headers->tcp_flags & SW_TCP_FIN;

    if (!fin && headers->payload > 0)
        return false;
    Probe sender = probe(bloom, sw_rehash(hash, HASHES + headers->sender), now);
    if (fin)
        stop(&sender);

    uint32_t recent = SW_MIN(started_ago, CLOSING_MS);
    if (since_stop(&sender) > recent)
        return false;
    Probe receiver = probe(bloom, sw_rehash(hash, HASHES + !headers->sender), now);
    return since_stop(&receiver) <= recent;
}

SwBloomVerdict sw_bloom_track(SwBloom *bloom, uint64_t hash, const SwHeaders *headers,
                              uint64_t head, uint32_t cost, SwTime now)
{
    Probe connection = probe(bloom, hash, now);

    if (headers->tcp_flags & SW_TCP_SYN) {
        start(&connection);
        return SW_BLOOM_HEAD;
    }

    const uint32_t started_ago = since_start(&connection);
    const bool closed = (headers->tcp_flags & SW_TCP_RST) ||
                        both_sides_finished(bloom, hash, headers, started_ago, now);
    uint32_t left = allowance(&connection);

    if (left == 0 && started_ago <= HANDSHAKE_MS && started_ago < since_stop(&connection)) {
        left = (uint32_t)SW_MIN(head, MAX_HEAD);
        charge(&connection, left);
    }
    if (left == 0)
        return closed || (headers->tcp_flags & SW_TCP_FIN) ? SW_BLOOM_CONTROL : SW_BLOOM_TAIL;

    uint32_t spent = closed ? left : SW_MIN(cost, left);
    charge(&connection, -(int64_t)spent);
    if (spent < left)
        return SW_BLOOM_HEAD;
    stop(&connection);
    return closed ? SW_BLOOM_HEAD : SW_BLOOM_LAST;
}
