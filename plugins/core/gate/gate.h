/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The gate: for each packet, inspect now, defer, or discard.
 *
 * An arriving packet goes through classify.c, and then enqueue.c or drop.c. dequeue.c chooses what
 * the engine gets next, and evict.c what gives up its room. One thread calls them all and owns
 * every field, so the packet path has no locks. Engine threads touch only the marks and the meter.
 *
 * It guarantees that a flow's packets reach the engine in order, that every packet is counted,
 * and that no call blocks or allocates. It knows no engine and reads no clock.
 */
#ifndef SW_GATE_H
#define SW_GATE_H

#include "core/archive/archive.h"
#include "core/gate/commands.h"
#include "core/gate/engine.h"
#include "core/gate/stats.h"
#include "core/outbox/outbox.h"
#include "core/packet/label.h"
#include "core/policy/cost.h"
#include "core/policy/model.h"
#include "core/queue/arena.h"
#include "core/store/disk.h"

typedef struct SwGate SwGate;

/* How near the engine is to a cap on its memory, 0 to 1. */
typedef double SwEngineFill(void);

/* What all the gates of a process share. */
typedef struct {
    const SwConfig *_Atomic config; /* gates take up another within an interval */
    SwHashKey key;
    SwDisk *disk;              /* or NULL */
    SwArchive *archive;        /* or NULL */
    SwOutbox *outbox;          /* or NULL */
    SwCauses *causes;          /* or NULL */
    SwEngineFill *engine_fill; /* or NULL */
    SwTriageShared *triage;    /* or NULL */
    int64_t (*clock_ns)(void); /* to time a sample of scans; or NULL */
    SwOffenders offenders;
    SwCommands commands;
    SwArena arena;
    unsigned gates;
    uint64_t memory_share; /* of `spool.memory` for each, or the least that a gate needs */
} SwShared;

/* Sets up the arena for so many gates. `config` and `disk` must be set. */
bool sw_shared_allocate(SwShared *shared, unsigned gates, bool prefault, SwError *error);

typedef struct {
    SwShared *shared;
    SwHost host;
    const char *interface;
    double engines; /* engine threads for each gate */
    bool offline;   /* reading a file: there is no load, and the host waits for room */
    bool simulated; /* the clock and the engine's speed are; it waits for the disk, to repeat
                       exactly */
} SwGateSetup;

SwGate *sw_gate_create(const SwGateSetup *setup, SwTime now, SwError *error);

/* The disk thread must have stopped. */
void sw_gate_destroy(SwGate *gate);

/* With `hurry`, capture is behind: the packet is queued even if it is next in line. */
void sw_gate_admit(SwGate *gate, const SwFrame *frame, SwTime now, bool hurry);

/*
 * The same in steps, for a host that labels frames with the gate's options. With a batch, it should
 * run each step some frames ahead of the next, so that their cache misses overlap.
 */
void sw_gate_prefetch(const SwGate *gate, const SwLabel *label);
void sw_gate_locate(const SwGate *gate, SwLabel *label);
void sw_gate_admit_located(SwGate *gate, const SwFrame *frame, const SwLabel *label, SwTime now,
                           bool hurry);

/*
 * On standby, the host may give so many packets to the engine without a word to the gate. It
 * reports them before any other call, and has the engine count the flows that they open.
 */
typedef struct {
    SwAmount amount;
    uint64_t unparsed;
    SwTime latest_timestamp;
} SwSkipped;

uint32_t sw_gate_may_skip(const SwGate *gate);
void sw_gate_note_skipped(SwGate *gate, const SwSkipped *skipped);
void sw_gate_count_flow(SwGate *gate);

/* For an engine thread that has found a flow which the gate must know of. */
void sw_gate_end_standby(SwGate *gate);

static const SwAdvice sw_standby_advice = { SW_NO_SLOT,
                                            .flags = SW_ADVICE_CALM | SW_ADVICE_STANDBY };

typedef enum {
    SW_SERVED,
    SW_SERVE_EMPTY, /* or all that waits is set aside for now */
    SW_SERVE_WAIT,  /* for the disk, or for the engine to have room */
} SwServeResult;

/* Deals with the one record whose turn it is. */
SwServeResult sw_gate_serve(SwGate *gate, SwTime now);

/* Keeps the controllers and the disk going. Call it often. True if there are new figures. */
bool sw_gate_tick(SwGate *gate, SwTime now);

/* Capture's running totals, in which `packets` includes `drops`. */
void sw_gate_note_drops(SwGate *gate, uint64_t packets, uint64_t drops);

/* While capture can barely keep up, triage pauses: a guess is not worth a lost packet. */
void sw_gate_note_strain(SwGate *gate, bool strained);

/* Capture has nothing older than `timestamp` left to give. */
void sw_gate_note_silence(SwGate *gate, SwTime timestamp);

/* The wait for an engine that has yet to start is no load, so only a full spool sheds then. */
void sw_gate_note_engine(SwGate *gate, bool present);

/* If so, the host should let capture wait for the engine, as it would without a gate. */
bool sw_gate_is_passing(const SwGate *gate);

/* For a host that reads a file: serve until this is false, and no packet will lack room. */
bool sw_gate_is_crowded(const SwGate *gate);

/* The input has ended. All that waits may now be served; a live gate stores it first. */
void sw_gate_unplug(SwGate *gate);

/*
 * For shutdown: call until they return true, or with `give_up`. The first only stores the backlog.
 * The second does that too, and then reports what is saved and what is lost.
 */
bool sw_gate_store(SwGate *gate, SwTime now);
bool sw_gate_save(SwGate *gate, SwTime now, bool give_up);

SwStats sw_gate_stats(const SwGate *gate);

/* Every slot in advice or a notice is below this. */
uint32_t sw_gate_slots(const SwGate *gate);

/* These two are for engine threads. The first returns the flow's earlier SW_MARK_* bits. */
unsigned sw_gate_mark(SwGate *gate, uint32_t slot, unsigned marks);
void sw_gate_charge(SwGate *gate, SwFate fate, int64_t nanoseconds);

#endif
