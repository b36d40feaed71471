/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Moves a spool's blocks between memory and disk, by way of the disk thread.
 *
 * Once half of memory is in use, the blocks that will be needed last are written out; the other
 * half absorbs a slow disk. The first blocks of each lane are read ahead. A block keeps its place
 * on disk until the engine has had all of it, so a crash loses nothing that was stored.
 */
#ifndef SW_WRITEBACK_H
#define SW_WRITEBACK_H

#include "core/queue/spool.h"

/* Takes in finished I/O and starts what is due. It costs a few loads when there is none. */
void sw_pager_pump(SwSpool *spool, SwTime now);

/* For shutdown: writes out all that is left. Pump until `jobs_out` is 0, then call the next. */
void sw_pager_save(SwSpool *spool);

/* Counts as lost whatever did not reach the disk. */
void sw_pager_abandon_unsaved(SwSpool *spool);

/* For spool.c: a block is full, or has left its queue. */
void sw_pager_offer(SwSpool *spool, SwBlock *block);
void sw_pager_retire(SwSpool *spool, SwBlock *block);

#endif
