/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef SW_OUTBOX_CONFIG_H
#define SW_OUTBOX_CONFIG_H

#include "core/base/base.h"

/* Deeper in a flow, a byte costs the sensor about as much to send as to inspect. */
#define SW_SHORT_FLOW (128 * SW_KB)

typedef struct {
    const char *directory; /* NULL for no outbox */
    uint64_t max_size;
    SwTime delay; /* a flow that has waited so long is shipped */
} SwOutboxConfig;

#endif
