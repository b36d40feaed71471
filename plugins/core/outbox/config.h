/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef SW_OUTBOX_CONFIG_H
#define SW_OUTBOX_CONFIG_H

#include "core/base/base.h"

typedef struct {
    const char *directory; /* NULL for no outbox */
    uint64_t max_size;
    SwTime delay; /* a flow that has waited so long is shipped */
} SwOutboxConfig;

#endif
