/* SPDX-License-Identifier: GPL-2.0-only */
#include "suricata/preprocessor/idle.h"

#include "suricata/engine/plugin.h"
#include "suricata/preprocessor/redirect.h"

#include <dlfcn.h>

/* Suricata's other sleeps on a capture thread take a millisecond or less. */
#define SHORTEST_OUTAGE (100 * SW_MS)

static SwFindDriver *find_driver;
static bool sees_af_xdp;

static int sleep_or_work(useconds_t span)
{
    SwDriver *driver = span >= SHORTEST_OUTAGE ? find_driver() : NULL;

    if (!driver)
        return usleep(span);
    sw_driver_outage(driver, span);
    return 0;
}

/*
 * With busy polling, AF_XDP calls this when its own ring is empty, and that moves packets there
 * from the card's. So what the call before it brought tells whether both were empty.
 */
static ssize_t work_and_receive(int fd, void *buffer, size_t size, int flags, struct sockaddr *from,
                                socklen_t *from_size)
{
    SwDriver *driver = buffer ? NULL : find_driver();

    if (driver)
        sw_driver_read(driver, sw_driver_since_read(driver));
    return recvfrom(fd, buffer, size, flags, from, from_size);
}

/* Without busy polling, it calls this before each read. */
static int work_and_poll(struct pollfd *sockets, nfds_t count, int timeout)
{
    SwDriver *driver = find_driver();

    while (driver && sw_driver_read(driver, sw_driver_since_read(driver)) &&
           suricata_ctl_flags == 0) {
        const int ready = poll(sockets, count, 0);

        if (ready != 0)
            return ready;
    }
    return poll(sockets, count, timeout);
}

#ifdef HAVE_DPDK
/* Suricata has loaded DPDK, and the plugin need not be linked with it. */
#define DPDK_FUNCTION(name) ((__typeof__(name) *)dlsym(RTLD_DEFAULT, #name))

static __typeof__(rte_epoll_wait) *await_interrupt;

static uint16_t after_burst(uint16_t port, uint16_t queue, struct rte_mbuf **packets,
                            uint16_t count, uint16_t most, void *driver)
{
    (void)port;
    (void)queue;
    (void)packets;
    (void)most;
    sw_driver_read(driver, count);
    return count;
}

/* In interrupt mode, ten empty reads are followed by a sleep of up to half a second. */
static int await_unless_busy(int fd, struct rte_epoll_event *events, int most, int timeout)
{
    SwDriver *driver = find_driver();

    return await_interrupt(fd, events, most, driver && driver->has_work ? 0 : timeout);
}

static bool hook_dpdk(void)
{
    await_interrupt = DPDK_FUNCTION(rte_epoll_wait);
    return await_interrupt && sw_redirect("rte_epoll_wait", (SwAnyFunction *)await_unless_busy);
}

static bool watch_dpdk(SwDriver *driver, const Packet *packet)
{
    __typeof__(rte_eth_dev_get_port_by_name) *find = DPDK_FUNCTION(rte_eth_dev_get_port_by_name);
    __typeof__(rte_eth_add_rx_callback) *add = DPDK_FUNCTION(rte_eth_add_rx_callback);
    uint16_t port;

    /* A thread sends on the queue of the same number as it reads. */
    return find && add && find(driver->interface, &port) == 0 &&
           add(port, packet->dpdk_v.out_queue_id, after_burst, driver);
}
#endif

void sw_idle_hook(SwFindDriver *find)
{
    bool drains = true;

    find_driver = find;
    if (!sw_redirect("usleep", (SwAnyFunction *)sleep_or_work))
        SCLogNotice("with this build of Suricata, a backlog waits while its interface is down");
    if (SCRunmodeGet() == RUNMODE_AFXDP_DEV) {
        drains = sees_af_xdp = sw_redirect("recvfrom", (SwAnyFunction *)work_and_receive) &&
                               sw_redirect("poll", (SwAnyFunction *)work_and_poll);
    }
#ifdef HAVE_DPDK
    if (SCRunmodeGet() == RUNMODE_DPDK && !hook_dpdk())
        SCLogNotice("with this build of Suricata, a backlog drains slowly in interrupt mode");
#endif
    if (!drains)
        sw_plugin_note_limit(SW_LIMIT_SILENCE);
}

bool sw_idle_watch_reads(SwDriver *driver, const Packet *packet)
{
#ifdef HAVE_DPDK
    if (SCRunmodeGet() == RUNMODE_DPDK)
        return watch_dpdk(driver, packet);
#endif
    (void)driver;
    (void)packet;
    return sees_af_xdp;
}
