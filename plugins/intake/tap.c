/* SPDX-License-Identifier: GPL-2.0-only */
#include "intake/tap.h"

#include <arpa/inet.h>
#include <errno.h>
#include <linux/if_packet.h>
#include <net/ethernet.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

/* Version 3 packs frames of any size, but the kernel still wants a nominal one. */
#define NOMINAL_FRAME 2048
#define MIN_BLOCKS    4

static bool fail(const SwTap *tap, SwError *error, const char *action)
{
    return sw_fail(error, "%s: cannot %s: %s", tap->port->name, action, strerror(errno));
}

static bool set_option(const SwTap *tap, int option, const void *value, socklen_t size)
{
    return setsockopt(tap->fd, SOL_PACKET, option, value, size) == 0;
}

static size_t ring_bytes(const SwTap *tap)
{
    return (size_t)tap->blocks * tap->port->block_size;
}

static bool map_ring(SwTap *tap, SwError *error)
{
    const SwPort *port = tap->port;
    const int version = TPACKET_V3;

    tap->blocks = (uint32_t)SW_MAX(port->ring_size / port->block_size, MIN_BLOCKS);
    const struct tpacket_req3 request = {
        .tp_block_size = port->block_size,
        .tp_block_nr = tap->blocks,
        .tp_frame_size = NOMINAL_FRAME,
        .tp_frame_nr = port->block_size / NOMINAL_FRAME * tap->blocks,
        .tp_retire_blk_tov = (unsigned)(port->block_timeout / SW_MS),
    };
    if (!set_option(tap, PACKET_VERSION, &version, sizeof(version)) ||
        !set_option(tap, PACKET_RX_RING, &request, sizeof(request)))
        return fail(tap, error, "make a ring of that ring-size and block-size");

    void *ring = mmap(NULL, ring_bytes(tap), PROT_READ | PROT_WRITE,
                      MAP_SHARED | (port->lock_memory ? MAP_LOCKED : 0), tap->fd, 0);
    if (ring == MAP_FAILED)
        return fail(tap, error, "map the ring");
    tap->ring = ring;
    return true;
}

static bool attach_filter(const SwTap *tap)
{
    const struct sock_fprog *classic = &tap->port->program;

    if (tap->program >= 0)
        return setsockopt(tap->fd, SOL_SOCKET, SO_ATTACH_BPF, &tap->program, sizeof(int)) == 0;
    return classic->len == 0 ||
           setsockopt(tap->fd, SOL_SOCKET, SO_ATTACH_FILTER, classic, sizeof(*classic)) == 0;
}

/* The socket has no protocol until it is bound, so no frame comes unfiltered or from elsewhere. */
static bool set_up(SwTap *tap, SwError *error)
{
    const SwPort *port = tap->port;
    const struct sockaddr_ll address = { .sll_family = AF_PACKET,
                                         .sll_protocol = htons(ETH_P_ALL),
                                         .sll_ifindex = tap->index };
    const struct packet_mreq promiscuous = { .mr_ifindex = tap->index,
                                             .mr_type = PACKET_MR_PROMISC };

    tap->fd = socket(AF_PACKET, SOCK_RAW | SOCK_CLOEXEC, 0);
    if (tap->fd < 0)
        return fail(tap, error, "open a packet socket, which needs CAP_NET_RAW");
    if (!map_ring(tap, error))
        return false;
    if (!attach_filter(tap))
        return fail(tap, error, "attach the filter");
    if (port->promiscuous &&
        !set_option(tap, PACKET_ADD_MEMBERSHIP, &promiscuous, sizeof(promiscuous)))
        return fail(tap, error, "enter promiscuous mode");
    if (bind(tap->fd, (const struct sockaddr *)&address, sizeof(address)) != 0)
        return fail(tap, error, "bind to it");
    return !port->fans_out || set_option(tap, PACKET_FANOUT, &port->fanout, sizeof(port->fanout)) ||
           fail(tap, error, "join its cluster, whose cluster-id must be its own");
}

static void note_state(SwTap *tap, bool down, const char *why)
{
    if (down && !tap->down)
        sw_log(tap->log, true, "%s %s; waiting for it", tap->port->name, why);
    else if (!down && tap->down)
        sw_log(tap->log, false, "%s is up; capturing", tap->port->name);
    tap->down = down;
}

/* The interface's index, or 0 if there is nothing to read from it. */
static int find_interface(SwTap *tap)
{
    struct ifreq flags;
    struct ifreq index;

    if (!sw_port_ask(tap->port, SIOCGIFFLAGS, &flags) ||
        !sw_port_ask(tap->port, SIOCGIFINDEX, &index)) {
        note_state(tap, true, "does not exist");
        return 0;
    }
    if (!(flags.ifr_flags & IFF_UP)) {
        note_state(tap, true, "is down");
        return 0;
    }
    tap->loopback = flags.ifr_flags & IFF_LOOPBACK;
    return index.ifr_ifindex;
}

bool sw_tap_open(SwTap *tap, SwError *error)
{
    tap->fd = -1;
    tap->index = find_interface(tap);
    if (tap->index == 0 || set_up(tap, error))
        return true;
    sw_tap_close(tap);
    return false;
}

void sw_tap_close(SwTap *tap)
{
    if (tap->ring)
        munmap(tap->ring, ring_bytes(tap));
    if (tap->fd >= 0)
        close(tap->fd);
    tap->ring = NULL;
    tap->fd = -1;
    tap->index = 0;
    tap->block = tap->left = 0;
}

static struct tpacket_hdr_v1 *block_header(const SwTap *tap, uint32_t block)
{
    return &((struct tpacket_block_desc *)(tap->ring + (size_t)block * tap->port->block_size))
                ->hdr.bh1;
}

/* Pairs with the kernel's release of the block. */
static bool is_ours(const struct tpacket_hdr_v1 *block)
{
    return __atomic_load_n(&block->block_status, __ATOMIC_ACQUIRE) & TP_STATUS_USER;
}

static void release_block(SwTap *tap)
{
    __atomic_store_n(&block_header(tap, tap->block)->block_status, TP_STATUS_KERNEL,
                     __ATOMIC_RELEASE);
    tap->block = (tap->block + 1) % tap->blocks;
}

static bool has_frame(SwTap *tap)
{
    while (tap->left == 0) {
        const struct tpacket_hdr_v1 *block = tap->ring ? block_header(tap, tap->block) : NULL;

        if (!block || !is_ours(block))
            return false;
        tap->left = block->num_pkts;
        tap->next = (const void *)(tap->ring + (size_t)tap->block * tap->port->block_size +
                                   block->offset_to_first_pkt);
        if (tap->left == 0)
            release_block(tap);
    }
    return true;
}

static uint16_t host_flags(const SwTap *tap, const struct tpacket3_hdr *header)
{
    const SwChecksums checksums = tap->port->checksums;
    const bool unchecked =
        checksums == SW_CHECKSUMS_NONE ||
        (checksums == SW_CHECKSUMS_KERNEL && (header->tp_status & TP_STATUS_CSUMNOTREADY));
    const bool null_tag = (header->tp_status & TP_STATUS_VLAN_VALID) && !header->hv1.tp_vlan_tci;

    return (uint16_t)((unchecked ? SW_FRAME_IGNORE_CHECKSUM : 0) |
                      (header->tp_len > header->tp_snaplen ? SW_FRAME_TRUNCATED : 0) |
                      (null_tag ? SW_FRAME_NULL_VLAN : 0) | tap->number << SW_FRAME_PORT_SHIFT);
}

static const struct tpacket3_hdr *after(const struct tpacket3_hdr *header)
{
    return (const struct tpacket3_hdr *)((const uint8_t *)header + header->tp_next_offset);
}

/* On a loopback interface every frame passes twice. */
static bool is_echo(const SwTap *tap, const struct tpacket3_hdr *header)
{
    const uint8_t *link = (const uint8_t *)header + TPACKET_ALIGN(sizeof(*header));

    return tap->loopback && ((const struct sockaddr_ll *)link)->sll_pkttype == PACKET_OUTGOING;
}

unsigned sw_tap_peek(SwTap *tap, SwFrame *frames, unsigned most)
{
    unsigned count = 0;

    while (has_frame(tap) && is_echo(tap, tap->next))
        sw_tap_pop(tap, 1);
    most = SW_MIN(most, tap->left);
    for (const struct tpacket3_hdr *header = tap->next; count < most && !is_echo(tap, header);
         header = after(header)) {
        const uint8_t *data = (const uint8_t *)header + header->tp_mac;
        /* Another core wrote the ring, so the frame's own headers are far away. */
        __builtin_prefetch(data);
        __builtin_prefetch(data + 53);
        frames[count++] = (SwFrame){
            .data = data,
            .length = header->tp_snaplen,
            .vlan_tci = (uint16_t)header->hv1.tp_vlan_tci,
            .origin = { .timestamp = header->tp_sec * SW_SECOND + header->tp_nsec / 1000,
                        .link_type = tap->port->link_type,
                        .host_flags = host_flags(tap, header) },
        };
    }
    return count;
}

void sw_tap_pop(SwTap *tap, unsigned count)
{
    tap->left -= count;
    for (unsigned i = 0; i < count; i++)
        tap->next = after(tap->next);
    if (count > 0 && tap->left == 0)
        release_block(tap);
}

bool sw_tap_is_half_full(const SwTap *tap)
{
    return tap->ring && is_ours(block_header(tap, (tap->block + tap->blocks / 2) % tap->blocks));
}

void sw_tap_shut(SwTap *tap)
{
    struct sock_filter refuse = BPF_STMT(BPF_RET | BPF_K, 0);
    const struct sock_fprog program = { 1, &refuse };

    if (tap->fd >= 0)
        setsockopt(tap->fd, SOL_SOCKET, SO_ATTACH_FILTER, &program, sizeof(program));
}

void sw_tap_count(SwTap *tap)
{
    struct tpacket_stats_v3 counts;
    socklen_t size = sizeof(counts);

    if (tap->fd >= 0 && getsockopt(tap->fd, SOL_PACKET, PACKET_STATISTICS, &counts, &size) == 0)
        sw_port_count(tap->port, counts.tp_packets, counts.tp_drops);
}

void sw_tap_check(SwTap *tap)
{
    const int index = find_interface(tap);
    int pending = 0;
    socklen_t size = sizeof(pending);
    SwError error;

    /* Reading the error clears it. The kernel itself reconnects a socket whose link comes back. */
    if (tap->fd >= 0)
        getsockopt(tap->fd, SOL_SOCKET, SO_ERROR, &pending, &size);
    if (index == 0 || (index != tap->index && has_frame(tap)))
        return;
    if (index != tap->index) {
        sw_tap_count(tap);
        sw_tap_close(tap);
        if (!sw_tap_open(tap, &error)) {
            tap->port->errors++;
            note_state(tap, true, error.text + strlen(tap->port->name) + 2);
        }
    }
    if (tap->fd >= 0)
        note_state(tap, false, NULL);
}
