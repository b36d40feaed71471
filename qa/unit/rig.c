/* SPDX-License-Identifier: GPL-2.0-only */
#include "rig.h"

#include "core/base/clock.h"
#include "core/gate/account.h"
#include "faults.h"

#include <isa-l/crc.h>
#include <math.h>
#include <stdlib.h>

/* Only turns a deadlock into a failure. */
#define PATIENCE (60 * SW_SECOND)

atomic_uint rig_troubles;
atomic_uint rig_recoveries;

/* Travels in the host's flags, and covers the frame and the rest of its origin. */
static uint16_t fingerprint(const SwFrame *frame)
{
    SwOrigin origin = frame->origin;

    origin.host_flags = 0;
    return crc16_t10dif(crc16_t10dif(0, frame->data, frame->length), (const uint8_t *)&origin,
                        sizeof(origin));
}

static bool has_room(void *context)
{
    return ((Rig *)context)->credit > 0;
}

static bool deliver(void *context, const SwFrame *frame, const SwAdvice *advice)
{
    Rig *rig = context;
    Seen *seen = &rig->seen[frame->origin.tenant];
    const double work = sw_work((SwAmount){ 1, frame->length });

    rig->was_broken |= rig->broken;
    if (rig->broken)
        return false;
    assert_int_equal(frame->origin.host_flags, fingerprint(frame));
    assert_in_range(frame->origin.number, seen->last_number + 1, rig->sent);
    /* Packets that close a connection have no payload here, and may be late. */
    if (frame->length > TCP_HEADERS_SIZE && !rig->offline)
        assert_in_range(rig->now - frame->origin.timestamp, 0, rig->config.max_delay);
    seen->from_start |= frame->origin.number == seen->first_number && advice->slot != SW_NO_SLOT;
    seen->last_number = frame->origin.number;
    seen->slot = advice->slot;
    seen->advice = advice->flags;
    seen->held = advice->flags & SW_ADVICE_HOLD;
    seen->packets++;
    rig->delivered++;
    rig->credit -= work;
    if (rig->speed > 0)
        sw_gate_charge(rig->gate, advice->fate, (int64_t)(work / rig->speed * 1e6));
    if (advice->slot != SW_NO_SLOT)
        rig->id_in_slot[advice->slot] = (uint16_t)frame->origin.tenant;
    return true;
}

static bool notify(void *context, const SwNotice *notice)
{
    Rig *rig = context;
    Seen *seen = &rig->seen[rig->id_in_slot[notice->slot]];

    seen->notices |= notice->flags;
    if (notice->flags & SW_NOTICE_CUT)
        seen->packets_at_cut = seen->packets;
    if (notice->flags & (SW_NOTICE_HOLD | SW_NOTICE_RELEASE))
        seen->held = notice->flags & SW_NOTICE_HOLD;
    sw_loss_add(&seen->loss, &notice->loss);
    return true;
}

static void report(void *context, const SwFlowEvent *event)
{
    Rig *rig = context;

    rig->events[event->kind]++;
    rig->last_event = *event;
}

static bool report_gaps(void *context, const SwGapBatch *batch)
{
    Rig *rig = context;

    for (const SwGap *gap = batch->list; gap < batch->list + batch->count; gap++) {
        sw_amount_add(&rig->gaps, gap->amount.packets, gap->amount.bytes);
        rig->refusals += gap->refused;
    }
    return true;
}

static bool offload(void *context, const SwOffload *request)
{
    Rig *rig = context;

    rig->offloads_asked++;
    rig->offload = *request;
    return true;
}

static void log_line(bool trouble, const char *message)
{
    (void)message;
    ++*(trouble ? &rig_troubles : &rig_recoveries);
}

Rig *rig_create(SwMode mode, bool with_disk)
{
    Rig *rig = calloc(1, sizeof(*rig));

    if (!rig)
        abort();
    faults_plan(FAULT_NONE, 0);
    rig->config = sw_config_defaults();
    rig->config.mode = mode;
    rig->config.flow_memory = SW_MB;
    rig->config.spool_memory = 24 * SW_MIN_BLOCK_SIZE;
    rig->config.disk.max_size = 64 * SW_MB;
    rig->config.disk.reserve = 0;
    rig->now = 1000 * SW_SECOND;
    rig->credit = INFINITY;
    if (with_disk) {
        scratch_create(&rig->scratch);
        rig->config.disk.directory = rig->scratch.path;
    }
    return rig;
}

void rig_start(Rig *rig)
{
    SwError error;

    rig_troubles = rig_recoveries = 0;
    if (rig->config.disk.directory) {
        rig->disk = sw_disk_open(&rig->config.disk, log_line, &error);
        assert_non_null(rig->disk);
    }

    if (rig->config.outbox.directory) {
        rig->shared.outbox =
            sw_outbox_open(&rig->config.outbox, &rig->config.disk, true, log_line, &error);
        assert_non_null(rig->shared.outbox);
    }

    rig->shared.config = &rig->config;
    rig->shared.disk = rig->disk;
    rig->shared.engine_fill = rig->engine_fill;
    assert_true(sw_shared_allocate(&rig->shared, SW_MAX(rig->gates, 1), false, &error));

    const SwGateSetup setup = {
        .shared = &rig->shared,
        .host = { rig, has_room, deliver, notify, report, rig->offloads ? offload : NULL,
                  .report_gaps = report_gaps },
        .interface = "test0",
        .engines = 1,
        .offline = rig->offline,
    };
    rig->gate = sw_gate_create(&setup, rig->now, &error);
    assert_non_null(rig->gate);
    rig->id_in_slot = calloc(sw_gate_slots(rig->gate), sizeof(uint16_t));
}

void rig_add_outbox(Rig *rig)
{
    scratch_create(&rig->outbox);
    rig->config.outbox.directory = rig->outbox.path;
}

SwClass *rig_add_class(Rig *rig, const char *expression)
{
    SwError error;
    SwClass *added = sw_classes_add(&rig->config.classes, expression, &error);

    assert_non_null(added);
    return added;
}

Survey rig_stop_disk(Rig *rig)
{
    if (rig->disk)
        assert_true(sw_disk_close(rig->disk));
    rig->disk = rig->shared.disk = NULL;
    return scratch_survey(&rig->scratch, NULL, NULL);
}

void rig_destroy(Rig *rig)
{
    if (rig->config.disk.directory) {
        rig_stop_disk(rig);
        scratch_remove(&rig->scratch);
    }
    if (rig->shared.outbox) {
        assert_true(sw_outbox_close(rig->shared.outbox));
        scratch_remove(&rig->outbox);
    }
    sw_gate_destroy(rig->gate);
    sw_arena_free(&rig->shared.arena);
    sw_classes_free(&rig->config.classes);
    free(rig->id_in_slot);
    free(rig);
}

SwCounts rig_counts(const Rig *rig)
{
    const SwCounts n = sw_gate_stats(rig->gate).counts;

    assert_int_equal(n.seen.packets, rig->sent);
    assert_int_equal(n.inspected.packets, rig->delivered + n.shipped.inspected.packets);
    assert_int_equal(n.seen.packets, n.inspected.packets + n.discarded.packets + n.lost.packets +
                                         n.backlog.packets);
    assert_int_equal(n.seen.bytes,
                     n.inspected.bytes + n.discarded.bytes + n.lost.bytes + n.backlog.bytes);
    assert_in_range(n.backlog.packets, 0, n.seen.packets);
    assert_in_range(n.memory_used, 0, rig->config.spool_memory);
    return n;
}

void rig_admit(Rig *rig, SwFrame frame)
{
    frame.origin.timestamp = rig->now;
    frame.origin.number = ++rig->sent;
    frame.origin.host_flags = fingerprint(&frame);
    if (rig->seen[frame.origin.tenant].sent++ == 0)
        rig->seen[frame.origin.tenant].first_number = rig->sent;
    sw_gate_admit(rig->gate, &frame, rig->now, false);
    rig_counts(rig);
}

void rig_send(Rig *rig, Connection *connection, int side, unsigned flags, uint32_t payload)
{
    rig->seen[connection->id].malformed |= connection->malformed;
    rig_admit(rig, packet(connection, side, flags, payload));
}

void rig_send_data(Rig *rig, Connection *connection, unsigned packets)
{
    while (packets-- > 0)
        rig_send(rig, connection, SERVER, ACK, 1000);
}

Connection rig_connect(Rig *rig, uint16_t id, uint16_t port)
{
    const uint64_t random = sw_rehash(rig->sent, id);
    Connection connection = { id, port, { (uint32_t)random, (uint32_t)(random >> 32) }, false };

    rig_send(rig, &connection, CLIENT, SYN, 0);
    rig_send(rig, &connection, SERVER, SYN | ACK, 0);
    rig_send(rig, &connection, CLIENT, ACK, 0);
    return connection;
}

bool rig_passes(Rig *rig, Connection *connection, unsigned packets)
{
    const uint64_t before = rig_counts(rig).discarded.packets;

    rig_send_data(rig, connection, packets);
    return rig_counts(rig).discarded.packets == before;
}

void rig_mark(Rig *rig, uint16_t id, unsigned marks)
{
    assert_true(rig->seen[id].packets > 0);
    sw_gate_mark(rig->gate, rig->seen[id].slot, marks);
}

void rig_run(Rig *rig, unsigned milliseconds)
{
    while (milliseconds-- > 0) {
        rig->now += SW_MS;
        rig->credit = fmin(rig->credit, 0) + rig->speed;
        sw_gate_tick(rig->gate, rig->now);
        while (sw_gate_serve(rig->gate, rig->now) == SW_SERVED)
            continue;
        rig_counts(rig);
    }
}

static void wait_a_little(SwTime since)
{
    assert_true(sw_clock_steady() - since < PATIENCE);
    sw_clock_sleep(50);
}

void rig_await_disk(Rig *rig)
{
    const SwTime start = sw_clock_steady();

    /* Only one tick: on a full disk, each may ask for more. */
    for (sw_gate_tick(rig->gate, rig->now); rig->gate->backlog.blocks.jobs_out > 0;
         sw_writeback_pump(&rig->gate->backlog, rig->now))
        wait_a_little(start);
}

void rig_await_empty_disk(Rig *rig)
{
    for (const SwTime start = sw_clock_steady(); sw_disk_stats(rig->disk).used > 0;) {
        rig_run(rig, 1); /* the gate gives up its context at a tick */
        wait_a_little(start);
    }
}

void rig_save(Rig *rig)
{
    rig->credit = INFINITY; /* what is saved is reported through the engine */
    for (const SwTime start = sw_clock_steady(); !sw_gate_save(rig->gate, rig->now, false);)
        wait_a_little(start);
}

/* It cannot hold for flows with no entry, nor for a lost run that several flows shared. */
static void check_losses(const Rig *rig)
{
    const SwGate *gate = rig->gate;

    if (gate->counts.untracked > 0 || gate->unread_losses > 0 || gate->bloom.cells ||
        gate->counts.offloaded.packets > 0 || rig->config.dry_run || rig->was_broken)
        return;
    for (size_t id = 0; id < SW_COUNT(rig->seen); id++) {
        const Seen *seen = &rig->seen[id];

        if (seen->from_start && !seen->malformed &&
            seen->packets + sw_loss_amount(&seen->loss).packets != seen->sent)
            fail_msg("connection %zu: %u sent, %u inspected and %lu reported", id, seen->sent,
                     seen->packets, (unsigned long)sw_loss_amount(&seen->loss).packets);
    }
}

static void check_gaps(Rig *rig)
{
    const SwCounts counts = rig_counts(rig);

    while (rig->gate->gaps->used > 0)
        sw_report_gaps(rig->gate, SW_GAP_ENTRIES);
    assert_int_equal(rig->gaps.packets, counts.discarded.packets + counts.lost.packets);
    assert_int_equal(rig->gaps.bytes, counts.discarded.bytes + counts.lost.bytes);
    assert_int_equal(rig->refusals, rig->config.dry_run ? 0 : counts.flows_refused);
}

void rig_drain(Rig *rig)
{
    const SwTime start = sw_clock_steady();
    const SwBacklog *backlog = &rig->gate->backlog;

    rig->credit = INFINITY;
    while (backlog->occupied != 0) {
        if (sw_gate_serve(rig->gate, rig->now) != SW_SERVED) {
            sw_backlog_seal(&rig->gate->backlog);
            sw_writeback_note_stall(&rig->gate->backlog, false);
            wait_a_little(start);
        }
        rig_counts(rig);
    }
    rig->now += 300 * SW_MS;
    rig_await_disk(rig);
    assert_int_equal(rig_counts(rig).backlog.packets, 0);
    assert_int_equal(rig_counts(rig).memory_used, 0);
    assert_int_equal(backlog->runs.used + backlog->blocks.blocks.used, 0);
    for (size_t id = 0; id < SW_COUNT(rig->seen); id++) {
        if (rig->seen[id].held)
            fail_msg("connection %zu is still held", id);
    }
    check_losses(rig);
    check_gaps(rig);
}
