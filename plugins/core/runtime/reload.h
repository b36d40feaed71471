/* SPDX-License-Identifier: GPL-2.0-only */
/* Gives a running sensor other settings: all that can change while it runs, or none. */
#ifndef SW_RELOAD_H
#define SW_RELOAD_H

#include "core/runtime/runtime.h"

#define SW_MAX_CHANGES 64

typedef struct {
    struct {
        const char *key;
        bool applied; /* otherwise it needs a restart */
    } list[SW_MAX_CHANGES];
    unsigned count;
} SwChanges;

/*
 * `wanted` must be settled. Its classes are taken over, and none of its texts is kept. One thread
 * at a time may call this.
 */
bool sw_runtime_reload(SwRuntime *runtime, SwConfig *wanted, SwChanges *changes, SwError *error);

#endif
