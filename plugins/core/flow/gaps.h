/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Adds up what was not inspected, by pair of hosts and by reason, until it is reported.
 *
 * Every packet is counted once, in a fixed amount of memory. What gives way is detail: a pair that
 * finds no room is counted under its server alone, then its client alone, and then under neither.
 * A flood from forged addresses thus still names its victim, and a scan its source.
 */
#ifndef SW_GAPS_H
#define SW_GAPS_H

#include "core/base/loss.h"
#include "core/packet/tuple_hash.h"

#define SW_GAP_PAIRS    4096
#define SW_GAP_SINGLES  256
#define SW_GAP_ENTRIES  (SW_GAP_PAIRS + 2 * SW_GAP_SINGLES + SW_REASONS)
#define SW_GAPS_A_BATCH 64

typedef struct {
    SwHosts hosts;
    uint8_t reason;
    uint32_t refused; /* flows */
    SwAmount amount;
    SwTime start;
    SwTime end;
} SwGap;

typedef struct {
    uint32_t count;
    SwGap list[SW_GAPS_A_BATCH];
} SwGapBatch;

/* All zero is empty. */
typedef struct {
    uint32_t tags[SW_GAP_ENTRIES]; /* 0 is vacant */
    SwGap entries[SW_GAP_ENTRIES];
    uint32_t used;
    uint32_t next; /* to be taken */
} SwGaps;

void sw_gaps_add(SwGaps *gaps, const SwTupleKey *key, const SwGap *gap);

/* Fills the batch with the next ones. Returns true if that ends a round of the table. */
bool sw_gaps_take(SwGaps *gaps, SwGapBatch *batch);

#endif
