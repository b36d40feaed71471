/* SPDX-License-Identifier: GPL-2.0-only */
/* One gate, and the channel from it to one engine. It is that gate's SwHost. */
#ifndef SW_FEED_H
#define SW_FEED_H

#include "intake/channel.h"
#include "intake/dropper.h"

typedef struct {
    SwChannel channel;
    SwGate *gate;
    atomic_bool attended; /* the consumer sets it while it can take packets */

    /* The rest is the capture thread's. */
    bool was_attended;
    bool overloaded; /* as of the latest post */
    const SwParseOptions *parse;
    SwBoard *board;
    unsigned index;     /* on the board */
    SwDropper *dropper; /* NULL without a kernel filter */
    SwTime now;
    /* The packet being admitted. */
    const SwFrame *frame;
    const SwLabel *label;
    SwPort *port;
} SwFeed;

/* The board, index and dropper must be set. The feed must not move afterwards. */
bool sw_feed_init(SwFeed *feed, SwGateSetup setup, SwBell *bell, SwTime now, SwError *error);
void sw_feed_free(SwFeed *feed);

bool sw_feed_has_room(SwFeed *feed);

void sw_feed_admit(SwFeed *feed, SwPort *port, const SwFrame *frame, const SwLabel *label,
                   SwTime now);

/*
 * Fills the channel from the backlog, for a bounded time, and wakes the consumer. Returns how soon
 * to come back; SW_NEVER with no backlog.
 */
SwTime sw_feed_serve(SwFeed *feed, SwTime now);

/* Posts the gate's figures on the board, and passes on any news of an overload. */
void sw_feed_post(SwFeed *feed, SwTime wall_now, bool final);

#endif
