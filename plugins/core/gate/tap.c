/* SPDX-License-Identifier: GPL-2.0-only */
#include "core/gate/tap.h"

#include "core/gate/enqueue.h"

#include <stdlib.h>

#define BUFFER_MEMORY (16 * SW_MB) /* for all gates */
#define LONGEST_OPEN  (2 * SW_SECOND)
/* Paging out begins at a half, so beyond this the disk is behind. */
#define SPOOL_BEHIND 0.6
/* An ACK belongs to a head until it is so far past it, and each packet uses up so much of one. */
#define ACK_MARGIN     3000
#define REACH_A_PACKET 16
/* A flow's class is known at its first answer, for which its packets wait up to twice this. */
#define ANSWER_TIME (SW_SECOND / 2)

typedef struct SwTap {
    SwJournal journal;
    uint32_t order;
    bool yielding;
    /* These two until a note in the archive says so. */
    uint64_t skipped;
    uint64_t withheld;
    SwPool waiting_memory;
    SwBlockHeader *unanswered[2]; /* the one that fills, and the one before */
    SwTime next_turn;
} Tap;

bool sw_tap_init(SwGate *gate)
{
    SwShared *shared = gate->setup.shared;

    if (!shared->archive)
        return true;

    const uint32_t block_size = sw_archive_block_size(shared->archive);
    const SwJournalConfig journal = { sw_archive_submit,
                                      shared->archive,
                                      gate->setup.interface,
                                      block_size,
                                      (uint32_t)SW_CLAMP(BUFFER_MEMORY / shared->gates / block_size,
                                                         4, SW_MAX_JOURNAL_BUFFERS),
                                      sw_gate_is_live(gate) ? SW_WAIT_NEVER : SW_WAIT_FOR_BUFFER };
    Tap *tap = gate->tap = calloc(1, sizeof(*tap));
    if (!tap || !sw_journal_init(&tap->journal, &journal))
        return false;
    if (!sw_pool_init(&tap->waiting_memory, SW_MAX_BLOCK_SIZE, 2, sw_gate_is_live(gate)))
        return false;
    for (size_t i = 0; i < SW_COUNT(tap->unanswered); i++)
        sw_block_begin(tap->unanswered[i] = sw_pool_get(&tap->waiting_memory), "");
    return true;
}

void sw_tap_free(SwGate *gate)
{
    if (!gate->tap)
        return;
    sw_journal_free(&gate->tap->journal);
    sw_pool_free(&gate->tap->waiting_memory);
    free(gate->tap);
}

static void put_frame(SwRecord *record, const SwFrame *frame)
{
    uint8_t *data = (uint8_t *)(record + 1);

    sw_frame_copy(frame, data, record->length);
    memset(data + record->length, 0, -record->length & 7);
}

static void skip(SwGate *gate, uint64_t packets)
{
    gate->tap->skipped += packets;
    gate->counts.archive.skipped += packets;
}

static void withhold(SwGate *gate)
{
    gate->tap->withheld++;
    gate->counts.archive.withheld++;
}

static void copy(SwGate *gate, const SwRecord *record, const SwFrame *frame)
{
    SwRecord *added = gate->tap->yielding ? NULL : sw_journal_add(&gate->tap->journal, record);

    if (!added) {
        skip(gate, 1);
        return;
    }
    added->released = 0;
    put_frame(added, frame);
    gate->counts.archive.packets++;
}

/* A flow that has had no answer by now is classed by its one side. */
static void turn_over(SwGate *gate)
{
    Tap *tap = gate->tap;
    SwBlockHeader *older = tap->unanswered[1];

    for (uint32_t at = sizeof(*older); at < older->end;
         at += sw_record_size(sw_record_at(older, at))) {
        const SwRecord *record = sw_record_at(older, at);
        const SwFlow *flow = sw_flow_of_record(gate, record);
        const SwFrame frame = sw_record_frame(record);

        if (flow->generation == record->generation && !flow->memory_only)
            copy(gate, record, &frame);
        else
            withhold(gate);
    }
    sw_block_begin(older, "");
    tap->unanswered[1] = tap->unanswered[0];
    tap->unanswered[0] = older;
    tap->next_turn = gate->now + ANSWER_TIME;
}

static uint32_t reach_of(const SwArrival *arrival)
{
    const SwPosition *position = &arrival->position;
    const SwFlow *flow = arrival->flow;

    if (!flow)
        return 0;

    const uint64_t unneeded = (uint64_t)position->in_flight + ACK_MARGIN;
    const uint32_t of_peer = flow->sent[!position->side];
    const uint64_t acknowledged = position->advances ? 0 : of_peer - SW_MIN(unneeded, of_peer);
    const uint64_t by_packets = (uint64_t)position->packets * REACH_A_PACKET;
    const uint64_t by_bytes = SW_MAX(position->sent, acknowledged);
    return (uint32_t)SW_MIN(SW_MAX(by_bytes, by_packets), UINT32_MAX - 1);
}

void sw_tap_packet(SwGate *gate, const SwArrival *arrival)
{
    Tap *tap = gate->tap;
    const SwFlow *flow = arrival->flow ? arrival->flow : arrival->bystander;
    SwRecord record = arrival->record;

    record.order = tap->order++;
    record.reach = reach_of(arrival);
    if (!arrival->flow)
        record.serial = 1; /* it opens nothing */
    else if ((arrival->label->headers.tcp_flags & (SW_TCP_SYN | SW_TCP_ACK)) == SW_TCP_SYN)
        record.reach = record.serial = 0; /* on reused ports, the next flow starts at its answer */
    if (!sw_stays_in_memory(gate, flow))
        copy(gate, &record, arrival->frame);
    else if (!arrival->flow || flow->memory_only)
        withhold(gate);
    else if (sw_block_has_room(tap->unanswered[0], SW_MAX_BLOCK_SIZE, &record))
        put_frame(sw_block_add(tap->unanswered[0], &record), arrival->frame);
    else
        skip(gate, 1);
}

static void write_note(SwGate *gate, uint32_t kind, uint64_t *packets)
{
    const SwRecord note = { .origin = { gate->latest_timestamp, .number = *packets },
                            .payload = kind,
                            .notice = true };

    if (*packets > 0 && sw_journal_add(&gate->tap->journal, &note))
        *packets = 0;
}

bool sw_tap_tick(SwGate *gate, bool finally)
{
    Tap *tap = gate->tap;
    const SwBacklog *backlog = &gate->backlog;

    /* A spool that is full, and not slow, would gain nothing. */
    tap->yielding = sw_gate_is_live(gate) && backlog->blocks.dirty > 0 && !backlog->blocks.full &&
                    sw_backlog_fill(backlog) > SPOOL_BEHIND && !finally;
    for (int turn = 0; turn < 2 && (finally || gate->now >= tap->next_turn); turn++)
        turn_over(gate);
    gate->counts.archive.packets -= tap->journal.unwritten;
    skip(gate, tap->journal.unwritten);
    tap->journal.unwritten = 0;
    write_note(gate, SW_NOTE_SKIPPED, &tap->skipped);
    write_note(gate, SW_NOTE_WITHHELD, &tap->withheld);

    /* A file's time may pass much faster than its blocks fill. */
    const SwTime longest = finally ? 0 : sw_gate_is_live(gate) ? LONGEST_OPEN : SW_NEVER / 2;
    return sw_journal_tick(&tap->journal, gate->now, longest) && tap->journal.unwritten == 0;
}
