/* SPDX-License-Identifier: GPL-2.0-only */
/* What a capture thread does, from its first frame to its last. */
#include "intake/intake_private.h"

#include "core/clock.h"
#include "core/shutdown.h"
#include "core/thread.h"

#define BATCH           64 /* frames */
#define LOOK_AHEAD      8
#define BATCHES_A_ROUND 4
#define TICK            (20 * SW_MS)
#define COUNT_PERIOD    (100 * SW_MS)
#define CHECK_PERIOD    (200 * SW_MS)

/* NOLINTBEGIN(bugprone-macro-parentheses): the first argument is declared */
#define FOR_EACH_FEED(feed, intake)                                                                \
    for (SwFeed *feed = (intake)->feeds; feed < (intake)->feeds + (intake)->setup.engines; feed++)
#define FOR_EACH_TAP(tap, intake)                                                                  \
    for (SwTap *tap = (intake)->taps.list; tap < (intake)->taps.list + (intake)->taps.count; tap++)
/* NOLINTEND(bugprone-macro-parentheses) */

/* The flow table takes its bucket from the same hash, which must not decide both. */
static SwFeed *feed_of(const SwIntake *intake, const SwLabel *label)
{
    if (intake->setup.engines == 1)
        return intake->feeds;

    const uint64_t hash = label->control != 0 ? label->control : label->hash;
    return &intake->feeds[sw_hash_index(sw_rehash(hash, UINT32_MAX), intake->setup.engines)];
}

void sw_intake_admit(void *context, const SwFrame *frame, const SwLabel *label)
{
    SwIntake *intake = context;
    SwPort *port = intake->setup.ports[frame->origin.host_flags >> SW_FRAME_PORT_SHIFT];

    sw_feed_admit(feed_of(intake, label), port, frame, label, intake->now);
}

/* Grouping saves the engine a fifth of its time, but reorders flows, so it waits for the need. */
static bool should_group(const SwIntake *intake)
{
    bool overloaded = false;

    FOR_EACH_FEED (feed, intake)
        overloaded |= feed->overloaded;
    return overloaded && intake->locality;
}

static void admit_batch(SwIntake *intake, const SwFrame *frames, SwLabel *labels, unsigned count)
{
    for (unsigned i = 0; i < count + LOOK_AHEAD; i++) {
        if (i < count)
            sw_gate_locate(feed_of(intake, &labels[i])->gate, &labels[i]);
        if (i >= LOOK_AHEAD)
            sw_intake_admit(intake, &frames[i - LOOK_AHEAD], &labels[i - LOOK_AHEAD]);
    }
}

/* Returns whether there may be more to read at once. */
static bool read_frames(SwIntake *intake)
{
    const bool unbuffered =
        intake->setup.config->dry_run || sw_gate_is_passing(intake->feeds[0].gate);
    const bool grouping = !unbuffered && should_group(intake);
    SwFrame frames[BATCH];
    SwLabel labels[BATCH];
    SwTap *tap;

    if (!grouping && intake->locality)
        sw_locality_flush(intake->locality);
    for (unsigned read = 0, count; read < BATCH * BATCHES_A_ROUND; read += count) {
        count = sw_taps_peek(&intake->taps, intake->now + intake->wall_offset, &tap, frames,
                             unbuffered ? 1 : BATCH);
        for (unsigned i = 0; i < count; i++) {
            sw_label(&intake->labeller, &frames[i], &labels[i]);
            sw_gate_prefetch(feed_of(intake, &labels[i])->gate, &labels[i]);
        }
        /* Unbuffered, the ring takes up the slack, as it would without us. */
        if (count == 0 || (unbuffered && !sw_feed_has_room(feed_of(intake, labels))))
            return false;
        for (unsigned i = 0; grouping && i < count; i++)
            sw_locality_add(intake->locality, &frames[i], &labels[i], intake->now);
        if (!grouping)
            admit_batch(intake, frames, labels, count);
        sw_tap_pop(tap, count);
    }
    return true;
}

static void count_kernel(SwIntake *intake)
{
    uint64_t packets = 0;
    uint64_t drops = 0;

    FOR_EACH_TAP (tap, intake) {
        sw_tap_count(tap);
        drops += tap->port->drops;
        packets += tap->port->packets;
    }
    FOR_EACH_FEED (feed, intake)
        sw_gate_note_drops(feed->gate, packets, drops);
}

static bool is_due(SwTime *next, SwTime now, SwTime period)
{
    if (now < *next)
        return false;
    *next = now + period;
    return true;
}

static void keep_house(SwIntake *intake)
{
    const SwTime wall = sw_clock_wall();
    const SwTime horizon =
        sw_taps_horizon(&intake->taps, wall) - intake->setup.config->capture.locality;

    intake->dropper.wall_offset = intake->wall_offset = wall - sw_clock_steady();
    sw_dropper_sweep(&intake->dropper);
    FOR_EACH_FEED (feed, intake)
        sw_gate_note_silence(feed->gate, horizon);
    if (is_due(&intake->next_count, intake->now, COUNT_PERIOD))
        count_kernel(intake);
    if (!intake->stopping && is_due(&intake->next_check, intake->now, CHECK_PERIOD)) {
        FOR_EACH_TAP (tap, intake)
            sw_tap_check(tap);
    }
}

/* One round of work. Returns how long the thread may sleep; SW_NEVER if nothing waits. */
static SwTime work(SwIntake *intake)
{
    SwTime rest = SW_NEVER;

    intake->dropper.now = intake->now = sw_clock_steady();
    if (is_due(&intake->next_tick, intake->now, TICK))
        keep_house(intake);
    if (read_frames(intake))
        rest = 0;
    if (intake->locality && sw_locality_due(intake->locality) <= intake->now)
        sw_locality_flush(intake->locality);
    if (intake->locality && sw_locality_due(intake->locality) != SW_NEVER)
        rest = SW_MIN(rest, sw_locality_due(intake->locality) - intake->now);

    FOR_EACH_FEED (feed, intake) {
        if (sw_gate_tick(feed->gate, intake->now))
            sw_feed_post(feed, intake->now + intake->wall_offset, false);

        const SwTime wanted = sw_feed_serve(feed, intake->now);
        rest = SW_MIN(rest, wanted);
    }
    return rest;
}

static void doze(SwIntake *intake, SwTime rest)
{
    if (rest > 0)
        sw_taps_wait(&intake->taps, SW_MIN(rest, TICK));
}

static bool any_attended(SwIntake *intake)
{
    bool attended = false;

    FOR_EACH_FEED (feed, intake)
        attended |= feed->attended;
    return attended;
}

/* With no spool to hold it, what came before the engines would only count as drops. */
static void await_engines(SwIntake *intake)
{
    FOR_EACH_TAP (tap, intake)
        sw_tap_close(tap);
    while (!any_attended(intake) && !intake->stopping)
        sw_clock_sleep(SW_MS);
}

static void stop_capture(SwIntake *intake)
{
    SwTap *unread;
    SwFrame frame;

    FOR_EACH_TAP (tap, intake)
        sw_tap_shut(tap);

    /* The kernel hands over its last block only at the timeout. */
    const SwTime quiet = sw_clock_steady() + intake->taps.latency;
    do
        doze(intake, work(intake));
    while (intake->now < quiet || (sw_taps_peek(&intake->taps, SW_NEVER, &unread, &frame, 1) &&
                                   intake->now < quiet + SW_SECOND));
    if (intake->locality)
        sw_locality_flush(intake->locality);
    sw_dropper_finish(&intake->dropper, intake->feeds[0].gate, intake->setup.ports[0]);
    count_kernel(intake);
    FOR_EACH_TAP (tap, intake)
        sw_tap_close(tap);
}

static void drain(SwIntake *intake)
{
    const SwTime deadline = intake->now + intake->setup.config->drain_timeout;
    SwTime rest;

    FOR_EACH_FEED (feed, intake)
        sw_gate_unplug(feed->gate);
    while (intake->now < deadline && any_attended(intake) && (rest = work(intake)) != SW_NEVER)
        doze(intake, rest);
}

void *sw_intake_run(void *argument)
{
    SwIntake *intake = argument;

    sw_thread_outrank_engine();
    if (intake->setup.config->dry_run)
        await_engines(intake);
    while (!atomic_load_explicit(&intake->stopping, memory_order_relaxed))
        doze(intake, work(intake));
    stop_capture(intake);
    drain(intake);

    const SwTime deadline = sw_clock_steady() + SW_SAVE_TIMEOUT;
    FOR_EACH_FEED (feed, intake) {
        sw_save_backlog(feed->gate, intake->now, deadline, intake->setup.log);
        sw_feed_post(feed, sw_clock_wall(), true);
        sw_channel_close(&feed->channel);
    }
    return NULL;
}
