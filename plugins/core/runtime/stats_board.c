/* SPDX-License-Identifier: GPL-2.0-only */
#include "core/runtime/stats_board.h"

#include <stdlib.h>
#include <string.h>

SwStats sw_stats_at_rest(void)
{
    return (SwStats){ .gauges = { .step = SW_STEP_CALM,
                                  .limit = SW_NO_LIMIT,
                                  .watermark = SW_NEVER,
                                  .taken_at = SW_NEVER } };
}

bool sw_board_reserve(SwBoard *board, unsigned gates)
{
    pthread_mutex_lock(&board->lock);
    if (!board->gates && (board->gates = calloc(gates, sizeof(SwStats)))) {
        for (board->count = 0; board->count < gates; board->count++)
            board->gates[board->count] = sw_stats_at_rest();
    }
    const bool reserved = board->gates != NULL;
    pthread_mutex_unlock(&board->lock);
    return reserved;
}

void sw_board_free(SwBoard *board)
{
    free(board->gates);
}

void sw_stats_add(SwStats *total, const SwStats *gate)
{
    uint64_t sums[sizeof(SwCounts) / sizeof(uint64_t)];
    uint64_t terms[SW_COUNT(sums)];

    memcpy(sums, &total->counts, sizeof(sums));
    memcpy(terms, &gate->counts, sizeof(terms));
    for (size_t i = 0; i < SW_COUNT(sums); i++)
        sums[i] += terms[i];
    memcpy(&total->counts, sums, sizeof(sums));

    total->gauges = (SwGauges){
        .step = SW_MAX(total->gauges.step, gate->gauges.step),
        .limit = SW_MIN(total->gauges.limit, gate->gauges.limit),
        .delay = SW_MAX(total->gauges.delay, gate->gauges.delay),
        .oldest = SW_MAX(total->gauges.oldest, gate->gauges.oldest),
        .watermark = SW_MIN(total->gauges.watermark, gate->gauges.watermark),
        .taken_at = SW_MIN(total->gauges.taken_at, gate->gauges.taken_at),
        .forecast_delay = SW_MAX(total->gauges.forecast_delay, gate->gauges.forecast_delay),
        .forecast_peak_delay =
            SW_MAX(total->gauges.forecast_peak_delay, gate->gauges.forecast_peak_delay),
    };
    for (size_t i = 0; i < SW_TOP_FLOWS; i++)
        sw_top_list_offer(&total->heaviest, &gate->heaviest.list[i]);
}

static SwEpisodeNews follow_episode(SwBoard *board, SwTime now)
{
    const SwStats *total = &board->total;
    const bool was_overloaded = board->overloaded;
    SwEpisode *episode = &board->episode;

    board->overloaded = total->gauges.step > SW_STEP_CALM;
    if (board->overloaded && !was_overloaded)
        *episode =
            (SwEpisode){ .number = episode->number + 1, .start = now, .before = board->calm };
    /* Packets start to wait a little before that counts as an overload; they belong to it. */
    if (!board->overloaded && (was_overloaded || total->gauges.oldest < 10 * SW_MS)) {
        board->calm = *total;
        if (!was_overloaded)
            sw_amount_take(&board->calm.counts.deferred, total->counts.backlog.packets,
                           total->counts.backlog.bytes);
    }
    if (!board->overloaded && !was_overloaded)
        return SW_EPISODE_NO_NEWS;

    episode->end = now;
    episode->latest = *total;
    episode->peak_step = SW_MAX(episode->peak_step, total->gauges.step);
    /* Only a dry run has a forecast, and nothing waits in one. */
    const SwAmount waiting =
        total->counts.backlog.bytes > 0 ? total->counts.backlog : total->counts.forecast.waiting;
    episode->peak_delay =
        SW_MAX(episode->peak_delay, SW_MAX(total->gauges.oldest, total->gauges.forecast_delay));
    if (waiting.bytes > episode->peak_backlog.bytes)
        episode->peak_backlog = waiting;
    if (board->overloaded == was_overloaded)
        return SW_EPISODE_NO_NEWS;
    return board->overloaded ? SW_EPISODE_STARTED : SW_EPISODE_ENDED;
}

static void follow_history(SwBoard *board, uint64_t seen_before, SwTime now)
{
    if (board->started_at == 0)
        board->started_at = board->packet_at = board->marks[0].time = board->marks[1].time = now;
    if (board->total.counts.seen.packets != seen_before)
        board->packet_at = now;
    if (now - board->marks[0].time >= SW_RECENT_SPAN) {
        board->marks[1] = board->marks[0];
        board->marks[0] = (SwBoardMark){ now, board->total.counts };
    }
}

SwHistory sw_board_read_history(SwBoard *board)
{
    pthread_mutex_lock(&board->lock);
    const SwHistory history = { board->started_at, board->packet_at, board->marks[1],
                                board->episode };
    pthread_mutex_unlock(&board->lock);
    return history;
}

SwEpisodeNews sw_board_post(SwBoard *board, unsigned gate, const SwStats *stats, SwTime wall_now,
                            SwPostKind kind, SwEpisode *episode)
{
    if ((kind == SW_POST_IF_FREE ? pthread_mutex_trylock : pthread_mutex_lock)(&board->lock) != 0)
        return SW_EPISODE_NO_NEWS;
    board->gates[gate] = *stats;
    if (kind == SW_POST_FINAL) {
        board->gates[gate].gauges.step = SW_STEP_CALM;
        board->gates[gate].gauges.taken_at = SW_NEVER;
    }

    const uint64_t seen_before = board->total.counts.seen.packets;
    board->total = sw_stats_at_rest();
    for (unsigned i = 0; i < board->count; i++)
        sw_stats_add(&board->total, &board->gates[i]);
    follow_history(board, seen_before, stats->gauges.taken_at);

    const SwEpisodeNews news = follow_episode(board, wall_now);
    if (news != SW_EPISODE_NO_NEWS)
        *episode = board->episode;
    pthread_mutex_unlock(&board->lock);
    return news;
}

SwStats sw_board_read(SwBoard *board)
{
    pthread_mutex_lock(&board->lock);
    SwStats total = board->total;
    pthread_mutex_unlock(&board->lock);
    return total;
}

bool sw_board_try_read(SwBoard *board, SwStats *total)
{
    if (pthread_mutex_trylock(&board->lock) != 0)
        return false;
    *total = board->total;
    pthread_mutex_unlock(&board->lock);
    return true;
}
