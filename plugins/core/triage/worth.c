/* SPDX-License-Identifier: GPL-2.0-only */
#include "core/triage/worth.h"

#include "core/base/hash.h"

#define LEAST_ALERTS 8
#define HIGH_ODDS    0.25F
/* The counts are halved after so many flows, so that they follow the traffic. */
#define MEMORY 100000

/* Two to each doubling, for each direction. */
static uint8_t bin_of_size(uint32_t size, bool to_server)
{
    const unsigned doublings = 31U - (unsigned)__builtin_clz(2 * size | 2);

    return (uint8_t)(2 * (2 * doublings + (2 * size >> (doublings - 1) & 1)) + to_server);
}

bool sw_features_add(SwFeatures *features, SwWorthMethod method, const SwHeaders *headers,
                     unsigned client)
{
    const SwTuple *tuple = &headers->tuple;

    if (features->count == (method == SW_WORTH_BY_SIZES ? SW_COUNT(features->bins) : 1))
        return false;
    if (features->count == 0)
        features->bins[features->count++] =
            (uint8_t)sw_rehash(tuple->protocol, tuple->port[!client]);
    if (method == SW_WORTH_BY_SIZES)
        features->bins[features->count++] =
            bin_of_size(headers->payload, headers->sender == client);
    return true;
}

bool sw_worth_is_high(const SwWorth *worth, const SwFeatures *features)
{
    if (worth->flows[true] < LEAST_ALERTS)
        return false;

    const float prior = worth->flows[true] / (worth->flows[false] + 1);
    float odds = prior;

    /* Each bin starts with one harmless flow and the usual part of an alert, so it says nothing. */
    for (size_t i = 0; i < features->count; i++)
        odds *= (worth->counts[true][i][features->bins[i]] + prior) /
                (worth->counts[false][i][features->bins[i]] + 1) / prior;
    return odds > SW_MAX(HIGH_ODDS, 2 * prior);
}

void sw_worth_learn(SwWorth *worth, const SwFeatures *features, bool alerted)
{
    worth->flows[alerted]++;
    for (size_t i = 0; i < features->count; i++)
        worth->counts[alerted][i][features->bins[i]]++;
    if (worth->flows[false] + worth->flows[true] < MEMORY)
        return;
    for (size_t label = 0; label < 2; label++) {
        worth->flows[label] /= 2;
        for (size_t i = 0; i < SW_COUNT(worth->counts[0]); i++) {
            for (size_t bin = 0; bin < SW_COUNT(worth->counts[0][0]); bin++)
                worth->counts[label][i][bin] /= 2;
        }
    }
}
