/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Runs one gate on one capture thread, dividing the thread's time between emptying the ring and
 * feeding the engine.
 */
#ifndef SW_DRIVER_H
#define SW_DRIVER_H

#include "core/runtime/strain.h"
#include "core/runtime/watermark.h"
#include "suricata/preprocessor/busy_period.h"
#include "suricata/preprocessor/method.h"
#include "suricata/preprocessor/playback.h"
#include "suricata/preprocessor/ring.h"
#include "suricata/preprocessor/ring_lag.h"
#include "suricata/preprocessor/waker.h"

typedef struct {
    SwPipeline pipeline;
    SwPlayback playback; /* does the work instead, if the input is a file */
    const SwMethod *method;
    SwLoadSignal signal;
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
    bool behind;         /* the thread should do nothing but empty the ring */
    bool has_work;       /* after the latest short read's turn */
    uint32_t since_read; /* packets */
    SwRingLag ring_lag;
    SwBusyPeriod busy_period;
    SwStrain strain;
    SwRingWatch watch;
    SwWatermark watermark;
    SwSleeper sleeper;
} SwDriver;

/* It must have its method, and `pipeline` its thread, decode slot and output. Failure is fatal. */
void sw_driver_start(SwDriver *driver, unsigned index);

/* Before a live thread's first packet, which says where they come from. */
void sw_driver_meet_device(SwDriver *driver, const Packet *packet);

/* From now on, sw_driver_read() is called at each read of the ring. */
static inline void sw_driver_expect_reads(SwDriver *driver)
{
    driver->signal = SW_SIGNAL_READS;
}

/* Takes the packet over. */
void sw_driver_packet(SwDriver *driver, Packet *packet);

static inline uint32_t sw_driver_since_read(const SwDriver *driver)
{
    return driver->since_read + (uint32_t)driver->pipeline.skipped.amount.packets;
}

/* One read of the ring has brought so many. False if the thread has time to sleep. */
bool sw_driver_read(SwDriver *driver, uint32_t packets);

/* Capture has found nothing to read. */
void sw_driver_silence(SwDriver *driver);

/* The interface is down, and capture will try again after `span`. Returns then. */
void sw_driver_outage(SwDriver *driver, SwTime span);

/* Capture has ended: inspects the backlog while there is time, and saves the rest. */
void sw_driver_finish(SwDriver *driver);

#endif
