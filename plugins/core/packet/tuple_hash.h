/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The keyed hash of a flow's tuple.
 *
 * Senders choose tuples, so it must resist flooding, which a CRC does not. It is NH, the universal
 * hash inside UMAC (Black and others, 1999): under a secret key, any two tuples collide with a
 * probability of 2^-64. That holds as long as no hash is shown to anyone, and none is.
 */
#ifndef SW_TUPLE_HASH_H
#define SW_TUPLE_HASH_H

#include "core/base/hash.h"
#include "core/packet/parse.h"

#include <string.h>

typedef struct {
    uint64_t word[8];
} SwTupleKey;

static inline SwTupleKey sw_tuple_key(const SwHashKey *secret)
{
    SwTupleKey key;

    for (size_t i = 0; i < SW_COUNT(key.word); i++)
        key.word[i] = sw_hash(secret, &(uint8_t){ (uint8_t)i }, 1);
    return key;
}

#ifdef __SIZEOF_INT128__

__extension__ typedef unsigned __int128 SwProduct;

static inline uint64_t sw_word(const uint8_t *at)
{
    uint64_t word;

    memcpy(&word, at, sizeof(word));
    return word;
}

static inline uint64_t sw_tuple_hash(const SwTupleKey *key, const SwTuple *tuple)
{
    const uint64_t *k = key->word;
    const uint8_t *m = (const uint8_t *)tuple;
    uint32_t last;

    memcpy(&last, m + 40, sizeof(last));
    const SwProduct sum = (SwProduct)(sw_word(m) + k[0]) * (sw_word(m + 8) + k[1]) +
                          (SwProduct)(sw_word(m + 16) + k[2]) * (sw_word(m + 24) + k[3]) +
                          (SwProduct)(sw_word(m + 32) + k[4]) * (last + k[5]);
    /* The table takes pieces of the hash, so each bit must depend on all of the sum. */
    const SwProduct mixed = (SwProduct)((uint64_t)sum + k[6]) * ((uint64_t)(sum >> 64) + k[7]);
    return (uint64_t)mixed ^ (uint64_t)(mixed >> 64);
}

#else

static inline uint64_t sw_tuple_hash(const SwTupleKey *key, const SwTuple *tuple)
{
    return sw_hash((const SwHashKey *)key, tuple, sizeof(*tuple));
}

#endif
#endif
