/* SPDX-License-Identifier: GPL-2.0-only */
#include "afpacket/merge.h"

#define HELD_NAP SW_MS

static SwSocket *find_oldest(SwMerge *merge, SwTime wall_now, SwFrame *frame)
{
    SwSocket *oldest = NULL;
    bool doubt = false;

    for (SwSocket *sock = merge->list; sock < merge->list + merge->count; sock++) {
        SwFrame candidate;

        if (!sw_socket_peek(sock, &candidate, 1)) {
            doubt |= !sock->down;
        } else if (!oldest || candidate.origin.timestamp < frame->origin.timestamp) {
            oldest = sock;
            *frame = candidate;
        }
    }
    if (!oldest || !doubt)
        return oldest;

    /*
     * The kernel may still be filling a block with the other half of this frame's flow. A frame
     * from the future means that the clock was set back, and waits for nothing.
     */
    const SwTime age = wall_now - frame->origin.timestamp;
    return age < merge->latency && age > -merge->latency && !sw_socket_is_half_full(oldest)
               ? NULL
               : oldest;
}

unsigned sw_merge_peek(SwMerge *merge, SwTime wall_now, SwSocket **sock, SwFrame *frames,
                       unsigned most)
{
    if (merge->count == 1)
        return sw_socket_peek(*sock = merge->list, frames, most);
    *sock = find_oldest(merge, wall_now, frames);
    return *sock != NULL;
}

SwTime sw_merge_horizon(SwMerge *merge, SwTime wall_now)
{
    SwTime horizon = wall_now - merge->latency;
    SwFrame frame;

    for (unsigned i = 0; i < merge->count; i++) {
        if (sw_socket_peek(&merge->list[i], &frame, 1))
            horizon = SW_MIN(horizon, frame.origin.timestamp);
    }
    return horizon;
}

void sw_merge_wait(SwMerge *merge, SwTime timeout)
{
    struct pollfd sockets[SW_MAX_PORTS];
    SwFrame frame;

    for (unsigned i = 0; i < merge->count; i++) {
        const bool held = sw_socket_peek(&merge->list[i], &frame, 1);

        sockets[i] = (struct pollfd){ .fd = merge->list[i].fd, .events = held ? 0 : POLLIN };
        if (held)
            timeout = SW_MIN(timeout, HELD_NAP);
    }

    const struct timespec span = { timeout / SW_SECOND, timeout % SW_SECOND * 1000 };
    if (ppoll(sockets, merge->count, &span, NULL) <= 0)
        return;
    for (unsigned i = 0; i < merge->count; i++) {
        if (sockets[i].revents & ~POLLIN)
            sw_socket_check(&merge->list[i]);
    }
}
