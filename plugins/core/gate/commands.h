/* SPDX-License-Identifier: GPL-2.0-only */
/* What an operator has told a running sensor. Any thread may write it; gates read it each tick. */
#ifndef SW_COMMANDS_H
#define SW_COMMANDS_H

#include "core/base/base.h"

#include <stdatomic.h>

typedef struct {
    atomic_bool pass;          /* shed nothing, and defer only to keep a flow in order */
    _Atomic SwTime drop_until; /* discard what was queued by then, on the gates' clock; or 0 */
} SwCommands;

#endif
