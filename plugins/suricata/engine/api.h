/* SPDX-License-Identifier: GPL-2.0-only */
/* All that Spillway uses of Suricata. Its headers depend on their order, so they are here once. */
#ifndef SW_ENGINE_API_H
#define SW_ENGINE_API_H

/* clang-format off */
#include <suricata-common.h>
#include <suricata.h>
#include <suricata-plugin.h>
#include <conf.h>
#include <conf-yaml-loader.h>
#include <counters.h>
#include <decode.h>
#include <decode-geneve.h>
#include <decode-teredo.h>
#include <decode-vxlan.h>
#include <defrag-timeout.h>
#include <detect.h>
#include <detect-engine.h>
#include <detect-engine-buffer.h>
#include <detect-engine-prefilter.h>
#include <detect-engine-state.h>
#include <detect-engine-threshold.h>
#include <detect-engine-uint.h>
#include <detect-content.h>
#include <detect-flowbits.h>
#include <detect-isdataat.h>
#include <detect-pcre.h>
#include <feature.h>
#include <flow.h>
#include <flow-bit.h>
#include <flow-callbacks.h>
#include <flow-hash.h>
#include <flow-private.h>
#include <flow-spare-pool.h>
#include <flow-storage.h>
#include <flow-util.h>
#include <flow-worker.h>
#include <host-timeout.h>
#include <ippair-timeout.h>
#include <stream-tcp-private.h>
#include <stream-tcp.h>
#include <stream-tcp-reassemble.h>
#include <flow-timeout.h>
#include <app-layer-events.h>
#include <app-layer-parser.h>
#include <app-layer-htp.h>
#include <app-layer-htp-range.h>
#include <output.h>
#include <output-eve.h>
#include <output-flow.h>
#include <output-json.h>
#include <output-packet.h>
#include <runmodes.h>
#include <tm-modules.h>
#include <tm-threads.h>
#include <tmqh-packetpool.h>
#include <unix-manager.h>
#include <util-affinity.h>
#include <util-checksum.h>
#include <util-conf.h>
#include <util-cpu.h>
#include <util-datalink.h>
#include <util-debug.h>
#include <util-device.h>
#include <util-ioctl.h>
#include <util-memcmp.h>
#include <util-misc.h>
#include <util-print.h>
#include <util-proto-name.h>
#include <util-runmodes.h>
#include <util-time.h>
#include <util-var-name.h>
/* clang-format on */

#include "core/base/base.h"

/* Spares a call at each use. It draws on a small reserve of the C library, so keep these few. */
#define SW_THREAD_LOCAL _Thread_local __attribute__((tls_model("initial-exec")))

/* No header declares these. */
extern SCInstance suricata;
extern uint32_t max_pending_packets;
extern char pcap_filename[PATH_MAX];

#include "suricata/engine/versions.h"

#include "suricata/engine/imports.h"

static inline SwTime sw_time_from_sc(SCTime_t time)
{
    return (SwTime)SCTIME_SECS(time) * SW_SECOND + (SwTime)SCTIME_USECS(time);
}

static inline SCTime_t sw_time_to_sc(SwTime time)
{
    struct timeval split = { .tv_sec = time / SW_SECOND, .tv_usec = time % SW_SECOND };

    return SCTIME_FROM_TIMEVAL(&split);
}

/* Of one of the thread's own counters; 0 if it has none of that name. */
static inline uint16_t sw_counter_id(const ThreadVars *tv, const char *name)
{
    const StatsCounter *counter = sw_counter_list(tv);

    while (counter && strcmp(counter->name, name) != 0)
        counter = counter->next;
    return counter ? counter->id : 0;
}

/* Suricata pairs loggers with their thread data by position, so each must have some. */
static inline TmEcode sw_no_thread_data(ThreadVars *tv, const void *arguments, void **data)
{
    (void)tv;
    (void)arguments;
    *data = NULL;
    return TM_ECODE_OK;
}

#endif
