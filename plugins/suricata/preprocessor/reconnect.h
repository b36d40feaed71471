/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * While its interface is down, a capture method sleeps and tries again, in a loop that calls no
 * slot and offers no hook. A backlog would wait all that time beside an idle engine. So Suricata's
 * calls of usleep() are pointed here, as the dynamic linker could have done.
 */
#ifndef SW_RECONNECT_H
#define SW_RECONNECT_H

#include "core/base/base.h"

/* Spends that much of the calling thread's time and returns true, or else declines. */
typedef bool SwSpareTime(SwTime span);

/* Call before capture starts. False if Suricata was linked in a way that does not allow it. */
bool sw_reconnect_hook(SwSpareTime *use);

#endif
