/* SPDX-License-Identifier: GPL-2.0-only */
#include "suricata/engine/api.h"

#include "suricata/engine/memcaps.h"

/* A cap of 0 is none. */
static double fill(uint64_t used, uint64_t cap)
{
    return cap > 0 ? (double)used / (double)cap : 0;
}

double sw_memcaps_fill(void)
{
    const double flows = fill(FlowGetMemuse(), FlowGetMemcap());
    const double sessions = fill(StreamTcpMemuseCounter(), StreamTcpGetMemcap());
    const double buffers =
        fill(StreamTcpReassembleMemuseGlobalCounter(), StreamTcpReassembleGetMemcap());

    return SW_MAX(flows, SW_MAX(sessions, buffers));
}
