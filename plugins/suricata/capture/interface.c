/* SPDX-License-Identifier: GPL-2.0-only */
#include "suricata/capture/interface.h"

#include "core/runtime/values.h"
#include "suricata/engine/plugin.h"

#include <linux/if_packet.h>

/* The kernel's headers on each frame, which af-packet allows for in `ring-size`. */
#define FRAME_OVERHEAD 80

typedef struct {
    const char *name;
    SCConfNode *own;
    SCConfNode *fallback;
} Entry;

static const char *text_of(const Entry *entry, const char *key)
{
    const char *text = entry->own ? SCConfNodeLookupChildValue(entry->own, key) : NULL;

    return !text && entry->fallback ? SCConfNodeLookupChildValue(entry->fallback, key) : text;
}

static bool is(const Entry *entry, const char *key, const char *value)
{
    const char *text = text_of(entry, key);

    return text && strcmp(text, value) == 0;
}

static bool flag_of(const Entry *entry, const char *key, bool otherwise)
{
    const char *text = text_of(entry, key);

    return text ? SCConfValIsTrue(text) : otherwise;
}

static uint64_t number_of(const Entry *entry, const char *key, double high, uint64_t otherwise)
{
    const char *text = text_of(entry, key);
    uint64_t number = otherwise;
    SwError error;

    if (text && strcmp(text, "auto") != 0 &&
        !sw_value_read(&(SwValueType){ SW_VALUE_COUNT, .high = high }, text, &number, &error))
        FatalError("af-packet: %s: %s: \"%s\" is not allowed: it %s", entry->name, key, text,
                   error.text);
    return number;
}

static void check_unsupported(const Entry *entry)
{
    static const char *const programs[] = { "ebpf-filter-file", "ebpf-lb-file", "xdp-filter-file" };

    if (text_of(entry, "copy-iface") &&
        (is(entry, "copy-mode", "ips") || is(entry, "copy-mode", "tap")))
        FatalError("af-packet: %s: copy-mode is not supported: a packet must never be "
                   "delayed, or forwarded unseen",
                   entry->name);
    for (size_t i = 0; i < SW_COUNT(programs); i++) {
        if (text_of(entry, programs[i]))
            SCLogWarning("af-packet: %s: the capture module ignores %s", entry->name, programs[i]);
    }
}

static unsigned count_workers(const Entry *entry)
{
    const char *runmode;
    unsigned workers = (unsigned)number_of(entry, "threads", UINT16_MAX, 0);

    if (SCConfGetNonNull("runmode", &runmode) && strcmp(runmode, "single") == 0)
        return 1;
    if (workers == 0 && is(entry, "cluster-type", "cluster_qm"))
        workers = (unsigned)SW_MAX(GetIfaceRSSQueuesNum(entry->name), 1);
    if (workers == 0)
        workers = UtilCpuGetNumProcessorsOnline();
    return SW_CLAMP(workers, 1, TmThreadsGetWorkerThreadMax());
}

/* Kinds of cluster that split a flow would split it over gates, so they become cluster_flow. */
static uint32_t fanout_of(const Entry *entry)
{
    static uint16_t next_id = 1;
    const uint32_t id =
        (uint32_t)(text_of(entry, "cluster-id") ? number_of(entry, "cluster-id", UINT16_MAX, 0)
                                                : next_id++);
    uint32_t kind = PACKET_FANOUT_HASH;

    if (is(entry, "cluster-type", "cluster_qm"))
        kind = PACKET_FANOUT_QM;
    else if (is(entry, "cluster-type", "cluster_cpu"))
        kind = PACKET_FANOUT_CPU;
    else if (flag_of(entry, "defrag", true))
        kind |= PACKET_FANOUT_FLAG_DEFRAG;
    return kind << 16 | id;
}

/* `ring-size` is for each of af-packet's threads; the capture threads share that same memory. */
static void size_ring(SwInterface *interface, const Entry *entry)
{
    SwPort *port = &interface->port;
    const uint64_t frames = number_of(entry, "ring-size", INT32_MAX, 0) * interface->workers;
    const uint64_t block = number_of(entry, "block-size", SW_GB, SW_DEFAULT_BLOCK_SIZE);

    port->ring_size = (frames > 0 ? SW_MAX(frames, max_pending_packets) : 2 * max_pending_packets) *
                      (default_packet_size + FRAME_OVERHEAD) / sw_plugin.config.capture.threads;
    port->block_size = (uint32_t)block;
    if (block == 0 || block % (uint64_t)getpagesize() != 0) {
        SCLogWarning("af-packet: %s: block-size must be a multiple of %d; using the "
                     "default",
                     entry->name, getpagesize());
        port->block_size = SW_DEFAULT_BLOCK_SIZE;
    }
    port->block_timeout = (SwTime)number_of(entry, "block-timeout", UINT16_MAX, 0) * SW_MS;
    if (port->block_timeout == 0)
        port->block_timeout = SW_DEFAULT_BLOCK_TIMEOUT;
}

static void read_checksums(SwInterface *interface, const Entry *entry)
{
    const char *text = text_of(entry, "checksum-checks");

    interface->sampling = is(entry, "checksum-checks", "auto");
    if (interface->sampling)
        interface->port.checksums = SW_CHECKSUMS_ALL;
    else if (text && SCConfValIsFalse(text))
        interface->port.checksums = SW_CHECKSUMS_NONE;
}

static void count(SwPort *port, uint64_t packets, uint64_t drops)
{
    LiveDevice *device = ((SwInterface *)port)->device;

    LiveDevicePktsAdd(device, packets);
    LiveDeviceDropAdd(device, drops);
}

static void handle_offloads(const SwInterface *interface)
{
    if (LiveGetOffload())
        DisableIfaceOffloading(interface->device, 0, 1);
    else if (GetIfaceOffloading(interface->port.name, 0, 1) == 1)
        SCLogWarning("%s has offloads on, which leads to capture problems", interface->port.name);
}

void sw_interface_load(SwInterface *interface, const char *name)
{
    SCConfNode *section = SCConfGetNode("af-packet");
    const Entry entry = {
        .name = name,
        .own = section ? ConfFindDeviceConfig(section, name) : NULL,
        .fallback = section ? ConfFindDeviceConfig(section, "default") : NULL,
    };
    SwPort *port = &interface->port;
    SwError error;

    if (strlcpy(port->name, name, sizeof(port->name)) >= sizeof(port->name))
        FatalError("\"%s\" is too long for an interface's name", name);
    check_unsupported(&entry);
    interface->device = LiveGetDevice(name);
    interface->workers = count_workers(&entry);
    size_ring(interface, &entry);
    read_checksums(interface, &entry);
    port->fans_out = interface->workers > 1 || sw_plugin.config.capture.threads > 1;
    port->fanout = fanout_of(&entry);
    port->promiscuous = !flag_of(&entry, "disable-promisc", false);
    port->lock_memory = flag_of(&entry, "mmap-locked", false);
    port->on_count = count;
    if (!SCConfGetNonNull("bpf-filter", &port->filter))
        port->filter = text_of(&entry, "bpf-filter");
    if (!sw_port_prepare(port, &error))
        FatalError("%s", error.text);
    /* Pseudo packets take it, and pcap-log may begin with one. */
    DatalinkSetGlobalType(port->link_type == SW_LINK_RAW ? DLT_RAW : DLT_EN10MB);
    if (port->link_type == SW_LINK_ETHERNET && if_nametoindex(name) != 0)
        handle_offloads(interface);
}

void sw_interface_stamp(SwInterface *interface, Packet *packet)
{
    if (interface->sampling && ++interface->sampled == CHECKSUM_SAMPLE_COUNT) {
        interface->sampling = false;
        interface->ignore_checksums =
            ChecksumAutoModeCheck(CHECKSUM_SAMPLE_COUNT, CHECKSUM_SAMPLE_COUNT,
                                  LiveDeviceInvalidChecksumsGet(interface->device));
    }
    if (interface->ignore_checksums)
        packet->flags |= PKT_IGNORE_CHECKSUM;
}
