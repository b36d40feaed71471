/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Lets a deferred packet hand its flow to the XDP or eBPF filter. A captured packet carries the
 * means to do so, and under af-packet they are the same for all packets of a thread.
 */
#ifndef SW_ENGINE_BYPASS_H
#define SW_ENGINE_BYPASS_H

#include "suricata/engine/api.h"

typedef struct {
    int (*callback)(Packet *packet); /* or NULL */
    int v4_map;
    int v6_map;
    unsigned cpus;
} SwBypass;

/* False if the capture method has a bypass that needs the captured packet itself. */
static inline bool sw_bypass_learn(SwBypass *bypass, const Packet *captured)
{
    *bypass = (SwBypass){ 0 };
#if defined(AF_PACKET) && defined(HAVE_PACKET_EBPF)
    if (SCRunmodeGet() == RUNMODE_AFP_DEV)
        *bypass = (SwBypass){ captured->BypassPacketsFlow, captured->afp_v.v4_map_fd,
                              captured->afp_v.v6_map_fd, captured->afp_v.nr_cpus };
#endif
    return bypass->callback == captured->BypassPacketsFlow;
}

static inline void sw_bypass_restore(const SwBypass *bypass, Packet *deferred)
{
    if (!bypass->callback)
        return;
    deferred->BypassPacketsFlow = bypass->callback;
#if defined(AF_PACKET) && defined(HAVE_PACKET_EBPF)
    deferred->afp_v.v4_map_fd = bypass->v4_map;
    deferred->afp_v.v6_map_fd = bypass->v6_map;
    deferred->afp_v.nr_cpus = bypass->cpus;
#endif
}

#endif
