/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * One gate between a base module and one of Snort's packet threads.
 *
 * A base module blocks while its link is silent, and has few messages. So a reader thread empties
 * it into the gate, and Snort's thread serves the gate. They take one lock for each batch, and
 * neither holds it while it waits or inspects. A file needs no reader.
 */
#ifndef SW_DAQ_INSTANCE_H
#define SW_DAQ_INSTANCE_H

#include "core/runtime/watermark.h"
#include "daq/messages.h"
#include "daq/process.h"

#define SW_DAQ_BATCH 64

typedef struct {
    SwDaqProcess *process;
    DAQ_InstanceAPI_t base;
    unsigned index; /* on the board */
    char interface[64];
    uint16_t link_type;
    SwTime timeout; /* of a receive; or SW_NEVER */
    pthread_t reader;
    bool has_reader;
    atomic_bool stopping;

    pthread_mutex_t lock; /* over these */
    pthread_cond_t wake;
    SwGate *gate;
    SwDaqMessages messages;
    SwTime now;
    SwWatermark watermark;
    uint32_t sent; /* these two count messages, and wrap */
    uint32_t finished;
    uint32_t allowance; /* messages that may be ready */
    bool interrupted;
    bool attended;      /* Snort is taking packets, and is not about to stop */
    DAQ_RecvStatus end; /* of the base module's packets, or DAQ_RSTAT_OK */
    DAQ_Stats_t base_stats;

    /* Snort's thread's. */
    STAILQ_HEAD(, SwDaqMessage) finalized;
    unsigned batch;     /* the size of its latest */
    int64_t busy_since; /* these three in nanoseconds */
    int64_t packet_since;
    int64_t cost_ns; /* of a packet, on average */
    SwStopwatch stopwatch;
    DAQ_Stats_t own_stats;
    DAQ_Stats_t stats_at_reset;
} SwDaqInstance;

/* All fields up to `timeout` must be set, and the messages. `instances` is how many there are. */
bool sw_instance_init(SwDaqInstance *instance, unsigned instances, SwError *error);

/* Under the lock. */
void sw_instance_admit(SwDaqInstance *instance, const DAQ_Msg_t *const *batch, unsigned count);
void sw_instance_tick(SwDaqInstance *instance);

/* Once no other thread uses it: saves the backlog, and reports what became of it. */
void sw_instance_save(SwDaqInstance *instance);

#endif
