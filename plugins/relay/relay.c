/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * spillway-relay: a capture thread and one gate, with a pipe for an engine. The time that a write
 * blocks is the engine's busy time, so the pipe's back-pressure drives the controllers.
 */
#include "afpacket/capture_thread.h"
#include "core/base/clock.h"
#include "relay/report.h"
#include "relay/stream.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <unistd.h>

/* A timer interrupts every blocking call, so that no reader can keep us from a signal. */
#define PULSE (100 * SW_MS)
/* Once the gate has finished, a reader that takes nothing for this long is given up. */
#define LAST_PATIENCE (2 * SW_SECOND)
#define EXIT_USAGE    2

typedef struct {
    SwArguments arguments;
    SwPort *ports[SW_MAX_PORTS];
    SwRuntime runtime;
    SwService *service;
    SwWakeup wakeup;
    SwCaptureThread *capture;
    SwWorkerLink *link;
    SwStream stream;
    SwAmount unwritten;
    uint32_t cost_ns; /* of a packet, on average */
    int status;
} Relay;

static volatile sig_atomic_t stop_wanted;
static volatile sig_atomic_t counters_wanted;

static void on_signal(int number)
{
    if (number == SIGUSR1)
        counters_wanted = 1;
    else if (number != SIGALRM)
        stop_wanted = 1;
}

static void catch_signals(void)
{
    static const int caught[] = { SIGINT, SIGTERM, SIGHUP, SIGUSR1, SIGALRM };
    const struct itimerval pulse = { { 0, PULSE }, { 0, PULSE } };

    for (size_t i = 0; i < SW_COUNT(caught); i++)
        sigaction(caught[i], &(struct sigaction){ .sa_handler = on_signal }, NULL);
    sigaction(SIGPIPE, &(struct sigaction){ .sa_handler = SIG_IGN }, NULL);
    setitimer(ITIMER_REAL, &pulse, NULL);
}

static void obey_signals(Relay *relay)
{
    if (stop_wanted)
        sw_capture_thread_stop(relay->capture);
    if (counters_wanted) {
        counters_wanted = 0;
        sw_report_counters(sw_board_read(&relay->runtime.board), relay->unwritten,
                           &relay->arguments);
    }
}

static bool start(Relay *relay, SwError *error)
{
    const SwConfig *config = &relay->arguments.config;
    SwCaptureThreadSetup setup = {
        .runtime = &relay->runtime,
        .ports = relay->ports,
        .port_count = relay->arguments.port_count,
        .wakeups = &relay->wakeup,
        .engines = 1,
        .threads = 1,
        .gates = 1,
    };
    SwError cause;

    if (!sw_runtime_init(&relay->runtime, config, sw_report, error))
        return false;
    for (unsigned i = 0; i < setup.port_count; i++)
        relay->ports[i] = &relay->arguments.ports[i];
    if (!sw_runtime_open_disk(&relay->runtime, &cause))
        return sw_fail(error, "spool.directory: %s", cause.text);
    if (!sw_runtime_open_archive(&relay->runtime, &cause))
        return sw_fail(error, "archive.directory: %s", cause.text);
    relay->runtime.has_event_log = relay->arguments.service.log != NULL;
    relay->service =
        sw_service_start(&relay->arguments.service,
                         &(SwSensor){ &relay->runtime, "relay", .log = "its output" }, error);
    if (!relay->service)
        return false;
    if (!sw_wakeup_init(&relay->wakeup) || !(relay->capture = sw_capture_thread_create(&setup)))
        return sw_fail(error, "cannot start: %s", strerror(errno));
    if (config->capture.kernel_filter && !sw_capture_thread_load_filter(relay->capture, &cause))
        sw_log(sw_report, true, "no kernel filter (%s); discarding in user space", cause.text);
    return sw_capture_thread_start(relay->capture, "capture", NULL, error);
}

/* This thread may wait, unlike a gate's. The message ends where the batch's list does. */
static void log_gaps(const Relay *relay, const SwGapBatch *sent)
{
    SwGapBatch batch = { .count = sent->count };

    memcpy(batch.list, sent->list, sent->count * sizeof(SwGap));
    while (!sw_service_log_gaps(relay->service, &batch))
        sw_clock_sleep(SW_MS);
}

/* Deals with the messages at hand. Without a stream, their packets are lost. */
static void take_messages(Relay *relay, SwStream *stream)
{
    SwChannel *channel = &relay->link->channel;
    const SwMessage *message;

    while (!(stream && sw_stream_is_full(stream)) && (message = sw_channel_next(channel))) {
        const SwPacketMessage *packet = sw_message_body(message);

        if (message->kind == SW_MESSAGE_PACKET && stream) {
            const SwFrame frame = sw_message_frame(packet);

            sw_stream_add(stream, &frame);
        } else if (message->kind == SW_MESSAGE_PACKET) {
            sw_amount_add(&relay->unwritten, 1, packet->length);
        } else if (message->kind == SW_MESSAGE_NEWS) {
            sw_report_news(sw_message_body(message));
            sw_service_log_news(relay->service, sw_message_body(message));
        } else if (message->kind == SW_MESSAGE_GAPS) {
            log_gaps(relay, sw_message_body(message));
        }
        sw_channel_finish(channel, message, relay->cost_ns);
    }
}

/* False if the reader has gone or been given up, with errno set. */
static bool flush(Relay *relay)
{
    SwStream *stream = &relay->stream;
    const int64_t packets = SW_MAX(stream->packets, 1);
    const int64_t start_ns = sw_clock_ns(CLOCK_MONOTONIC);
    int64_t now_ns = start_ns;
    int64_t progress_ns = start_ns;

    while (stream->length > 0) {
        const uint32_t written = stream->written;
        const int64_t before_ns = now_ns;

        if (!sw_stream_write(stream))
            return false;
        now_ns = sw_clock_ns(CLOCK_MONOTONIC);
        sw_gate_charge(relay->link->gate, SW_FATE_URGENT, now_ns - before_ns);
        obey_signals(relay);
        if (stream->length == 0 || stream->written != written)
            progress_ns = now_ns;
        if (relay->link->channel.closed && (now_ns - progress_ns) / 1000 > LAST_PATIENCE) {
            errno = ETIMEDOUT;
            return false;
        }
    }
    relay->cost_ns = (uint32_t)((3 * (int64_t)relay->cost_ns +
                                 SW_MIN((now_ns - start_ns) / packets, INT32_MAX)) /
                                4);
    return true;
}

/* Returns true at the end of the packets, and false as flush() does. */
static bool serve_reader(Relay *relay, int fd)
{
    SwWorkerLink *link = relay->link;
    SwChannel *channel = &link->channel;

    sw_stream_begin(&relay->stream, fd, relay->ports[0]->link_type);
    link->attended = true;
    while (flush(relay)) {
        if (sw_channel_has_ended(channel))
            return true;
        if (!sw_channel_next(channel))
            sw_channels_wait(&channel, 1, PULSE);
        obey_signals(relay);
        take_messages(relay, &relay->stream);
    }
    link->attended = false;

    const SwAmount unwritten = sw_stream_abandon(&relay->stream);
    sw_amount_add(&relay->unwritten, unwritten.packets, unwritten.bytes);
    return false;
}

/* Opening a FIFO waits for its reader, and packets are spooled meanwhile. */
static int open_output(Relay *relay, const char *path)
{
    int fd;

    do {
        obey_signals(relay);
        fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, S_IRUSR | S_IWUSR);
    } while (fd < 0 && errno == EINTR && !stop_wanted);
    return fd;
}

/* Returns whether to look for another reader. */
static bool write_output(Relay *relay)
{
    const char *path = relay->arguments.output;
    const int fd = path ? open_output(relay, path) : STDOUT_FILENO;
    const int failure = fd >= 0 && serve_reader(relay, fd) ? 0 : errno;

    if (path && fd >= 0)
        close(fd);
    if (failure == EPIPE) {
        sw_report(true, path ? "the reader has gone; waiting for another" : "the reader has gone");
        return path && !stop_wanted;
    }
    if (failure != 0 && failure != EINTR) {
        sw_log(sw_report, true, "cannot write to %s: %s", path ? path : "standard output",
               strerror(failure));
        relay->status = EXIT_FAILURE;
    }
    return false;
}

static void stop(Relay *relay)
{
    sw_capture_thread_join(relay->capture);
    take_messages(relay, NULL);
    sw_report_counters(sw_board_read(&relay->runtime.board), relay->unwritten, &relay->arguments);
    sw_service_stop(relay->service);
    sw_runtime_stop(&relay->runtime);
}

static int refuse(const SwError *error, int status)
{
    (void)fprintf(stderr, "spillway-relay: error: %s\n", error->text);
    return status;
}

int main(int count, char **words)
{
    Relay relay = { 0 };
    SwError error;

    if (!sw_arguments_read(&relay.arguments, count, words, &error))
        return refuse(&error, EXIT_USAGE);
    if (!relay.arguments.output && isatty(STDOUT_FILENO))
        return refuse(
            &(SwError){ "standard output is a terminal; pipe it to a reader, or give -w" },
            EXIT_USAGE);
    catch_signals();
    if (!start(&relay, &error))
        return refuse(&error, EXIT_FAILURE);
    relay.link = sw_capture_thread_link(relay.capture, 0);
    sw_report(false, "capturing");
    while (write_output(&relay))
        continue;
    stop(&relay);
    exit(relay.status); /* not a return, as a disk thread that hangs still uses `relay` */
}
