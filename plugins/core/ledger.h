/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The account of what the engine did not see of one flow.
 *
 * The gate writes it and the engine's flow record reads it, maybe from another thread and after
 * the gate has forgotten the flow, so each holds a reference. A flow gets one at its first loss.
 */
#ifndef SW_LEDGER_H
#define SW_LEDGER_H

#include "core/base.h"

#include <stdatomic.h>

typedef enum {
    SW_REASON_CUTOFF,
    SW_REASON_OVERLOAD,
    SW_REASON_SPOOL_FULL,
    SW_REASON_MAX_DELAY,
    SW_REASON_DISK_FAULT,
    SW_REASON_COMMAND,
    SW_REASONS,
} SwReason;

const char *sw_reason_name(SwReason reason);

typedef struct SwLedger SwLedger;

typedef struct {
    SwLedger *entries; /* entry 0 stays unused, so that index 0 can mean none */
    uint32_t size;
    uint32_t touched;
    _Atomic uint32_t vacant; /* a stack: any thread pushes, only the gate pops, so no ABA */
} SwLedgers;

struct SwLedger {
    /* Only the gate writes these; the figures may be read at any time. */
    _Atomic uint64_t packets;
    _Atomic uint64_t bytes;
    _Atomic uint64_t payload;
    uint64_t offset; /* fixed before the ledger is shared, as is the reason */
    SwReason reason;
    uint32_t reminded_ms; /* the gate's own: when the engine last heard that the flow lives */

    _Atomic uint32_t references;
    uint32_t next_vacant;
    SwLedgers *owner;
};

bool sw_ledgers_init(SwLedgers *ledgers, uint32_t size);
void sw_ledgers_free(SwLedgers *ledgers);

/* Returns the index of a ledger with one reference, or 0 if all are in use. */
uint32_t sw_ledger_open(SwLedgers *ledgers, uint64_t offset, SwReason reason);
void sw_ledger_enter(SwLedger *ledger, SwAmount amount, uint64_t payload);
SwLedger *sw_ledger_share(SwLedger *ledger);
void sw_ledger_release(SwLedger *ledger);

#endif
