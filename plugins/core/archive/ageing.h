/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Carries out a plan: rewrites one slot, or joins a few, without the packets that are to go.
 *
 * The result gets its name only once it is whole and on the disk, and that name shows which slots
 * it replaces. A crash at any point thus leaves each packet there once. It works a block at a time,
 * so that new blocks need not wait for it.
 */
#ifndef SW_AGEING_H
#define SW_AGEING_H

#include "core/archive/retention.h"
#include "core/archive/slot_file.h"

#define SW_MAX_JOINED 16

typedef struct {
    /* The owner sets these. The buffers have the largest size. */
    SwSlotWriter writer;
    SwBlockHeader *in;
    SwBlockHeader *out;
    uint64_t slot_size;
    SwTime slot_span;
    SwMarked marked;

    bool active;
    SwPlan plan;
    SwSlot inputs[SW_MAX_JOINED];
    unsigned input_count;
    unsigned current;
    SwSlotReader reader;
    SwSlot result;
    uint64_t plain_size; /* of the result, before compression */
    uint64_t packets;
    uint64_t unreadable; /* pages, ever */
} SwAgeing;

/* These two return 0 or an errno. After an error nothing has changed, and it is not active. */
int sw_ageing_start(SwAgeing *ageing, const SwSlot *slots, uint32_t count, const SwPlan *plan);
int sw_ageing_step(SwAgeing *ageing);

void sw_ageing_abandon(SwAgeing *ageing);

#endif
