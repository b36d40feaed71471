/* SPDX-License-Identifier: GPL-2.0-only */
#include "core/flow/accounts.h"

bool sw_accounts_init(SwAccounts *accounts, uint32_t count)
{
    TAILQ_INIT(&accounts->by_time);
    return sw_pool_init(&accounts->pool, sizeof(SwAccount), SW_MAX(count, 1), false);
}

void sw_accounts_free(SwAccounts *accounts)
{
    sw_pool_free(&accounts->pool);
}

void sw_account_schedule(SwAccounts *accounts, SwAccount *account, SwTime due)
{
    if (account->due != SW_NEVER)
        TAILQ_REMOVE(&accounts->by_time, account, link);
    account->due = due;
    if (due != SW_NEVER)
        TAILQ_INSERT_TAIL(&accounts->by_time, account, link);
}

uint32_t sw_account_open(SwAccounts *accounts, uint32_t slot, SwTime due)
{
    SwAccount *account = sw_pool_get(&accounts->pool);

    if (!account)
        return 0;
    *account = (SwAccount){ .slot = slot, .due = SW_NEVER };
    sw_account_schedule(accounts, account, due);
    return (uint32_t)(account - sw_account_at(accounts, 1)) + 1;
}

void sw_account_close(SwAccounts *accounts, SwAccount *account)
{
    sw_account_schedule(accounts, account, SW_NEVER);
    sw_pool_put(&accounts->pool, account);
}

SwAccount *sw_accounts_next(const SwAccounts *accounts, SwTime now)
{
    SwAccount *first = TAILQ_FIRST(&accounts->by_time);

    return first && first->due <= now ? first : NULL;
}
