/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Collects each flow's losses for a moment, so that the engine gets one notice for many packets.
 *
 * An account lasts only until it is reported. Without a free one, a loss is reported by itself.
 */
#ifndef SW_ACCOUNTS_H
#define SW_ACCOUNTS_H

#include "core/base/loss.h"
#include "core/base/pool.h"

#include <sys/queue.h>

typedef struct SwAccount {
    TAILQ_ENTRY(SwAccount) link;
    SwLoss loss;
    SwTime timestamp; /* of the latest packet */
    SwTime due;       /* SW_NEVER while it waits for its flow's backlog */
    uint32_t slot;
} SwAccount;

typedef struct {
    SwPool pool;
    TAILQ_HEAD(, SwAccount) by_time;
} SwAccounts;

/* It points into itself, so it must not move afterwards. */
bool sw_accounts_init(SwAccounts *accounts, uint32_t count);
void sw_accounts_free(SwAccounts *accounts);

/* Returns an index from 1, or 0 if all are in use. */
uint32_t sw_account_open(SwAccounts *accounts, uint32_t slot, SwTime due);
void sw_account_close(SwAccounts *accounts, SwAccount *account);

/* `due` is SW_NEVER, or no earlier than any other account's. */
void sw_account_schedule(SwAccounts *accounts, SwAccount *account, SwTime due);

/* NULL if none is due. */
SwAccount *sw_accounts_next(const SwAccounts *accounts, SwTime now);

static inline SwAccount *sw_account_at(const SwAccounts *accounts, uint32_t index)
{
    return (SwAccount *)accounts->pool.memory + (index - 1);
}

#endif
