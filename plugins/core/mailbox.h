/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Hands jobs from one thread to another without a lock or a capacity. The receiver takes all
 * letters at once, which leaves no ABA problem.
 */
#ifndef SW_MAILBOX_H
#define SW_MAILBOX_H

#include <stdatomic.h>
#include <stddef.h>

typedef struct SwLetter {
    struct SwLetter *next;
} SwLetter;

typedef struct {
    _Atomic(SwLetter *) newest;
} SwMailbox;

/* Releases the letter, and all that the sender wrote before, to sw_mailbox_collect(). */
static inline void sw_mailbox_post(SwMailbox *mailbox, SwLetter *letter)
{
    SwLetter *newest = atomic_load_explicit(&mailbox->newest, memory_order_relaxed);

    do
        letter->next = newest;
    while (!atomic_compare_exchange_weak_explicit(&mailbox->newest, &newest, letter,
                                                  memory_order_release, memory_order_relaxed));
}

/* Returns the letters, oldest first. */
static inline SwLetter *sw_mailbox_collect(SwMailbox *mailbox)
{
    SwLetter *oldest = NULL;

    if (!atomic_load_explicit(&mailbox->newest, memory_order_relaxed))
        return NULL;
    SwLetter *letter = atomic_exchange_explicit(&mailbox->newest, NULL, memory_order_acquire);
    while (letter) {
        SwLetter *older = letter->next;

        letter->next = oldest;
        oldest = letter;
        letter = older;
    }
    return oldest;
}

#endif
