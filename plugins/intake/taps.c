/* SPDX-License-Identifier: GPL-2.0-only */
#include "intake/taps.h"

#define HELD_NAP SW_MS

static SwTap *find_oldest(SwTaps *taps, SwTime wall_now, SwFrame *frame)
{
    SwTap *oldest = NULL;
    bool doubt = false;

    for (SwTap *tap = taps->list; tap < taps->list + taps->count; tap++) {
        SwFrame candidate;

        if (!sw_tap_peek(tap, &candidate, 1)) {
            doubt |= !tap->down;
        } else if (!oldest || candidate.origin.timestamp < frame->origin.timestamp) {
            oldest = tap;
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
    return age < taps->latency && age > -taps->latency && !sw_tap_is_half_full(oldest) ? NULL
                                                                                       : oldest;
}

unsigned sw_taps_peek(SwTaps *taps, SwTime wall_now, SwTap **tap, SwFrame *frames, unsigned most)
{
    if (taps->count == 1)
        return sw_tap_peek(*tap = taps->list, frames, most);
    *tap = find_oldest(taps, wall_now, frames);
    return *tap != NULL;
}

SwTime sw_taps_horizon(SwTaps *taps, SwTime wall_now)
{
    SwTime horizon = wall_now - taps->latency;
    SwFrame frame;

    for (unsigned i = 0; i < taps->count; i++) {
        if (sw_tap_peek(&taps->list[i], &frame, 1))
            horizon = SW_MIN(horizon, frame.origin.timestamp);
    }
    return horizon;
}

void sw_taps_wait(SwTaps *taps, SwTime timeout)
{
    struct pollfd sockets[SW_MAX_PORTS];
    SwFrame frame;

    for (unsigned i = 0; i < taps->count; i++) {
        const bool held = sw_tap_peek(&taps->list[i], &frame, 1);

        sockets[i] = (struct pollfd){ .fd = taps->list[i].fd, .events = held ? 0 : POLLIN };
        if (held)
            timeout = SW_MIN(timeout, HELD_NAP);
    }

    const struct timespec span = { timeout / SW_SECOND, timeout % SW_SECOND * 1000 };
    if (ppoll(sockets, taps->count, &span, NULL) <= 0)
        return;
    for (unsigned i = 0; i < taps->count; i++) {
        if (sockets[i].revents & ~POLLIN)
            sw_tap_check(&taps->list[i]);
    }
}
