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

typedef struct {
    pthread_mutex_t lock;
    SwStats *gates;
    unsigned count;
    SwStats total;
    SwStats calm;
    bool overloaded;
    SwEpisode episode;
} SwBoard;

#define SW_BOARD_INITIALIZER                                                                       \
    {                                                                                              \
        .lock = PTHREAD_MUTEX_INITIALIZER, .total.gauges = {                                       \
            .step = SW_STEP_CALM,                                                                  \
            .limit = SW_NO_LIMIT                                                                   \
        }                                                                                          \
    }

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

#endif
