/* SPDX-License-Identifier: GPL-2.0-only */
/* A capture thread's set-up and end. */
#include "afpacket/capture_state.h"

#include "core/base/clock.h"
#include "core/base/thread.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* For the kernel's timer and for scheduling, beyond the block's own timeout. */
#define LATENCY_MARGIN (5 * SW_MS)

static void add_socket(SwCaptureThread *capture, SwPort *port)
{
    SwMerge *merge = &capture->merge;
    const size_t used = strlen(capture->interfaces);

    merge->list[merge->count] = (SwSocket){ .port = port,
                                            .log = capture->setup.runtime->log,
                                            .program = -1,
                                            .number = (uint8_t)merge->count,
                                            .fd = -1 };
    merge->count++;
    merge->latency = SW_MAX(merge->latency, 2 * port->block_timeout + LATENCY_MARGIN);
    (void)snprintf(capture->interfaces + used, sizeof(capture->interfaces) - used, "%s%s",
                   used > 0 ? "+" : "", port->name);
}

SwCaptureThread *sw_capture_thread_create(const SwCaptureThreadSetup *setup)
{
    SwCaptureThread *capture = calloc(1, sizeof(*capture));
    SwWorkerLink *links =
        aligned_alloc(_Alignof(SwWorkerLink), setup->engines * sizeof(SwWorkerLink));

    if (!capture || !links) {
        free(capture);
        free(links);
        return NULL;
    }
    capture->setup = *setup;
    capture->config = setup->runtime->shared.config;
    capture->links = memset(links, 0, setup->engines * sizeof(SwWorkerLink));
    for (unsigned i = 0; i < setup->port_count; i++)
        add_socket(capture, setup->ports[i]);
    return capture;
}

static void unload_filter(SwCaptureThread *capture)
{
    for (SwSocket *sock = capture->merge.list; sock < capture->merge.list + capture->merge.count;
         sock++) {
        if (sock->program >= 0)
            close(sock->program);
        sock->program = -1;
    }
    sw_leases_free(&capture->leases);
    capture->leases = (SwDropLeases){ 0 };
    sw_drop_program_free(&capture->program);
}

static bool load_filter(SwCaptureThread *capture, SwError *error)
{
    const SwParseOptions *parse = &capture->config->parse;
    SwDropSettings settings = {
        .seed = sw_hash(&capture->setup.runtime->shared.key, "drop", 4),
        .vlan_mask = parse->ignore_vlans ? 0 : 0x0fff,
        .level_mask = parse->ignore_levels ? 0 : 0xf0,
    };

    memcpy(settings.vxlan_ports, parse->vxlan.list, sizeof(settings.vxlan_ports));
    if (!sw_drop_program_load(&capture->program, settings, error))
        return false;
    for (SwSocket *sock = capture->merge.list; sock < capture->merge.list + capture->merge.count;
         sock++) {
        if (sock->port->link_type != SW_LINK_ETHERNET)
            continue;
        sock->program = sw_drop_program_after(&capture->program, &sock->port->program, error);
        if (sock->program < 0)
            return false;
    }
    return sw_leases_init(&capture->leases, capture->program.table, settings.seed) ||
           sw_fail(error, "out of memory");
}

bool sw_capture_thread_load_filter(SwCaptureThread *capture, SwError *error)
{
    if (load_filter(capture, error))
        return true;
    unload_filter(capture);
    return false;
}

static bool create_links(SwCaptureThread *capture, SwError *error)
{
    const SwCaptureThreadSetup *setup = &capture->setup;
    const SwGateSetup gate = { .interface = capture->interfaces, .engines = 1.0 / setup->threads };

    capture->balancer = (SwBalancer){ .links = capture->links,
                                      .affinity = setup->affinity,
                                      .thread = setup->thread };
    capture->leases.affinity = setup->affinity;
    if (!sw_labeller_init(&capture->labeller, &capture->config->parse,
                          &setup->runtime->shared.key) ||
        !sw_balancer_init(&capture->balancer, capture->config, setup->engines, sw_clock_steady()))
        return sw_fail(error, "out of memory");
    for (unsigned i = 0; i < setup->engines; i++) {
        SwWorkerLink *link = &capture->links[i];

        link->runtime = setup->runtime;
        link->worker = i;
        link->leases = capture->leases.table ? &capture->leases : NULL;
        if (!sw_link_init(link, setup->gates, gate, &setup->wakeups[i], sw_clock_steady(), error))
            return false;
    }
    return true;
}

bool sw_capture_thread_open(SwCaptureThread *capture, SwError *error)
{
    for (SwSocket *sock = capture->merge.list; sock < capture->merge.list + capture->merge.count;
         sock++) {
        if (sock->port->misses_tags && capture->setup.thread == 0)
            sw_log(sock->log, true,
                   "%s could not be opened to compile its filter, so `vlan` in it misses the outer "
                   "tag; restart once it is up",
                   sock->port->name);
        if (!sw_socket_open(sock, error))
            return false;
    }
    capture->opened = true;
    return true;
}

bool sw_capture_thread_start(SwCaptureThread *capture, const char *name, const char *const *folders,
                             SwError *error)
{
    const SwConfig *config = capture->config;

    if (!create_links(capture, error))
        return false;
    if (config->capture.locality > 0 && !config->dry_run) {
        capture->locality =
            sw_locality_create(config->capture.locality, sw_capture_thread_admit, capture);
        if (!capture->locality)
            return sw_fail(error, "out of memory");
    }
    if (!capture->opened && !sw_capture_thread_open(capture, error))
        return false;
    for (unsigned i = 0; i < capture->merge.count; i++) {
        if (!sw_socket_listen(&capture->merge.list[i], error))
            return false;
    }
    capture->running =
        sw_thread_start(&capture->thread, name, sw_capture_thread_run, capture, folders, error);
    return capture->running;
}

bool sw_capture_thread_pin(SwCaptureThread *capture, const cpu_set_t *cores)
{
    return pthread_setaffinity_np(capture->thread, sizeof(*cores), cores) == 0;
}

SwWorkerLink *sw_capture_thread_link(SwCaptureThread *capture, unsigned engine)
{
    return &capture->links[engine];
}

void sw_capture_thread_stop(SwCaptureThread *capture)
{
    atomic_store_explicit(&capture->stopping, true, memory_order_relaxed);
}

void sw_capture_thread_join(SwCaptureThread *capture)
{
    sw_capture_thread_stop(capture);
    if (capture->running)
        pthread_join(capture->thread, NULL);
    capture->running = false;
}

void sw_capture_thread_destroy(SwCaptureThread *capture)
{
    for (unsigned i = 0; i < capture->merge.count; i++)
        sw_socket_close(&capture->merge.list[i]);
    for (unsigned i = 0; i < capture->setup.engines; i++)
        sw_link_free(&capture->links[i]);
    unload_filter(capture);
    sw_balancer_free(&capture->balancer);
    sw_labeller_free(&capture->labeller);
    sw_locality_destroy(capture->locality);
    free(capture->links);
    free(capture);
}
