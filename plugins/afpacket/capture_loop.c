/* SPDX-License-Identifier: GPL-2.0-only */
/* What a capture thread does, from its first frame to its last. */
#include "afpacket/capture_state.h"

#include "core/base/clock.h"
#include "core/base/thread.h"

#define BATCH           64 /* frames */
#define LOOK_AHEAD      8
#define BATCHES_A_ROUND 4
#define TICK            (20 * SW_MS)
#define COUNT_PERIOD    (100 * SW_MS)
#define CHECK_PERIOD    (200 * SW_MS)

/* NOLINTBEGIN(bugprone-macro-parentheses): the first argument is declared */
#define FOR_EACH_LINK(link, capture)                                                               \
    for (SwWorkerLink *link = (capture)->links;                                                    \
         link < (capture)->links + (capture)->setup.engines; link++)
#define FOR_EACH_SOCKET(sock, capture)                                                             \
    for (SwSocket *sock = (capture)->merge.list;                                                   \
         sock < (capture)->merge.list + (capture)->merge.count; sock++)
/* NOLINTEND(bugprone-macro-parentheses) */

static void admit(SwCaptureThread *capture, SwRoute route, const SwFrame *frame,
                  const SwLabel *label)
{
    SwPort *port = capture->setup.ports[frame->origin.host_flags >> SW_FRAME_PORT_SHIFT];

    sw_balancer_admit(route, port, frame, label, capture->now);
}

void sw_capture_thread_admit(void *context, const SwFrame *frame, const SwLabel *label)
{
    SwCaptureThread *capture = context;

    admit(capture, sw_balancer_route(&capture->balancer, label, frame->origin.timestamp), frame,
          label);
}

/* Grouping saves the engine a fifth of its time, but reorders flows, so it waits for the need.
 * Its copy is not worth a lost packet. */
static bool should_group(const SwCaptureThread *capture)
{
    bool overloaded = false;

    FOR_EACH_LINK(link, capture)
    overloaded |= link->overloaded;
    return overloaded && !capture->strain.high && capture->locality &&
           sw_config_uses_locality(capture->config);
}

static void admit_batch(SwCaptureThread *capture, const SwFrame *frames, SwLabel *labels,
                        unsigned count)
{
    SwRoute routes[BATCH];

    for (unsigned i = 0; i < count; i++) {
        routes[i] = sw_balancer_route(&capture->balancer, &labels[i], frames[i].origin.timestamp);
        sw_gate_prefetch(routes[i].link->gate, &labels[i]);
    }
    for (unsigned i = 0; i < count + LOOK_AHEAD; i++) {
        if (i < count)
            sw_gate_locate(routes[i].link->gate, &labels[i]);
        if (i >= LOOK_AHEAD)
            admit(capture, routes[i - LOOK_AHEAD], &frames[i - LOOK_AHEAD],
                  &labels[i - LOOK_AHEAD]);
    }
}

/* To ask only the next frame's worker would take labelling it, which must happen just once. */
static bool all_have_room(const SwCaptureThread *capture)
{
    bool room = true;

    FOR_EACH_LINK(link, capture)
    room &= sw_link_has_room(link);
    return room;
}

/* Returns whether there may be more to read at once. */
static bool read_frames(SwCaptureThread *capture)
{
    const bool unbuffered = capture->config->dry_run || sw_gate_is_passing(capture->links[0].gate);
    const bool grouping = !unbuffered && should_group(capture);
    SwFrame frames[BATCH];
    SwLabel labels[BATCH];
    SwSocket *sock;

    if (!grouping && capture->locality)
        sw_locality_flush(capture->locality);
    for (unsigned read = 0, count; read < BATCH * BATCHES_A_ROUND; read += count) {
        count = sw_merge_peek(&capture->merge, capture->now + capture->wall_offset, &sock, frames,
                              unbuffered ? 1 : BATCH);
        /* Unbuffered, the ring takes up the slack, as it would without us. */
        if (count == 0 || (unbuffered && !all_have_room(capture)))
            return false;
        for (unsigned i = 0; i < count; i++) {
            sw_label(&capture->labeller, &frames[i], &labels[i]);
            sw_balancer_prefetch(&capture->balancer, &labels[i]);
        }
        for (unsigned i = 0; grouping && i < count; i++)
            sw_locality_add(capture->locality, &frames[i], &labels[i], capture->now);
        if (!grouping)
            admit_batch(capture, frames, labels, count);
        sw_socket_pop(sock, count);
    }
    return true;
}

static void count_kernel(SwCaptureThread *capture)
{
    uint64_t packets = 0;
    uint64_t drops = 0;

    FOR_EACH_SOCKET(sock, capture)
    {
        sw_socket_count(sock);
        drops += sock->port->drops;
        packets += sock->port->packets;
    }
    /* The ports' totals are those of all threads. These parts add up to them exactly. */
    const unsigned gates = capture->setup.threads * capture->setup.engines;
    FOR_EACH_LINK(link, capture)
    {
        const unsigned place = capture->setup.thread * capture->setup.engines + link->worker;

        sw_gate_note_drops(link->gate, (packets + place) / gates, (drops + place) / gates);
    }
}

static bool is_due(SwTime *next, SwTime now, SwTime period)
{
    if (now < *next)
        return false;
    *next = now + period;
    return true;
}

static void tick(SwCaptureThread *capture)
{
    const SwTime wall = sw_clock_wall();
    const SwTime horizon =
        sw_merge_horizon(&capture->merge, wall) - capture->config->capture.locality;

    capture->balancer.balance.config = capture->config = capture->setup.runtime->shared.config;
    capture->leases.wall_offset = capture->wall_offset = wall - sw_clock_steady();
    sw_leases_sweep(&capture->leases);
    sw_balancer_tick(&capture->balancer, capture->now);
    FOR_EACH_LINK(link, capture)
    {
        sw_gate_note_silence(link->gate, horizon);
        sw_gate_note_strain(link->gate, capture->strain.high);
    }
    if (is_due(&capture->next_count, capture->now, COUNT_PERIOD))
        count_kernel(capture);
    if (!capture->stopping && is_due(&capture->next_check, capture->now, CHECK_PERIOD)) {
        FOR_EACH_SOCKET(sock, capture)
        sw_socket_check(sock);
    }
}

/* Any news goes to the first worker that keeps up. */
static void post(SwCaptureThread *capture, SwTime wall_now, SwPostKind kind)
{
    const SwStats stats = sw_balancer_stats(&capture->balancer, kind == SW_POST_FINAL);
    SwWorkerLink *reader = capture->links;

    FOR_EACH_LINK(link, capture)
    {
        if (link->was_attended && (!reader->was_attended || reader->overloaded > link->overloaded))
            reader = link;
    }
    sw_runtime_post(capture->setup.runtime, capture->setup.first_gate, &stats, wall_now, kind,
                    sw_link_pass_news, reader);
}

/* One round of work. Returns how long the thread may sleep; SW_NEVER if nothing waits. */
static SwTime work(SwCaptureThread *capture)
{
    SwTime rest = SW_NEVER;

    capture->leases.now = capture->now = sw_clock_steady();
    if (is_due(&capture->next_tick, capture->now, TICK))
        tick(capture);
    sw_strain_follow(&capture->strain, capture->behind, capture->now);
    capture->behind = read_frames(capture);
    if (capture->behind)
        rest = 0;
    if (capture->locality && sw_locality_due(capture->locality) <= capture->now)
        sw_locality_flush(capture->locality);
    if (capture->locality && sw_locality_due(capture->locality) != SW_NEVER)
        rest = SW_MIN(rest, sw_locality_due(capture->locality) - capture->now);

    FOR_EACH_LINK(link, capture)
    {
        /* The gates' intervals are equal, but do not end together. */
        if (sw_gate_tick(link->gate, capture->now) && link == capture->links)
            post(capture, capture->now + capture->wall_offset, SW_POST_IF_FREE);

        const SwTime wanted = sw_link_serve(link, capture->now);
        rest = SW_MIN(rest, wanted);
    }
    return sw_balancer_move(&capture->balancer, capture->now) ? 0 : rest;
}

static void wait_for_work(SwCaptureThread *capture, SwTime rest)
{
    if (rest > 0)
        sw_merge_wait(&capture->merge, SW_MIN(rest, TICK));
}

static bool any_attended(SwCaptureThread *capture)
{
    bool attended = false;

    FOR_EACH_LINK(link, capture)
    attended |= link->attended;
    return attended;
}

/* With no spool to hold it, what came before the engines would only count as drops. */
static void await_engines(SwCaptureThread *capture)
{
    FOR_EACH_SOCKET(sock, capture)
    sw_socket_close(sock);
    while (!any_attended(capture) && !capture->stopping)
        sw_clock_sleep(SW_MS);
}

static void stop_capture(SwCaptureThread *capture)
{
    SwSocket *unread;
    SwFrame frame;

    FOR_EACH_SOCKET(sock, capture)
    sw_socket_shut(sock);

    /* The kernel hands over its last block only at the timeout. */
    const SwTime quiet = sw_clock_steady() + capture->merge.latency;
    do
        wait_for_work(capture, work(capture));
    while (capture->now < quiet || (sw_merge_peek(&capture->merge, SW_NEVER, &unread, &frame, 1) &&
                                    capture->now < quiet + SW_SECOND));
    if (capture->locality)
        sw_locality_flush(capture->locality);
    sw_leases_finish(&capture->leases, capture->links[0].gate, capture->setup.ports[0]);
    count_kernel(capture);
    FOR_EACH_SOCKET(sock, capture)
    sw_socket_close(sock);
}

static void drain(SwCaptureThread *capture)
{
    const SwTime deadline = capture->now + capture->config->drain_timeout;
    SwTime rest;

    FOR_EACH_LINK(link, capture)
    sw_gate_unplug(link->gate);
    while (capture->now < deadline && any_attended(capture) && (rest = work(capture)) != SW_NEVER)
        wait_for_work(capture, rest);
}

void *sw_capture_thread_run(void *argument)
{
    SwCaptureThread *capture = argument;

    sw_thread_outrank_engine();
    if (capture->config->dry_run)
        await_engines(capture);
    while (!atomic_load_explicit(&capture->stopping, memory_order_relaxed))
        wait_for_work(capture, work(capture));
    stop_capture(capture);
    drain(capture);

    const SwTime deadline = sw_clock_steady() + SW_SAVE_TIMEOUT;
    FOR_EACH_LINK(link, capture)
    sw_runtime_store(link->gate, capture->now, deadline);
    FOR_EACH_LINK(link, capture)
    sw_runtime_save(capture->setup.runtime, link->gate, capture->now, deadline);
    post(capture, sw_clock_wall(), SW_POST_FINAL);
    FOR_EACH_LINK(link, capture)
    sw_channel_close(&link->channel);
    return NULL;
}
