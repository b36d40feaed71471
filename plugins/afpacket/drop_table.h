/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The table of flows that the kernel filter drops. The kernel and the capture thread map the same
 * memory, so neither adding a flow nor reading its counts takes a system call.
 *
 * This header is also compiled for eBPF, and so uses only the kernel's types.
 */
#ifndef SW_DROP_TABLE_H
#define SW_DROP_TABLE_H

#include <linux/types.h>

/* A flow has two places, which differ in the lowest bit. With both taken, user space drops it. */
#define SW_DROP_ENTRIES 65536
#define SW_DROP_WORDS   11

/* SwTuple's layout. */
typedef union {
    __u32 word[SW_DROP_WORDS];
    struct {
        __u32 address[2][4];
        __u16 port[2];
        __u16 vlan[3];
        __u8 protocol;
        __u8 ip_version; /* and in its high bits, the tunnels around it */
    };
} SwDropKey;

/* Times are in nanoseconds on the steady clock. */
typedef struct {
    /* The capture thread writes these, the expiry last. The kernel ends the entry at a SYN. */
    __u64 expires;
    SwDropKey key;
    __u16 sides; /* whose empty packets are dropped */
    __u16 cut;   /* whose data is too */
    /* The kernel advances these, and the capture thread takes the counts by exchange. */
    __u32 next_seq[2];
    __u32 packets[2];
    __u64 bytes[2];
    __u64 payload[2];
    __u64 latest;
    /* The latest SYN of any flow whose first place this is. */
    __u64 syn_time;
    __u32 syn_hash;
    __u32 lease; /* the capture thread's own: 1 + the index of its record, or 0 */
} SwDropEntry;

_Static_assert(sizeof(SwDropEntry) == 128, "an entry takes two cache lines");

typedef struct {
    __u64 seed;
    __u16 vxlan_ports[4]; /* 0 for none */
    __u32 vlan_mask;
    __u32 level_mask;
} SwDropSettings;

/* Flooding it gains little: a flow that finds no place is merely dropped in user space. */
static inline __attribute__((always_inline)) __u32 sw_drop_hash(const SwDropKey *key, __u64 seed)
{
    __u64 hash = seed;

    for (int i = 0; i < SW_DROP_WORDS; i++) {
        hash = (hash ^ key->word[i]) * 0x9e3779b97f4a7c15ULL;
        hash ^= hash >> 29;
    }
    return (__u32)(hash >> 32);
}

#endif
