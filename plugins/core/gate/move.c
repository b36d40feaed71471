/* SPDX-License-Identifier: GPL-2.0-only */
#include "core/gate/move.h"

#include "core/gate/drop.h"

/* Runs that one call may look at in each band, and records after which it begins no other flow. */
#define RUN_BUDGET    128
#define RECORD_BUDGET 256
/* Copying a flow of this size keeps the thread from capture for about a millisecond. */
#define MAX_FLOW_SIZE (4 * SW_MB)
#define MAX_FLOW_RUNS 64
/* What sw_backlog_push() leaves free, and a last cell that is partly filled. */
#define SPARE_CELLS 5

typedef struct {
    SwFlow *flow;
    uint64_t hash;
    SwTuple tuple;
    uint64_t size;
    uint32_t runs;
} Candidate;

void sw_gate_note_new_flow(SwGate *gate, uint64_t hash)
{
    const SwFlow *flow = gate->backlog.occupied ? sw_flow_table_find(&gate->table, hash) : NULL;

    if (flow && !flow->known && flow->waiting == 1)
        sw_gate_mark(gate, sw_flow_slot(&gate->table, flow), SW_MARK_MOVABLE);
}

SwTime sw_gate_delay(const SwGate *gate)
{
    SwTime delay = 0;

    for (SwBand band = SW_BAND_URGENT; band <= SW_BAND_TAILS; band++)
        delay = SW_MAX(delay, sw_age_of_turn(gate, band));
    return delay;
}

/* Every packet that it has had is in its own queue. */
static bool is_whole(const SwFlow *flow)
{
    return !flow->known && !flow->cut && !flow->holed && flow->account == 0 &&
           flow->shared_queue == 0 && flow->serial == flow->waiting;
}

static bool may_leave(const SwGate *gate, const SwFlow *flow)
{
    /* The archive's copies wait for this entry to learn the flow's class. */
    const bool awaits_class = gate->tap && !flow->memory_only && sw_stays_in_memory(gate, flow);

    return (sw_flow_marks(&gate->table, sw_flow_slot(&gate->table, flow)) & SW_MARK_MOVABLE) &&
           is_whole(flow) && !flow->ftp && !flow->quarantined && !awaits_class;
}

static bool measure_queue(const SwBacklog *backlog, Candidate *candidate)
{
    const SwFlow *flow = candidate->flow;

    for (const SwRun *run = sw_queue_last(backlog, flow->queue); run;
         run = sw_run_before(backlog, run)) {
        candidate->size += run->size;
        if (!run->simple || run->generation != flow->generation ||
            sw_run_state(backlog, run) != SW_RUN_READY || ++candidate->runs > MAX_FLOW_RUNS)
            return false;
    }
    return candidate->size <= MAX_FLOW_SIZE;
}

/* An entry has only a piece of the hash, so that comes from the flow's first packet. */
static bool find_candidate(SwGate *gate, const SwRun *run, Candidate *candidate)
{
    SwFlow *flow = run->simple ? sw_flow_at(&gate->table, run->slot) : NULL;
    SwHeaders headers;

    *candidate = (Candidate){ .flow = flow };
    if (!flow || run->queue != &flow->queue || sw_run_before(&gate->backlog, run) ||
        !may_leave(gate, flow) || !measure_queue(&gate->backlog, candidate))
        return false;

    const SwFrame frame = sw_record_frame(sw_run_peek(&gate->backlog, run));
    if (!sw_parse(&frame, &gate->config->parse, &headers))
        return false;
    candidate->tuple = headers.tuple;
    candidate->hash = sw_tuple_hash(&gate->labeller.key, &headers.tuple);
    return sw_flow_table_find(&gate->table, candidate->hash) == flow;
}

/* Returns the entry that the flow may take, or NULL. A move is not worth an open flow's. */
static SwFlow *find_room(SwGate *gate, const Candidate *candidate)
{
    SwFlowTable *table = &gate->table;
    SwFlow *entry = sw_flow_table_find(table, candidate->hash);

    if (!entry)
        entry = sw_flow_table_victim(table, candidate->hash, gate->now);
    if (!entry || entry->waiting > 0 ||
        (entry->packets > 2 && !sw_flow_closed(entry) &&
         !sw_flow_table_is_idle(table, entry, gate->now)))
        return NULL;
    return sw_pool_left(&gate->backlog.runs) > candidate->runs &&
                   sw_cells_reserve(&gate->backlog.cells,
                                    candidate->size +
                                        (size_t)(candidate->runs + SPARE_CELLS) * SW_CELL_SIZE)
               ? entry
               : NULL;
}

/* `seen_before` follows, so that the controllers take no move for arrivals. */
static void move_count(SwGate *from, SwGate *to, uint32_t length)
{
    sw_amount_take(&from->counts.seen, 1, length);
    sw_amount_add(&to->counts.seen, 1, length);
    from->seen_before--;
    to->seen_before++;
}

static void move_record(const SwMove *move, SwRun *run, const SwTuple *tuple, SwFlow *entry)
{
    SwGate *to = move->to;
    const SwRecord *stored = sw_run_peek(&move->from->backlog, run);
    const SwFrame frame = sw_record_frame(stored);
    const SwPlacement place = { &entry->queue, run->band,     run->memory_only,
                                run->service,  entry->client, tuple };
    SwRecord record = *stored;

    record.slot = sw_flow_slot(&to->table, entry);
    record.generation = entry->generation;
    record.order = to->arrivals++;
    move_count(move->from, to, record.length);
    if (sw_backlog_push(&to->backlog, place, &record, &frame, sw_flow_time(to->now)))
        entry->waiting++;
    else
        sw_account_drop(to, entry, &record, &frame, NULL, SW_REASON_SPOOL_FULL);
    sw_run_pop(&move->from->backlog, run, stored);
}

static void move_flow(const SwMove *move, const Candidate *candidate, SwFlow *entry)
{
    SwFlow *flow = candidate->flow;
    SwFlow moved = *flow;

    sw_start_flow(move->to, entry, candidate->hash);
    moved.generation = entry->generation;
    moved.waiting = moved.queue = 0;
    *entry = moved;
    for (SwRun *run; (run = sw_queue_first(&move->from->backlog, flow->queue));)
        move_record(move, run, &candidate->tuple, entry);
    flow->waiting = 0;
    sw_flow_table_vacate(&move->from->table, flow);
    move->from->counts.flows_moved++;
}

/* The oldest first. It goes on where it left off, or flows that must stay would block the rest. */
static SwTime move_band(const SwMove *move, SwBandList *band, long *records)
{
    SwTime earliest = SW_NEVER;
    Candidate candidate;

    if (!band->to_move)
        band->to_move = TAILQ_FIRST(&band->runs);
    for (unsigned left = RUN_BUDGET; left > 0 && *records > 0 && band->to_move; left--) {
        const SwRun *run = band->to_move;

        if (sw_run_age(move->from, run) < move->least_wait) {
            band->to_move = NULL;
            break;
        }
        band->to_move = TAILQ_NEXT(run, in_band);

        SwFlow *entry =
            find_candidate(move->from, run, &candidate) ? find_room(move->to, &candidate) : NULL;
        if (!entry || !move->redirect(move->context, candidate.hash))
            continue;
        earliest = SW_MIN(earliest, run->earliest);
        *records -= candidate.flow->waiting;
        move_flow(move, &candidate, entry);
    }
    return earliest;
}

SwTime sw_gate_move_flows(const SwMove *move, SwTime now)
{
    SwBandList *bands = move->from->backlog.bands;
    long records = RECORD_BUDGET;

    move->from->now = move->to->now = now;

    const SwTime postponed = move_band(move, &bands[SW_BAND_POSTPONED], &records);
    const SwTime urgent = move_band(move, &bands[SW_BAND_URGENT], &records);
    return SW_MIN(postponed, urgent);
}
