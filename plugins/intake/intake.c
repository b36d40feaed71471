/* SPDX-License-Identifier: GPL-2.0-only */
/* A capture thread's set-up and end. */
#include "intake/intake_private.h"

#include "core/clock.h"
#include "core/thread.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* For the kernel's timer and for scheduling, beyond the block's own timeout. */
#define LATENCY_MARGIN (5 * SW_MS)

static void add_tap(SwIntake *intake, SwPort *port)
{
    SwTaps *taps = &intake->taps;
    const size_t used = strlen(intake->interfaces);

    taps->list[taps->count] = (SwTap){ .port = port,
                                       .log = intake->setup.log,
                                       .program = -1,
                                       .number = (uint8_t)taps->count,
                                       .fd = -1 };
    taps->count++;
    taps->latency = SW_MAX(taps->latency, 2 * port->block_timeout + LATENCY_MARGIN);
    (void)snprintf(intake->interfaces + used, sizeof(intake->interfaces) - used, "%s%s",
                   used > 0 ? "+" : "", port->name);
}

SwIntake *sw_intake_create(const SwIntakeSetup *setup)
{
    SwIntake *intake = calloc(1, sizeof(*intake));
    SwFeed *feeds = aligned_alloc(_Alignof(SwFeed), setup->engines * sizeof(SwFeed));

    if (!intake || !feeds) {
        free(intake);
        free(feeds);
        return NULL;
    }
    intake->setup = *setup;
    intake->feeds = memset(feeds, 0, setup->engines * sizeof(SwFeed));
    for (unsigned i = 0; i < setup->port_count; i++)
        add_tap(intake, setup->ports[i]);
    return intake;
}

static void unload_filter(SwIntake *intake)
{
    for (SwTap *tap = intake->taps.list; tap < intake->taps.list + intake->taps.count; tap++) {
        if (tap->program >= 0)
            close(tap->program);
        tap->program = -1;
    }
    sw_dropper_free(&intake->dropper);
    intake->dropper = (SwDropper){ 0 };
    sw_drop_program_free(&intake->program);
}

static bool load_filter(SwIntake *intake, SwError *error)
{
    const SwParseOptions *parse = &intake->setup.config->parse;
    SwDropSettings settings = {
        .seed = sw_hash(&intake->setup.key, "drop", 4),
        .vlan_mask = parse->ignore_vlans ? 0 : 0x0fff,
        .level_mask = parse->ignore_levels ? 0 : 0xf0,
    };

    memcpy(settings.vxlan_ports, parse->vxlan.list, sizeof(settings.vxlan_ports));
    if (!sw_drop_program_load(&intake->program, settings, error))
        return false;
    for (SwTap *tap = intake->taps.list; tap < intake->taps.list + intake->taps.count; tap++) {
        if (tap->port->link_type != SW_LINK_ETHERNET)
            continue;
        tap->program = sw_drop_program_after(&intake->program, &tap->port->program, error);
        if (tap->program < 0)
            return false;
    }
    return sw_dropper_init(&intake->dropper, intake->program.table, settings.seed) ||
           sw_fail(error, "out of memory");
}

bool sw_intake_load_filter(SwIntake *intake, SwError *error)
{
    if (load_filter(intake, error))
        return true;
    unload_filter(intake);
    return false;
}

static bool create_feeds(SwIntake *intake, SwDisk *disk, SwError *error)
{
    const SwIntakeSetup *setup = &intake->setup;
    const SwGateSetup gate = {
        .config = setup->config,
        .key = setup->key,
        .disk = disk,
        .suspects = setup->suspects,
        .orders = setup->orders,
        .engine_fill = setup->engine_fill,
        .interface = intake->interfaces,
        .gates = setup->gates,
        .engines = 1.0 / setup->threads,
    };

    if (!sw_board_reserve(setup->board, setup->gates) ||
        !sw_labeller_init(&intake->labeller, &setup->config->parse, &setup->key))
        return sw_fail(error, "out of memory");
    for (unsigned i = 0; i < setup->engines; i++) {
        SwFeed *feed = &intake->feeds[i];

        feed->board = setup->board;
        feed->index = setup->first_gate + i;
        feed->dropper = intake->dropper.table ? &intake->dropper : NULL;
        if (!sw_feed_init(feed, gate, &setup->bells[i], sw_clock_steady(), error))
            return false;
    }
    return true;
}

bool sw_intake_start(SwIntake *intake, SwDisk *disk, const char *name, const char *const *folders,
                     SwError *error)
{
    const SwConfig *config = intake->setup.config;

    if (!create_feeds(intake, disk, error))
        return false;
    if (config->capture.locality > 0 && !config->dry_run) {
        intake->locality = sw_locality_create(config->capture.locality, sw_intake_admit, intake);
        if (!intake->locality)
            return sw_fail(error, "out of memory");
    }
    for (unsigned i = 0; i < intake->taps.count; i++) {
        if (!sw_tap_open(&intake->taps.list[i], error))
            return false;
    }
    intake->running = sw_thread_start(&intake->thread, name, sw_intake_run, intake, folders, error);
    return intake->running;
}

SwFeed *sw_intake_feed(SwIntake *intake, unsigned engine)
{
    return &intake->feeds[engine];
}

void sw_intake_stop(SwIntake *intake)
{
    atomic_store_explicit(&intake->stopping, true, memory_order_relaxed);
}

void sw_intake_join(SwIntake *intake)
{
    sw_intake_stop(intake);
    if (intake->running)
        pthread_join(intake->thread, NULL);
    intake->running = false;
}

void sw_intake_destroy(SwIntake *intake)
{
    for (unsigned i = 0; i < intake->taps.count; i++)
        sw_tap_close(&intake->taps.list[i]);
    for (unsigned i = 0; i < intake->setup.engines; i++)
        sw_feed_free(&intake->feeds[i]);
    unload_filter(intake);
    sw_labeller_free(&intake->labeller);
    sw_locality_destroy(intake->locality);
    free(intake->feeds);
    free(intake);
}
