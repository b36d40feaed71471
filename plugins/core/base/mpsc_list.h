/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Hands jobs from one thread to another without a lock or a capacity. The receiver takes all
 * nodes at once, which leaves no ABA problem.
 */
#ifndef SW_MPSC_LIST_H
#define SW_MPSC_LIST_H

#include <stdatomic.h>
#include <stddef.h>

typedef struct SwListNode {
    struct SwListNode *next;
} SwListNode;

typedef struct {
    _Atomic(SwListNode *) newest;
} SwMpscList;

/* Releases the node, and all that the sender wrote before, to sw_mpsc_take_all(). */
static inline void sw_mpsc_push(SwMpscList *list, SwListNode *node)
{
    SwListNode *newest = atomic_load_explicit(&list->newest, memory_order_relaxed);

    do
        node->next = newest;
    while (!atomic_compare_exchange_weak_explicit(&list->newest, &newest, node,
                                                  memory_order_release, memory_order_relaxed));
}

/* Returns the nodes, oldest first. */
static inline SwListNode *sw_mpsc_take_all(SwMpscList *list)
{
    SwListNode *oldest = NULL;

    if (!atomic_load_explicit(&list->newest, memory_order_relaxed))
        return NULL;
    SwListNode *node = atomic_exchange_explicit(&list->newest, NULL, memory_order_acquire);
    while (node) {
        SwListNode *older = node->next;

        node->next = oldest;
        oldest = node;
        node = older;
    }
    return oldest;
}

#endif
