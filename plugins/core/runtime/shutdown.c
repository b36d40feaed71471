/* SPDX-License-Identifier: GPL-2.0-only */
#include "core/runtime/shutdown.h"

#include "core/base/clock.h"
#include "core/gate/state.h"

#include <inttypes.h>

void sw_save_backlog(SwGate *gate, SwTime now, SwTime deadline, SwLog *log)
{
    const SwCounts before = sw_gate_stats(gate).counts;

    while (!sw_gate_save(gate, now, sw_clock_steady() > deadline))
        sw_clock_sleep(SW_MS);

    const SwCounts after = sw_gate_stats(gate).counts;
    if (before.backlog.packets > 0)
        sw_log(log, true,
               "stopping with %" PRIu64 " packets not inspected: %" PRIu64
               " saved in the spool, %" PRIu64 " lost%s",
               before.backlog.packets, after.backlog.packets,
               after.lost.packets - before.lost.packets,
               gate->setup.disk ? "" : " for want of a spool.directory");
}
