/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A gate on a simulated clock, in front of a simulated engine.
 *
 * Whatever the test, the rig checks the gate's promises: packets come unchanged, in order within
 * their flow and within max-delay; the counts balance; memory stays within its limit; no hold
 * outlasts a drain; and by then every loss has been reported for its flow, and in a gap.
 */
#ifndef RIG_H
#define RIG_H

#include "core/gate/offload.h"
#include "core/gate/state.h"
#include "packets.h"
#include "scratch.h"
#include "unit.h"

/* What the engine knows of a connection. */
typedef struct {
    uint64_t first_number; /* that was sent */
    uint32_t sent;
    bool from_start; /* the engine had that one */
    uint64_t last_number;
    uint32_t slot;
    uint32_t packets;
    uint32_t packets_at_cut;
    unsigned advice; /* of the latest packet */
    unsigned notices;
    bool held;
    bool malformed;
    SwLoss loss;
} Seen;

typedef struct {
    SwConfig config;
    bool offline;
    unsigned gates; /* that share the memory, if more than this one */
    SwGate *gate;
    SwDisk *disk;
    Scratch scratch;
    Scratch outbox; /* if the configuration names it */
    SwShared shared;
    SwTime now;
    double credit; /* the work that the engine has room for; INFINITY at first */
    double speed;  /* work for each millisecond of rig_run() */
    bool offloads; /* the host agrees to discard cut flows */
    unsigned offloads_asked;
    SwOffload offload; /* the latest */
    SwEngineFill *engine_fill;
    bool broken; /* deliveries fail */
    bool was_broken;
    uint64_t sent;
    uint64_t delivered;
    unsigned events[SW_EVENT_COSTLY_SOURCE + 1];
    SwFlowEvent last_event;
    SwAmount gaps;
    uint64_t refusals; /* in those */
    uint16_t *id_in_slot;
    Seen seen[UINT16_MAX + 1];
} Rig;

/* Lines that the disk thread has logged since the latest rig_start(). */
extern atomic_uint rig_troubles;
extern atomic_uint rig_recoveries;

/* Adjust the configuration between these two. */
Rig *rig_create(SwMode mode, bool with_disk);
void rig_start(Rig *rig);

/* With helpers that keep up for as long as there is room. */
void rig_add_outbox(Rig *rig);

SwClass *rig_add_class(Rig *rig, const char *expression);

/* Stops the disk thread, and leaves its folder to be looked at. */
Survey rig_stop_disk(Rig *rig);
void rig_destroy(Rig *rig);

void rig_admit(Rig *rig, SwFrame frame);
void rig_send(Rig *rig, Connection *connection, int side, unsigned flags, uint32_t payload);
void rig_send_data(Rig *rig, Connection *connection, unsigned packets); /* 1000 bytes each */
Connection rig_connect(Rig *rig, uint16_t id, uint16_t port);           /* 3 packets */

/* Sends data, and says whether all of it escaped being discarded on arrival. */
bool rig_passes(Rig *rig, Connection *connection, unsigned packets);

void rig_mark(Rig *rig, uint16_t id, unsigned marks);

/* Lets time pass, in which the engine works at its speed. */
void rig_run(Rig *rig, unsigned milliseconds);

/* Waits until the disk thread has no job of the gate's. */
void rig_await_disk(Rig *rig);

/* The disk thread deletes the context in its own time, once the backlog has gone. */
void rig_await_empty_disk(Rig *rig);
void rig_save(Rig *rig);

/* Serves all that waits. */
void rig_drain(Rig *rig);

SwCounts rig_counts(const Rig *rig);

#endif
