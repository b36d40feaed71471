/* SPDX-License-Identifier: GPL-2.0-only */
#include "status/service.h"

#include "core/base/thread.h"
#include "status/events.h"
#include "status/socket.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <unistd.h>

enum { SENDER, RECEIVER };

typedef struct {
    bool is_news;
    union {
        SwGapBatch gaps;
        SwNews news;
    };
} Message;

struct SwService {
    SwSensor sensor;
    const char *log_path;
    int log; /* or -1 */
    bool log_fails;
    int queue[2]; /* a pair of sockets, which keeps messages whole and can be polled */
    SwCommandSocket commands;
    pthread_t thread;
};

static int open_log(const char *path)
{
    return open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0640);
}

/* The log is opened anew to follow a rotation, which may fail once privileges are gone. */
static void write_event(SwService *service, json_t *event)
{
    char *text = event ? json_dumps(event, JSON_COMPACT) : NULL;
    const int fresh = text ? open_log(service->log_path) : -1;

    if (fresh >= 0) {
        close(service->log);
        service->log = fresh;
    }
    if (text) {
        const struct iovec line[] = { { text, strlen(text) }, { "\n", 1 } };
        const bool fails = writev(service->log, line, 2) != (ssize_t)line[0].iov_len + 1;

        if (fails && !service->log_fails)
            sw_log(service->sensor.runtime->log, true, "cannot write events to %s",
                   service->log_path);
        service->log_fails = fails;
    }
    free(text);
    json_decref(event);
}

/* False once the other end is closed. */
static bool take_message(SwService *service)
{
    Message message;

    if (recv(service->queue[RECEIVER], &message, sizeof(message), 0) <= 0)
        return false;
    write_event(service, message.is_news ? sw_event_of_news(&message.news)
                                         : sw_event_of_gaps(&message.gaps,
                                                            service->sensor.runtime->shared.disk));
    return true;
}

static void *run(void *argument)
{
    SwService *service = argument;
    struct pollfd polls[SW_SOCKET_POLLS + 1];
    struct pollfd *queue = &polls[SW_SOCKET_POLLS];

    do {
        *queue = (struct pollfd){ .fd = service->queue[RECEIVER], .events = POLLIN };
        sw_command_socket_watch(&service->commands, polls);
        if (poll(polls, SW_COUNT(polls), -1) > 0)
            sw_command_socket_serve(&service->commands, polls, &service->sensor);
    } while (queue->revents == 0 || take_message(service));
    return NULL;
}

static void destroy(SwService *service)
{
    const int descriptors[] = { service->log, service->queue[SENDER], service->queue[RECEIVER] };

    for (size_t i = 0; i < SW_COUNT(descriptors); i++) {
        if (descriptors[i] >= 0)
            close(descriptors[i]);
    }
    sw_command_socket_close(&service->commands);
    free(service);
}

static bool start(SwService *service, SwError *error)
{
    if (service->log_path && (service->log = open_log(service->log_path)) < 0)
        return sw_fail(error, "log: %s: %s", service->log_path, strerror(errno));
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, service->queue) != 0)
        return sw_fail(error, "cannot start: %s", strerror(errno));
    return sw_thread_start(&service->thread, "SpillwayStatus", run, service,
                           service->sensor.runtime->shared.config->disk.confinement, error);
}

SwService *sw_service_start(const SwServiceConfig *config, const SwSensor *sensor, SwError *error)
{
    SwService *service = malloc(sizeof(*service));
    SwError cause;

    if (!service) {
        sw_fail(error, "out of memory");
        return NULL;
    }
    *service = (SwService){ *sensor, config->log, .log = -1, .queue = { -1, -1 } };
    if (!sw_command_socket_open(&service->commands, config->socket, &cause))
        sw_log(sensor->runtime->log, true, "socket: %s; `spillway status` cannot use it",
               cause.text);
    if (start(service, error))
        return service;
    destroy(service);
    return NULL;
}

void sw_service_stop(SwService *service)
{
    shutdown(service->queue[SENDER], SHUT_WR);
    pthread_join(service->thread, NULL);
    destroy(service);
}

static bool hand_over(const SwService *service, const Message *message)
{
    return !service->log_path ||
           send(service->queue[SENDER], message, sizeof(*message), MSG_DONTWAIT | MSG_NOSIGNAL) > 0;
}

bool sw_service_log_gaps(SwService *service, const SwGapBatch *batch)
{
    return hand_over(service, &(Message){ .gaps = *batch });
}

bool sw_service_log_news(SwService *service, const SwNews *news)
{
    return hand_over(service, &(Message){ true, .news = *news });
}
