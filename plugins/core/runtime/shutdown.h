/* SPDX-License-Identifier: GPL-2.0-only */
/* Saves a gate's backlog when capture has ended. Unlike the gate's own calls, this one waits. */
#ifndef SW_SHUTDOWN_H
#define SW_SHUTDOWN_H

#include "core/gate/gate.h"

/* For all of a thread's gates together. */
#define SW_SAVE_TIMEOUT (10 * SW_SECOND)

/* `now` is the gate's time, and `deadline` the steady clock's. Logs what became of the backlog. */
void sw_save_backlog(SwGate *gate, SwTime now, SwTime deadline, SwLog *log);

#endif
