/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Runs a gate on a capture file's clock.
 *
 * Normally there is no load then, and reading waits for the engine. With `debug.engine-rate` the
 * engine takes a fixed number of packets for each second of that clock, which makes a real overload
 * that repeats exactly. This stands between the gate and the pipeline, as the gate's SwHost.
 */
#ifndef SW_PLAYBACK_H
#define SW_PLAYBACK_H

#include "suricata/preprocessor/pipeline.h"

typedef struct SwCaptureFile {
    struct SwCaptureFile *earlier;
    uint64_t first_packet;
    char name[];
} SwCaptureFile;

typedef struct {
    SwPipeline *pipeline;
    SwHost engine;
    unsigned index; /* on the board */
    SwTime now;     /* never steps back */
    SwTime offset;  /* of that from the timestamps */
    SwTime last_timestamp;
    int64_t cost_ns; /* of a packet, or 0 */
    int64_t busy_until_ns;
    bool calm;
    uint32_t arrivals;
    SwCaptureFile *files; /* the latest first, back to the oldest that may have packets waiting */
    uint64_t deliveries;
} SwPlayback;

SwHost sw_playback_init(SwPlayback *playback, SwPipeline *pipeline, unsigned index);

/* Takes the packet over. */
void sw_playback_packet(SwPlayback *playback, Packet *packet, const SwFrame *frame);

/* The input has ended: inspects the backlog. */
void sw_playback_finish(SwPlayback *playback);

#endif
