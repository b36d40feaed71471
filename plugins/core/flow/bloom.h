/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Picks the head of each TCP connection without an entry for it (Braun 2014, chapter 6).
 *
 * Two time-out Bloom filters remember when connections started and stopped, and a count-min
 * sketch holds what each may still send. Collisions make it err in either direction, and a
 * connection whose SYN it did not see gets no head.
 */
#ifndef SW_BLOOM_H
#define SW_BLOOM_H

#include "core/packet/parse.h"

typedef struct {
    uint32_t started_ms;
    uint32_t stopped_ms;
    uint32_t charged_ms;
    uint32_t allowance;
} SwBloomCell;

typedef struct {
    SwBloomCell *cells;
    uint32_t size;
} SwBloom;

typedef enum {
    SW_BLOOM_HEAD,
    SW_BLOOM_LAST,    /* the packet that uses up the head */
    SW_BLOOM_CONTROL, /* past the head, but needed to close the connection */
    SW_BLOOM_TAIL,
} SwBloomVerdict;

bool sw_bloom_init(SwBloom *bloom, uint64_t memory);
void sw_bloom_free(SwBloom *bloom);

/* `head` is the connection's allowance, should this packet start it; `cost` is in its unit. */
SwBloomVerdict sw_bloom_track(SwBloom *bloom, uint64_t hash, const SwHeaders *headers,
                              uint64_t head, uint32_t cost, SwTime now);

#endif
