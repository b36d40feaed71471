/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Guesses whether a flow will raise an alert from its port and the sizes of its first four payloads
 * (after HPTRAC). It is naive Bayes, and the engine is its teacher.
 */
#ifndef SW_WORTH_H
#define SW_WORTH_H

#include "core/packet/parse.h"

#define SW_WORTH_SIZES 4

typedef enum { SW_WORTH_NONE, SW_WORTH_BY_PORT, SW_WORTH_BY_SIZES } SwWorthMethod;

/* The port's bin, and then one for each payload so far. All zero is a start. */
typedef struct {
    uint8_t count;
    uint8_t bins[1 + SW_WORTH_SIZES];
} SwFeatures;

/* By whether the flows alerted. All zero is a start. */
typedef struct {
    float flows[2];
    float counts[2][1 + SW_WORTH_SIZES][UINT8_MAX + 1];
} SwWorth;

/* For a packet with payload. Returns false if it adds nothing to what the method uses. */
bool sw_features_add(SwFeatures *features, SwWorthMethod method, const SwHeaders *headers,
                     unsigned client);

bool sw_worth_is_high(const SwWorth *worth, const SwFeatures *features);
void sw_worth_learn(SwWorth *worth, const SwFeatures *features, bool alerted);

#endif
