/* SPDX-License-Identifier: GPL-2.0-only */
/* The base module's side of an instance. No other thread calls it while the reader runs. */
#ifndef SW_DAQ_READER_H
#define SW_DAQ_READER_H

#include "daq/instance.h"

bool sw_reader_start(SwDaqInstance *instance, SwError *error);

/* It may take the base module a second to notice. */
void sw_reader_stop(SwDaqInstance *instance);

/* For a file, in place of the thread: reads up to so many, and returns how many. It takes the lock.
 */
unsigned sw_reader_take_batch(SwDaqInstance *instance, unsigned most);

#endif
