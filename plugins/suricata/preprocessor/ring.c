/* SPDX-License-Identifier: GPL-2.0-only */
#include "suricata/engine/api.h"

#include "suricata/preprocessor/ring.h"

#define DEFAULT_BUFFER (2 * SW_MB) /* libpcap's */
#define DEFAULT_FRAMES "4096"
#define AF_XDP_FRAMES  2048 /* Suricata has no setting for it */
#define DPDK_FRAMES    1024 /* for `auto`, which is the card's largest ring */
#define MAX_DESCRIPTOR 4096
/* An interface that comes back up gets a new socket. */
#define RESCAN_INTERVAL (10 * SW_SECOND)
/* A capture loop that comes back sooner was interrupted, and may not have looked. */
#define REAL_WAIT (40 * SW_MS)

static const char *capture_setting(const char *section, const char *interface, const char *key)
{
    SCConfNode *list = SCConfGetNode(section);
    const char *value = NULL;

    if (!list)
        return NULL;
    const SCConfNode *own = ConfFindDeviceConfig(list, interface);
    const SCConfNode *fallback = ConfFindDeviceConfig(list, "default");
    if (own)
        value = SCConfNodeLookupChildValue(own, key);
    return !value && fallback ? SCConfNodeLookupChildValue(fallback, key) : value;
}

static SwRingSize af_packet_ring(const char *interface, bool autofp)
{
    const char *frames = capture_setting("af-packet", interface, "ring-size");
    const char *version_3 = capture_setting("af-packet", interface, "tpacket-v3");
    const uint32_t threads = TmThreadCountThreadsByTmmFlags(TM_FLAG_RECEIVE_TM) /
                             (uint32_t)SW_MAX(LiveGetDeviceCount(), 1);
    const uint64_t count =
        frames ? strtoull(frames, NULL, 10) : 2 * max_pending_packets / SW_MAX(threads, 1);
    /* Version 3 packs frames tightly; version 2 gives each a whole slot. */
    const bool packed = !autofp && !(version_3 && SCConfValIsFalse(version_3));

    return (SwRingSize){ SW_MAX(count, 64) * SW_FRAME_SLOT, packed ? 0 : SW_FRAME_SLOT };
}

static SwRingSize dpdk_ring(const char *interface)
{
    const char *frames = capture_setting("dpdk.interfaces", interface, "rx-descriptors");
    const uint64_t count = frames ? strtoull(frames, NULL, 10) : 0;

    return (SwRingSize){ (count > 0 ? count : DPDK_FRAMES) * SW_FRAME_SLOT, SW_FRAME_SLOT };
}

SwRingSize sw_ring_size(const char *interface, bool autofp)
{
    SwRingSize size = { .bytes = DEFAULT_BUFFER };

    if (SCRunmodeGet() == RUNMODE_AFP_DEV)
        return af_packet_ring(interface, autofp);
    if (SCRunmodeGet() == RUNMODE_AFXDP_DEV)
        return (SwRingSize){ (uint64_t)AF_XDP_FRAMES * SW_FRAME_SLOT, SW_FRAME_SLOT };
    if (SCRunmodeGet() == RUNMODE_DPDK)
        return dpdk_ring(interface);

    const char *buffer = capture_setting("pcap", interface, "buffer-size");
    if (SCRunmodeGet() == RUNMODE_PCAP_DEV && buffer &&
        ParseSizeStringU64(buffer, &size.bytes) != 0)
        size.bytes = DEFAULT_BUFFER;
    return size;
}

/* It adds no entry: an interface that has none gets other defaults, which that would change. */
void sw_ring_enlarge_default(void)
{
    SCConfNode *list = SCConfGetNode("af-packet");
    char key[128];

    /* Whoever has raised max-pending-packets has a larger ring by that, and would lose it. */
    if (SCRunmodeGet() != RUNMODE_AFP_DEV || !list || SCConfGetNode("max-pending-packets") ||
        capture_setting("af-packet", "default", "ring-size"))
        return;
    for (const SCConfNode *entry = TAILQ_FIRST(&list->head); entry;
         entry = TAILQ_NEXT(entry, next)) {
        (void)snprintf(key, sizeof(key), "af-packet.%s.ring-size", entry->name);
        if (!SCConfGetNode(key))
            SCConfSet(key, DEFAULT_FRAMES);
    }
}

static void scan(SwRingWatch *watch)
{
    watch->count = 0;
    for (int fd = 0; fd < MAX_DESCRIPTOR && watch->count < SW_MAX_WATCHED; fd++) {
        int domain;
        socklen_t size = sizeof(domain);

        if (getsockopt(fd, SOL_SOCKET, SO_DOMAIN, &domain, &size) == 0 && domain == AF_PACKET)
            watch->sockets[watch->count++] = (struct pollfd){ .fd = fd, .events = POLLIN };
    }
}

/* A socket that had traffic, when the capture loop then found none, is not this thread's. */
static void drop_foreign(SwRingWatch *watch)
{
    nfds_t kept = 0;

    for (nfds_t i = 0; i < watch->count; i++) {
        if (watch->sockets[i].revents == 0)
            watch->sockets[kept++] = watch->sockets[i];
    }
    watch->count = kept;
}

bool sw_ring_watch_begin(SwRingWatch *watch, SwTime now)
{
    if (now >= watch->rescan_at) {
        scan(watch);
        watch->rescan_at = now + RESCAN_INTERVAL;
    } else if (watch->woke_at != 0 && now - watch->woke_at > REAL_WAIT) {
        drop_foreign(watch);
    }
    watch->woke_at = 0;
    return watch->count > 0;
}

bool sw_ring_watch_has_traffic(SwRingWatch *watch, SwTime now)
{
    watch->woke_at = poll(watch->sockets, watch->count, 0) > 0 ? now : 0;
    return watch->woke_at != 0;
}
