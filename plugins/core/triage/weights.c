/* SPDX-License-Identifier: GPL-2.0-only */
#include "core/triage/weights.h"

#define DOUBTFUL_DEBT 100
#define MUTED_DEBT    240
/* So a muted rule is tried again every 5 to 20 s. */
#define FORGIVEN_A_SECOND 4
/* An alert thus pays for 6 to 24 flags. The credit covers those that still await the engine. */
#define ALERT      480
#define MAX_CREDIT (16 * ALERT)
/* A sender is muted after 16 flags, and forgiven one a minute. Its first two count against the
 * rule. */
#define SENDER_FLAG     60
#define SENDER_MUTED    (16 * SENDER_FLAG)
#define SENDER_COUNTED  (3 * SENDER_FLAG / 2)
#define SENDER_FORGIVEN 1

typedef union {
    uint32_t word;
    struct {
        int16_t debt;
        uint16_t second;
    };
} Account;

static int cost_of_flag(const SwRule *rule)
{
    return (rule->priority <= 1 ? 20 : rule->priority == 2 ? 30 : 40) * (rule->weak ? 2 : 1);
}

static uint16_t second_of(const SwWeights *weights)
{
    return (uint16_t)(atomic_load_explicit(&weights->now, memory_order_relaxed) / SW_SECOND);
}

static int debt_in(const SwWeights *weights, const _Atomic uint32_t *entry, int forgiven)
{
    const Account account = { atomic_load_explicit(entry, memory_order_relaxed) };

    if (account.debt <= 0)
        return account.debt;
    return SW_MAX(account.debt - forgiven * (uint16_t)(second_of(weights) - account.second), 0);
}

static void set_debt(const SwWeights *weights, _Atomic uint32_t *entry, int debt)
{
    const Account account = { .debt = (int16_t)SW_CLAMP(debt, -MAX_CREDIT, INT16_MAX),
                              .second = second_of(weights) };

    atomic_store_explicit(entry, account.word, memory_order_relaxed);
}

static uint32_t index_of_sender(uint32_t key, uint64_t sender)
{
    return (uint32_t)(sw_rehash(sender, key) >> (64 - SW_WEIGHT_BITS));
}

uint32_t sw_key_of_rule(uint32_t gid, uint32_t sid)
{
    return (uint32_t)(sw_rehash(gid, sid) >> (64 - SW_WEIGHT_BITS));
}

uint32_t sw_key_of_flowbit(uint32_t bit)
{
    return sw_key_of_rule(UINT32_MAX, bit);
}

uint64_t sw_sender_of(const SwHashKey *secret, const uint8_t *address)
{
    return sw_hash(secret, address, 16);
}

SwWeight sw_weight_of(const SwWeights *weights, const SwRule *rule)
{
    const int debt = debt_in(weights, &weights->rules[rule->key], FORGIVEN_A_SECOND);

    if (debt < 0)
        return SW_WEIGHT_PROVEN;
    if (debt >= MUTED_DEBT)
        return SW_WEIGHT_MUTED;
    if (debt >= DOUBTFUL_DEBT || rule->weak)
        return SW_WEIGHT_DOUBTFUL;
    return rule->priority <= 1 ? SW_WEIGHT_PROVEN : SW_WEIGHT_UNTRIED;
}

bool sw_sender_is_muted(const SwWeights *weights, const SwRule *rule, uint64_t sender)
{
    return debt_in(weights, &weights->senders[index_of_sender(rule->key, sender)],
                   SENDER_FORGIVEN) >= SENDER_MUTED;
}

void sw_weights_note_flag(SwWeights *weights, const SwRule *rule, uint64_t sender)
{
    _Atomic uint32_t *own = &weights->senders[index_of_sender(rule->key, sender)];
    _Atomic uint32_t *common = &weights->rules[rule->key];
    const int owed = debt_in(weights, own, SENDER_FORGIVEN);

    set_debt(weights, own, owed + SENDER_FLAG);
    if (owed < SENDER_COUNTED)
        set_debt(weights, common, debt_in(weights, common, FORGIVEN_A_SECOND) + cost_of_flag(rule));
}

static void repay(SwWeights *weights, _Atomic uint32_t *entry)
{
    set_debt(weights, entry, SW_MIN(debt_in(weights, entry, 0), 0) - ALERT);
}

void sw_weights_note_alert(SwWeights *weights, uint32_t key, const uint64_t ends[2])
{
    repay(weights, &weights->rules[key]);
    repay(weights, &weights->senders[index_of_sender(key, ends[0])]);
    repay(weights, &weights->senders[index_of_sender(key, ends[1])]);
}

void sw_weights_tick(SwWeights *weights, SwTime now)
{
    const uint32_t key = weights->next_cleared++ % SW_COUNT(weights->rules);

    atomic_store_explicit(&weights->now, now, memory_order_relaxed);
    /* An account's clock wraps after 18 hours, and a debt that was forgiven would then return. */
    if (debt_in(weights, &weights->rules[key], FORGIVEN_A_SECOND) == 0)
        set_debt(weights, &weights->rules[key], 0);
    if (debt_in(weights, &weights->senders[key], SENDER_FORGIVEN) == 0)
        set_debt(weights, &weights->senders[key], 0);
}

uint32_t sw_weights_count_muted(const SwWeights *weights)
{
    uint32_t muted = 0;

    if (weights->promoted == 0)
        return 0;
    for (size_t key = 0; key < SW_COUNT(weights->rules); key++)
        muted += debt_in(weights, &weights->rules[key], FORGIVEN_A_SECOND) >= MUTED_DEBT;
    return muted;
}
