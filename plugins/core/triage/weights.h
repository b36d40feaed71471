/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * How far each rule's flags are to be believed. A flag runs up a debt, an alert more than repays
 * it, and time forgives it slowly.
 *
 * A sender has its own debt with each rule, and only its first flags count against the rule, so it
 * mutes a rule for itself alone. All threads share the tables. An update may be lost, and keys may
 * collide, which a guess survives.
 */
#ifndef SW_WEIGHTS_H
#define SW_WEIGHTS_H

#include "core/base/hash.h"
#include "core/triage/rules.h"

#include <stdatomic.h>

typedef enum {
    SW_WEIGHT_MUTED,
    SW_WEIGHT_DOUBTFUL,
    SW_WEIGHT_UNTRIED,
    SW_WEIGHT_PROVEN,
} SwWeight;

#define SW_WEIGHT_BITS 17

/* All zero is a start. */
typedef struct {
    _Atomic uint32_t rules[1U << SW_WEIGHT_BITS];
    _Atomic uint32_t senders[1U << SW_WEIGHT_BITS];
    _Atomic SwTime now; /* on the gates' clock */
    _Atomic uint32_t next_cleared;
    _Atomic uint64_t promoted;  /* flows */
    _Atomic uint64_t confirmed; /* those of them that then raised an alert */
} SwWeights;

/* Keys outlast a reload. A rule that only sets a flowbit has that bit's. */
uint32_t sw_key_of_rule(uint32_t gid, uint32_t sid);
uint32_t sw_key_of_flowbit(uint32_t bit);

/* `address` has 16 bytes, as in a tuple. */
uint64_t sw_sender_of(const SwHashKey *secret, const uint8_t *address);

SwWeight sw_weight_of(const SwWeights *weights, const SwRule *rule);
bool sw_sender_is_muted(const SwWeights *weights, const SwRule *rule, uint64_t sender);

void sw_weights_note_flag(SwWeights *weights, const SwRule *rule, uint64_t sender);

/* Either end of the flow may have sent what was flagged. */
void sw_weights_note_alert(SwWeights *weights, uint32_t key, const uint64_t ends[2]);

/* Call some 50 times a second. */
void sw_weights_tick(SwWeights *weights, SwTime now);

/* It reads a whole table. */
uint32_t sw_weights_count_muted(const SwWeights *weights);

#endif
