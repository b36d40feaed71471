/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Decides which runs go to disk, and when they come back.
 *
 * Once half of memory is in use, runs are paged out; the other half absorbs a slow disk. The last
 * band goes first, and within it the oldest run that is not due soon. The newest thus stay in
 * memory, where their flows can add to them, and a block holds runs that are served together.
 */
#ifndef SW_WRITEBACK_H
#define SW_WRITEBACK_H

#include "core/queue/backlog.h"

/* Takes in finished I/O and starts what is due. It costs a few loads when there is none. */
void sw_writeback_pump(SwBacklog *backlog, SwTime now);

/* While the disk is stalled, the scheduler may skip the runs that wait for it. */
void sw_writeback_note_stall(SwBacklog *backlog, bool stalled);

/*
 * Pages out no more tails, which would only be evicted again, until the overload eases. Turning a
 * small disk over took a fifth of the CPU.
 */
void sw_writeback_keep_for_heads(SwBacklog *backlog);

typedef enum { SW_RUN_READY, SW_RUN_AWAY, SW_RUN_DAMAGED } SwRunState;

SwRunState sw_run_state(const SwBacklog *backlog, const SwRun *run);

/* The same, and it sends for a run that is away. */
SwRunState sw_run_fetch(SwBacklog *backlog, const SwRun *run);

/* For shutdown: call until it returns true. The disk then has all that it could take, and no more.
 */
bool sw_writeback_save(SwBacklog *backlog, SwTime now);

#endif
