/* SPDX-License-Identifier: GPL-2.0-only */
/* An interface to capture from: its settings and its totals, shared by the sockets on it. */
#ifndef SW_PORT_H
#define SW_PORT_H

#include "core/packet/frame.h"

#include <linux/filter.h>
#include <net/if.h>
#include <stdatomic.h>

#define SW_DEFAULT_BLOCK_SIZE    (128 * SW_KB)
#define SW_DEFAULT_BLOCK_TIMEOUT (10 * SW_MS)

typedef enum {
    SW_CHECKSUMS_KERNEL, /* unless the kernel says that they are not filled in yet */
    SW_CHECKSUMS_ALL,
    SW_CHECKSUMS_NONE,
} SwChecksums;

typedef struct SwPort {
    char name[IF_NAMESIZE];
    const char *filter; /* a BPF expression, or NULL */
    uint64_t ring_size; /* bytes, for each socket */
    uint32_t block_size;
    SwTime block_timeout;
    uint32_t fanout; /* PACKET_FANOUT's argument, if `fans_out` */
    bool fans_out;
    bool promiscuous;
    bool lock_memory;
    SwChecksums checksums;
    /* Optional. A capture thread calls it with what it is adding to the totals. */
    void (*on_count)(struct SwPort *port, uint64_t packets, uint64_t drops);

    /* Found by sw_port_prepare(). */
    uint16_t link_type;
    struct sock_fprog program;
    bool misses_tags; /* the filter names VLANs, but looks for their tags only in the frame */

    _Atomic uint64_t packets; /* with the drops, and what the kernel filter discarded */
    _Atomic uint64_t drops;
    _Atomic uint64_t errors;
} SwPort;

/* Compiles the filter. An interface that does not exist yet is taken to be Ethernet. */
bool sw_port_prepare(SwPort *port, SwError *error);
void sw_port_free(SwPort *port);

/* An ioctl() such as SIOCGIFFLAGS. */
bool sw_port_ask(const SwPort *port, unsigned long question, struct ifreq *answer);

void sw_port_count(SwPort *port, uint64_t packets, uint64_t drops);

#endif
