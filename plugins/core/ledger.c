/* SPDX-License-Identifier: GPL-2.0-only */
#include "core/ledger.h"

#include <stdlib.h>

const char *sw_reason_name(SwReason reason)
{
    static const char *const names[SW_REASONS] = {
        [SW_REASON_CUTOFF] = "cutoff",         [SW_REASON_OVERLOAD] = "overload",
        [SW_REASON_SPOOL_FULL] = "spool_full", [SW_REASON_MAX_DELAY] = "max_delay",
        [SW_REASON_DISK_FAULT] = "disk_fault", [SW_REASON_COMMAND] = "command",
    };

    return names[reason];
}

bool sw_ledgers_init(SwLedgers *ledgers, uint32_t size)
{
    *ledgers = (SwLedgers){ .entries = calloc(size + 1, sizeof(SwLedger)), .size = size };
    return ledgers->entries != NULL;
}

void sw_ledgers_free(SwLedgers *ledgers)
{
    free(ledgers->entries);
}

static uint32_t take_vacant(SwLedgers *ledgers)
{
    /* Acquires what sw_ledger_release() published. */
    uint32_t top = atomic_load(&ledgers->vacant);

    while (top != 0 &&
           !atomic_compare_exchange_weak(&ledgers->vacant, &top, ledgers->entries[top].next_vacant))
        continue;
    if (top == 0 && ledgers->touched < ledgers->size)
        return ++ledgers->touched;
    return top;
}

uint32_t sw_ledger_open(SwLedgers *ledgers, uint64_t offset, SwReason reason)
{
    uint32_t index = take_vacant(ledgers);

    if (index != 0)
        ledgers->entries[index] =
            (SwLedger){ .offset = offset, .reason = reason, .references = 1, .owner = ledgers };
    return index;
}

/* There is one writer, so no locked instruction is needed. */
static void add(_Atomic uint64_t *total, uint64_t amount)
{
    atomic_store_explicit(total, atomic_load_explicit(total, memory_order_relaxed) + amount,
                          memory_order_relaxed);
}

void sw_ledger_enter(SwLedger *ledger, SwAmount amount, uint64_t payload)
{
    add(&ledger->packets, amount.packets);
    add(&ledger->bytes, amount.bytes);
    add(&ledger->payload, payload);
}

SwLedger *sw_ledger_share(SwLedger *ledger)
{
    atomic_fetch_add_explicit(&ledger->references, 1, memory_order_relaxed);
    return ledger;
}

void sw_ledger_release(SwLedger *ledger)
{
    if (atomic_fetch_sub(&ledger->references, 1) != 1)
        return;

    SwLedgers *ledgers = ledger->owner;
    uint32_t top = atomic_load(&ledgers->vacant);
    do
        ledger->next_vacant = top;
    while (!atomic_compare_exchange_weak(&ledgers->vacant, &top,
                                         (uint32_t)(ledger - ledgers->entries)));
}
