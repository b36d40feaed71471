/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Where the gates post their figures for others to read. Each posts a consistent set, so the sum
 * balances too. The board also tells when the sensor as a whole enters and leaves an overload.
 */
#ifndef SW_STATS_BOARD_H
#define SW_STATS_BOARD_H

#include "core/gate/stats.h"

#include <pthread.h>

typedef enum { SW_EPISODE_NO_NEWS, SW_EPISODE_STARTED, SW_EPISODE_ENDED } SwEpisodeNews;

typedef struct {
    uint64_t number;
    SwTime start;
    SwTime end;
    SwStep peak_step;
    SwAmount peak_backlog;
    SwTime peak_delay;
    SwStats before; /* as of the last calm moment */
    SwStats latest;
} SwEpisode;

#define SW_RECENT_SPAN (60 * SW_SECOND)

typedef struct {
    SwTime time;
    SwCounts counts;
} SwBoardMark;

/* Its times are on the gates' clock, but for the episode's. */
typedef struct {
    SwTime started_at; /* 0 until a gate has posted */
    SwTime packet_at;  /* of the latest, or the start */
    SwBoardMark mark;  /* of one to two minutes ago, so that a check each minute misses no loss */
    SwEpisode episode; /* the latest; its number is 0 if there was none */
} SwHistory;

typedef struct {
    pthread_mutex_t lock;
    SwStats *gates;
    unsigned count;
    SwStats total;
    SwStats calm;
    bool overloaded;
    SwEpisode episode;
    SwTime started_at;
    SwTime packet_at;
    SwBoardMark marks[2]; /* the newer first */
} SwBoard;

/* The figures of no gate at all, and how those of one more add to them. */
SwStats sw_stats_at_rest(void);
void sw_stats_add(SwStats *total, const SwStats *gate);

/* Every gate's thread may call this; the first call counts. */
bool sw_board_reserve(SwBoard *board, unsigned gates);
void sw_board_free(SwBoard *board);

typedef enum {
    SW_POST_IF_FREE, /* it skips its turn rather than wait for a reader */
    SW_POST_SURELY,
    SW_POST_FINAL,
} SwPostKind;

/* With news, fills `episode`. */
SwEpisodeNews sw_board_post(SwBoard *board, unsigned gate, const SwStats *stats, SwTime wall_now,
                            SwPostKind kind, SwEpisode *episode);

/* The second gives up rather than wait. */
SwStats sw_board_read(SwBoard *board);
bool sw_board_try_read(SwBoard *board, SwStats *total);

SwHistory sw_board_read_history(SwBoard *board);

#endif
