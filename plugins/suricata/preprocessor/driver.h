/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Runs one gate on one capture thread, dividing the thread's time between emptying the ring and
 * feeding the engine.
 */
#ifndef SW_DRIVER_H
#define SW_DRIVER_H

#include "core/runtime/watermark.h"
#include "suricata/preprocessor/playback.h"
#include "suricata/preprocessor/ring.h"
#include "suricata/preprocessor/ring_lag.h"
#include "suricata/preprocessor/waker.h"

typedef struct {
    SwPipeline pipeline;
    SwPlayback playback; /* does the work instead, if the input is a file */
    SwGate *gate;
    unsigned index; /* on the board */
    char interface[64];
    SwTime now;              /* the steady clock */
    SwTime wall_offset;      /* of the wall clock from the steady one */
    uint16_t kernel_packets; /* ids of the capture method's counters, or 0 */
    uint16_t kernel_drops;
    uint32_t unclocked; /* packets that may yet pass without a look at the clock */
    SwTime clocked_at;  /* the timestamp of the last that had one */
    uint32_t ring_slot;
    SwRingLag ring_lag;
    SwRingWatch watch;
    SwWatermark watermark;
    SwSleeper sleeper;
} SwDriver;

/* `pipeline` must have its thread, decode slot and output. Failure is fatal. */
void sw_driver_start(SwDriver *driver, unsigned index);

/* Takes the packet over. */
void sw_driver_packet(SwDriver *driver, Packet *packet);

/* Capture has found nothing to read. */
void sw_driver_silence(SwDriver *driver);

/* The interface is down, and capture will try again after `span`. Returns then. */
void sw_driver_outage(SwDriver *driver, SwTime span);

/* Capture has ended: inspects the backlog while there is time, and saves the rest. */
void sw_driver_finish(SwDriver *driver);

#endif
