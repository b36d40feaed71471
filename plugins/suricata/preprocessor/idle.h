/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Gives a driver the time in which its capture loop has nothing to do.
 *
 * While an interface is down, and in AF_XDP and DPDK while the ring is empty, the loop calls no
 * slot and offers no hook. A backlog would wait all that time beside an idle engine. So the library
 * functions that the loop does call are redirected here, and DPDK is given a receive callback.
 */
#ifndef SW_IDLE_H
#define SW_IDLE_H

#include "suricata/preprocessor/driver.h"

/* The calling thread's driver, if the call comes from its capture loop; or else NULL. */
typedef SwDriver *SwFindDriver(void);

/* Call before capture starts. */
void sw_idle_hook(SwFindDriver *find);

/* With a thread's first packet, under SW_SIGNAL_READS. False if its reads cannot be seen. */
bool sw_idle_watch_reads(SwDriver *driver, const Packet *packet);

#endif
