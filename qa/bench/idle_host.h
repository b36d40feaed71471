/* SPDX-License-Identifier: GPL-2.0-only */
/* An engine that takes no time, so that only the gate is measured. */
#ifndef IDLE_HOST_H
#define IDLE_HOST_H

#include "core/gate/gate.h"

#include <stdio.h>
#include <stdlib.h>

typedef struct {
    bool stalled;
    uint64_t checksum; /* of a byte in each line of each frame, so that they are really read */
    bool reads;
} IdleEngine;

static bool has_room(void *context)
{
    return !((IdleEngine *)context)->stalled;
}

static bool deliver(void *context, const SwFrame *frame, const SwAdvice *advice)
{
    IdleEngine *engine = context;

    (void)advice;
    for (uint32_t at = 0; engine->reads && at < frame->length; at += 64)
        engine->checksum += frame->data[at];
    return true;
}

static void die(const char *why)
{
    (void)fprintf(stderr, "%s\n", why);
    exit(EXIT_FAILURE);
}

static SwGate *idle_gate(const SwConfig *config, IdleEngine *engine, SwDisk *disk)
{
    static SwShared shared;
    const SwGateSetup setup = {
        .shared = &shared,
        .host = { engine, has_room, deliver, sw_host_ignore_notice, sw_host_ignore_event,
                  .offload = NULL },
        .interface = "bench",
        .engines = 1,
    };
    SwError error;

    shared.config = config;
    shared.disk = disk;

    SwGate *gate =
        sw_shared_allocate(&shared, 1, true, &error) ? sw_gate_create(&setup, 0, &error) : NULL;
    if (!gate)
        die(error.text);
    return gate;
}

#endif
