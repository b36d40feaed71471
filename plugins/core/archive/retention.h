/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What the archive keeps as it ages, after RRDtrace (Papadogiannakis, 2014). It does no I/O.
 *
 * Each level keeps a shorter head of every flow, and has a share of the archive. So has each reason
 * to keep more. Whichever exceeds its share gives up its oldest slot's part, which stays only if
 * another reason holds for it.
 */
#ifndef SW_RETENTION_H
#define SW_RETENTION_H

#include "core/archive/catalog.h"
#include "core/archive/key_set.h"
#include "core/store/format.h"

/* The next piece of work. */
typedef struct {
    uint32_t slot;   /* in the catalog */
    unsigned level;  /* that it is to have */
    SwKept released; /* the reason that no longer holds for it; SW_KEPT_KINDS for none */
} SwPlan;

/* For the first `count` slots, which should shrink. False if there are none. */
bool sw_retention_plan(const SwSlot *slots, uint32_t count, uint64_t capacity, SwPlan *plan);

bool sw_level_is_compressed(unsigned level);

typedef struct {
    const SwPin *pins;
    uint32_t pin_count;
    const SwKeySet *alerted;
    const SwKeySet *suspects;
} SwMarked;

/* Whether a packet stays. If it lies beyond the head, `kind` says why. It notes marks in the
 * record. */
bool sw_retention_keeps(const SwPlan *plan, const SwMarked *marked, SwRecord *record, SwKept *kind);

#endif
