/* SPDX-License-Identifier: GPL-2.0-only */
/* Senders choose what is hashed, so every hash is keyed with a secret. */
#ifndef SW_HASH_H
#define SW_HASH_H

#include "core/base/base.h"

#include <sodium/crypto_shorthash.h>

typedef struct {
    uint8_t bytes[crypto_shorthash_KEYBYTES];
} SwHashKey;

static inline uint64_t sw_hash(const SwHashKey *key, const void *data, size_t length)
{
    uint64_t hash;

    crypto_shorthash((unsigned char *)&hash, data, length, key->bytes);
    return hash;
}

/* Draws a further, unrelated value from one that is already keyed (SplitMix64's mixer). */
static inline uint64_t sw_rehash(uint64_t hash, uint64_t salt)
{
    hash += (salt + 1) * UINT64_C(0x9e3779b97f4a7c15);
    hash = (hash ^ (hash >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
    hash = (hash ^ (hash >> 27)) * UINT64_C(0x94d049bb133111eb);
    return hash ^ (hash >> 31);
}

/* Maps a hash evenly onto [0, size) without a division. */
static inline uint32_t sw_hash_index(uint64_t hash, uint32_t size)
{
    return (uint32_t)(((hash >> 32) * size) >> 32);
}

#endif
