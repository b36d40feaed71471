/* SPDX-License-Identifier: GPL-2.0-only */
#include "afpacket/port.h"

#include <net/if_arp.h>
#include <pcap/pcap.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define SNAP_LENGTH 262144

bool sw_port_ask(const SwPort *port, unsigned long question, struct ifreq *answer)
{
    const int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);

    memset(answer, 0, sizeof(*answer));
    memcpy(answer->ifr_name, port->name, sizeof(port->name));
    const bool answered = fd >= 0 && ioctl(fd, question, answer) == 0;
    if (fd >= 0)
        close(fd);
    return answered;
}

/*
 * The kernel takes the outer VLAN tag out of a frame before the filter sees it. libpcap allows for
 * that only when it compiles for an interface that it has opened.
 */
static pcap_t *open_live(const SwPort *port)
{
    char unused[PCAP_ERRBUF_SIZE];
    pcap_t *handle = pcap_create(port->name, unused);

    if (!handle || (pcap_activate(handle) >= 0 && pcap_datalink(handle) == DLT_EN10MB))
        return handle;
    pcap_close(handle);
    return NULL;
}

static pcap_t *open_compiler(SwPort *port)
{
    const bool names_vlans = port->link_type == SW_LINK_ETHERNET && strstr(port->filter, "vlan");
    pcap_t *live = names_vlans ? open_live(port) : NULL;

    port->misses_tags = names_vlans && !live;
    return live
               ? live
               : pcap_open_dead(port->link_type == SW_LINK_RAW ? DLT_RAW : DLT_EN10MB, SNAP_LENGTH);
}

static bool compile_filter(SwPort *port, SwError *error)
{
    pcap_t *compiler = open_compiler(port);
    struct bpf_program compiled;

    if (!compiler)
        return sw_fail(error, "out of memory");
    const bool valid = pcap_compile(compiler, &compiled, port->filter, 1, 0) == 0;
    if (!valid)
        sw_fail(error, "%s: filter \"%s\": %s", port->name, port->filter, pcap_geterr(compiler));
    pcap_close(compiler);
    if (!valid)
        return false;
    port->program = (struct sock_fprog){ (uint16_t)SW_MIN(compiled.bf_len, UINT16_MAX),
                                         (struct sock_filter *)compiled.bf_insns };
    return compiled.bf_len <= BPF_MAXINSNS ||
           sw_fail(error, "%s: the filter is too long for the kernel", port->name);
}

bool sw_port_prepare(SwPort *port, SwError *error)
{
    struct ifreq address;
    const int hardware =
        sw_port_ask(port, SIOCGIFHWADDR, &address) ? address.ifr_hwaddr.sa_family : ARPHRD_ETHER;

    if (hardware == ARPHRD_ETHER || hardware == ARPHRD_LOOPBACK)
        port->link_type = SW_LINK_ETHERNET;
    else if (hardware == ARPHRD_NONE || hardware == ARPHRD_PPP)
        port->link_type = SW_LINK_RAW;
    else
        return sw_fail(error, "%s carries neither Ethernet nor raw IP (hardware type %d)",
                       port->name, hardware);
    return !port->filter || port->filter[0] == '\0' || compile_filter(port, error);
}

void sw_port_free(SwPort *port)
{
    pcap_freecode(&(struct bpf_program){ .bf_insns = (struct bpf_insn *)port->program.filter });
}

void sw_port_count(SwPort *port, uint64_t packets, uint64_t drops)
{
    port->packets += packets;
    port->drops += drops;
    if (port->on_count)
        port->on_count(port, packets, drops);
}
