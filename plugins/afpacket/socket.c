/* SPDX-License-Identifier: GPL-2.0-only */
#include "afpacket/socket.h"

#include <arpa/inet.h>
#include <errno.h>
#include <linux/if_packet.h>
#include <net/ethernet.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#define READ_AHEAD 4096 /* bytes */
/* Version 3 packs frames of any size, but the kernel still wants a nominal one. */
#define NOMINAL_FRAME 2048
#define MIN_BLOCKS    4

static bool fail(const SwSocket *sock, SwError *error, const char *action)
{
    return sw_fail(error, "%s: cannot %s: %s", sock->port->name, action, strerror(errno));
}

static bool set_option(const SwSocket *sock, int option, const void *value, socklen_t size)
{
    return setsockopt(sock->fd, SOL_PACKET, option, value, size) == 0;
}

static size_t ring_bytes(const SwSocket *sock)
{
    return (size_t)sock->blocks * sock->port->block_size;
}

static bool map_ring(SwSocket *sock, SwError *error)
{
    const SwPort *port = sock->port;
    const int version = TPACKET_V3;

    sock->blocks = (uint32_t)SW_MAX(port->ring_size / port->block_size, MIN_BLOCKS);
    const struct tpacket_req3 request = {
        .tp_block_size = port->block_size,
        .tp_block_nr = sock->blocks,
        .tp_frame_size = NOMINAL_FRAME,
        .tp_frame_nr = port->block_size / NOMINAL_FRAME * sock->blocks,
        .tp_retire_blk_tov = (unsigned)(port->block_timeout / SW_MS),
    };
    if (!set_option(sock, PACKET_VERSION, &version, sizeof(version)) ||
        !set_option(sock, PACKET_RX_RING, &request, sizeof(request)))
        return fail(sock, error, "make a ring of that ring-size and block-size");

    void *ring = mmap(NULL, ring_bytes(sock), PROT_READ | PROT_WRITE,
                      MAP_SHARED | (port->lock_memory ? MAP_LOCKED : 0), sock->fd, 0);
    if (ring == MAP_FAILED)
        return fail(sock, error, "map the ring");
    sock->ring = ring;
    return true;
}

static bool refuse_all(const SwSocket *sock)
{
    struct sock_filter refuse = BPF_STMT(BPF_RET | BPF_K, 0);
    const struct sock_fprog program = { 1, &refuse };

    return setsockopt(sock->fd, SOL_SOCKET, SO_ATTACH_FILTER, &program, sizeof(program)) == 0;
}

static bool attach_filter(const SwSocket *sock)
{
    const struct sock_fprog *classic = &sock->port->program;

    if (sock->program >= 0)
        return setsockopt(sock->fd, SOL_SOCKET, SO_ATTACH_BPF, &sock->program, sizeof(int)) == 0;
    if (classic->len == 0)
        return setsockopt(sock->fd, SOL_SOCKET, SO_DETACH_FILTER, &(int){ 0 }, sizeof(int)) == 0;
    return setsockopt(sock->fd, SOL_SOCKET, SO_ATTACH_FILTER, classic, sizeof(*classic)) == 0;
}

/* The socket has no protocol until it is bound, so no frame comes unfiltered or from elsewhere. */
static bool set_up(SwSocket *sock, SwError *error)
{
    const SwPort *port = sock->port;
    const struct sockaddr_ll address = { .sll_family = AF_PACKET,
                                         .sll_protocol = htons(ETH_P_ALL),
                                         .sll_ifindex = sock->index };
    const struct packet_mreq promiscuous = { .mr_ifindex = sock->index,
                                             .mr_type = PACKET_MR_PROMISC };

    sock->fd = socket(AF_PACKET, SOCK_RAW | SOCK_CLOEXEC, 0);
    if (sock->fd < 0)
        return fail(sock, error, "open a packet socket, which needs CAP_NET_RAW");
    if (!map_ring(sock, error))
        return false;
    if (!refuse_all(sock))
        return fail(sock, error, "attach the filter");
    if (port->promiscuous &&
        !set_option(sock, PACKET_ADD_MEMBERSHIP, &promiscuous, sizeof(promiscuous)))
        return fail(sock, error, "enter promiscuous mode");
    if (bind(sock->fd, (const struct sockaddr *)&address, sizeof(address)) != 0)
        return fail(sock, error, "bind to it");
    return !port->fans_out ||
           set_option(sock, PACKET_FANOUT, &port->fanout, sizeof(port->fanout)) ||
           fail(sock, error, "join its cluster, whose cluster-id must be its own");
}

static void note_state(SwSocket *sock, bool down, const char *why)
{
    if (down && !sock->down)
        sw_log(sock->log, true, "%s %s; waiting for it", sock->port->name, why);
    else if (!down && sock->down)
        sw_log(sock->log, false, "%s is up; capturing", sock->port->name);
    sock->down = down;
}

/* The interface's index, or 0 if there is nothing to read from it. */
static int find_interface(SwSocket *sock)
{
    struct ifreq flags;
    struct ifreq index;

    if (!sw_port_ask(sock->port, SIOCGIFFLAGS, &flags) ||
        !sw_port_ask(sock->port, SIOCGIFINDEX, &index)) {
        note_state(sock, true, "does not exist");
        return 0;
    }
    if (!(flags.ifr_flags & IFF_UP)) {
        note_state(sock, true, "is down");
        return 0;
    }
    sock->loopback = flags.ifr_flags & IFF_LOOPBACK;
    return index.ifr_ifindex;
}

bool sw_socket_open(SwSocket *sock, SwError *error)
{
    sock->fd = -1;
    sock->index = find_interface(sock);
    if (sock->index == 0 || set_up(sock, error))
        return true;
    sw_socket_close(sock);
    return false;
}

bool sw_socket_listen(SwSocket *sock, SwError *error)
{
    if (sock->fd < 0 || attach_filter(sock))
        return true;
    fail(sock, error, "attach the filter");
    sw_socket_close(sock);
    return false;
}

void sw_socket_close(SwSocket *sock)
{
    if (sock->ring)
        munmap(sock->ring, ring_bytes(sock));
    if (sock->fd >= 0)
        close(sock->fd);
    sock->ring = NULL;
    sock->fd = -1;
    sock->index = 0;
    sock->block = sock->left = 0;
}

static struct tpacket_hdr_v1 *block_header(const SwSocket *sock, uint32_t block)
{
    return &((struct tpacket_block_desc *)(sock->ring + (size_t)block * sock->port->block_size))
                ->hdr.bh1;
}

/* Pairs with the kernel's release of the block. */
static bool is_ours(const struct tpacket_hdr_v1 *block)
{
    return __atomic_load_n(&block->block_status, __ATOMIC_ACQUIRE) & TP_STATUS_USER;
}

static void release_block(SwSocket *sock)
{
    __atomic_store_n(&block_header(sock, sock->block)->block_status, TP_STATUS_KERNEL,
                     __ATOMIC_RELEASE);
    sock->block = (sock->block + 1) % sock->blocks;
}

static bool has_frame(SwSocket *sock)
{
    while (sock->left == 0) {
        const struct tpacket_hdr_v1 *block = sock->ring ? block_header(sock, sock->block) : NULL;

        if (!block || !is_ours(block))
            return false;
        sock->left = block->num_pkts;
        sock->next = (const void *)(sock->ring + (size_t)sock->block * sock->port->block_size +
                                    block->offset_to_first_pkt);
        if (sock->left == 0)
            release_block(sock);
    }
    return true;
}

static uint16_t host_flags(const SwSocket *sock, const struct tpacket3_hdr *header)
{
    const SwChecksums checksums = sock->port->checksums;
    const bool unchecked =
        checksums == SW_CHECKSUMS_NONE ||
        (checksums == SW_CHECKSUMS_KERNEL && (header->tp_status & TP_STATUS_CSUMNOTREADY));
    const bool null_tag = (header->tp_status & TP_STATUS_VLAN_VALID) && !header->hv1.tp_vlan_tci;

    return (uint16_t)((unchecked ? SW_FRAME_IGNORE_CHECKSUM : 0) |
                      (header->tp_len > header->tp_snaplen ? SW_FRAME_TRUNCATED : 0) |
                      (null_tag ? SW_FRAME_NULL_VLAN : 0) | sock->number << SW_FRAME_PORT_SHIFT);
}

static const struct tpacket3_hdr *after(const struct tpacket3_hdr *header)
{
    return (const struct tpacket3_hdr *)((const uint8_t *)header + header->tp_next_offset);
}

/* On a loopback interface every frame passes twice. */
static bool is_echo(const SwSocket *sock, const struct tpacket3_hdr *header)
{
    const uint8_t *link = (const uint8_t *)header + TPACKET_ALIGN(sizeof(*header));

    return sock->loopback && ((const struct sockaddr_ll *)link)->sll_pkttype == PACKET_OUTGOING;
}

unsigned sw_socket_peek(SwSocket *sock, SwFrame *frames, unsigned most)
{
    unsigned count = 0;

    while (has_frame(sock) && is_echo(sock, sock->next))
        sw_socket_pop(sock, 1);
    most = SW_MIN(most, sock->left);
    for (const struct tpacket3_hdr *header = sock->next; count < most && !is_echo(sock, header);
         header = after(header)) {
        const uint8_t *data = (const uint8_t *)header + header->tp_mac;
        /*
         * Another core wrote the ring, and each header says where the next is. Frames lie back to
         * back and most will be copied, so fetching straight ahead saves waiting for each in turn.
         */
        sw_prefetch((const uint8_t *)header + READ_AHEAD,
                    SW_MIN(header->tp_next_offset, READ_AHEAD));
        frames[count++] = (SwFrame){
            .data = data,
            .length = header->tp_snaplen,
            .vlan_tci = (uint16_t)header->hv1.tp_vlan_tci,
            .vlan_tpid = header->hv1.tp_vlan_tpid,
            .origin = { .timestamp = header->tp_sec * SW_SECOND + header->tp_nsec / 1000,
                        .link_type = sock->port->link_type,
                        .host_flags = host_flags(sock, header) },
        };
    }
    return count;
}

void sw_socket_pop(SwSocket *sock, unsigned count)
{
    sock->left -= count;
    for (unsigned i = 0; i < count; i++)
        sock->next = after(sock->next);
    if (count > 0 && sock->left == 0)
        release_block(sock);
}

bool sw_socket_is_half_full(const SwSocket *sock)
{
    return sock->ring &&
           is_ours(block_header(sock, (sock->block + sock->blocks / 2) % sock->blocks));
}

void sw_socket_shut(SwSocket *sock)
{
    if (sock->fd >= 0)
        refuse_all(sock);
}

void sw_socket_count(SwSocket *sock)
{
    struct tpacket_stats_v3 counts;
    socklen_t size = sizeof(counts);

    if (sock->fd >= 0 && getsockopt(sock->fd, SOL_PACKET, PACKET_STATISTICS, &counts, &size) == 0)
        sw_port_count(sock->port, counts.tp_packets, counts.tp_drops);
}

/* Once its interface has left the namespace, it is bound to none, even if that index returns. */
static bool is_bound_to(const SwSocket *sock, int index)
{
    struct sockaddr_ll address = { 0 };
    socklen_t size = sizeof(address);

    return sock->fd >= 0 && getsockname(sock->fd, (struct sockaddr *)&address, &size) == 0 &&
           address.sll_ifindex == index;
}

void sw_socket_check(SwSocket *sock)
{
    const int index = find_interface(sock);
    int pending = 0;
    socklen_t size = sizeof(pending);
    SwError error;

    /* Reading the error clears it. The kernel itself reconnects a socket whose link comes back. */
    if (sock->fd >= 0)
        getsockopt(sock->fd, SOL_SOCKET, SO_ERROR, &pending, &size);

    const bool stale = !is_bound_to(sock, index);
    if (index == 0 || (stale && has_frame(sock)))
        return;
    if (stale) {
        sw_socket_count(sock);
        sw_socket_close(sock);
        if (!sw_socket_open(sock, &error) || !sw_socket_listen(sock, &error)) {
            sock->port->errors++;
            note_state(sock, true, error.text + strlen(sock->port->name) + 2);
        }
    }
    if (sock->fd >= 0)
        note_state(sock, false, NULL);
}
