/* SPDX-License-Identifier: GPL-2.0-only */
#include "status/socket.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#define TYPE (SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC)

/* As a process that was killed leaves it. */
static bool is_stale(const struct sockaddr_un *address)
{
    const int probe = socket(AF_UNIX, TYPE, 0);
    struct stat status;
    const bool stale = lstat(address->sun_path, &status) == 0 && S_ISSOCK(status.st_mode) &&
                       connect(probe, (const struct sockaddr *)address, sizeof(*address)) != 0 &&
                       errno == ECONNREFUSED;

    close(probe);
    return stale;
}

bool sw_command_socket_open(SwCommandSocket *server, const char *path, SwError *error)
{
    struct sockaddr_un address = { .sun_family = AF_UNIX };

    *server = (SwCommandSocket){ .path = path, .listener = -1 };
    for (unsigned i = 0; i < SW_MAX_CLIENTS; i++)
        server->clients[i].fd = -1;
    if (!path)
        return true;
    if (strlen(path) >= sizeof(address.sun_path))
        return sw_fail(error, "%s is too long for a socket", path);
    memcpy(address.sun_path, path, strlen(path));
    if (is_stale(&address))
        unlink(path);

    const int fd = socket(AF_UNIX, TYPE, 0);
    if (fd >= 0 && bind(fd, (const struct sockaddr *)&address, sizeof(address)) == 0 &&
        chmod(path, 0660) == 0 && listen(fd, SW_MAX_CLIENTS) == 0) {
        server->listener = fd;
        return true;
    }
    sw_fail(error, "%s: %s", path, strerror(errno));
    close(fd);
    return false;
}

static void disconnect(SwCommandSocket *server, unsigned client)
{
    if (server->clients[client].fd >= 0)
        close(server->clients[client].fd);
    server->clients[client].fd = -1;
    server->clients[client].length = 0;
}

void sw_command_socket_close(SwCommandSocket *server)
{
    for (unsigned i = 0; i < SW_MAX_CLIENTS; i++)
        disconnect(server, i);
    if (server->listener < 0)
        return;
    close(server->listener);
    unlink(server->path);
}

void sw_command_socket_watch(const SwCommandSocket *server, struct pollfd polls[SW_SOCKET_POLLS])
{
    polls[SW_MAX_CLIENTS] = (struct pollfd){ .fd = server->listener, .events = POLLIN };
    for (unsigned i = 0; i < SW_MAX_CLIENTS; i++)
        polls[i] = (struct pollfd){ .fd = server->clients[i].fd, .events = POLLIN };
}

static json_t *list_commands(void)
{
    json_t *names = json_array();

    for (const SwCommand *command = sw_commands; command->name; command++)
        json_array_append_new(names, json_string(command->name));
    return json_pack("{s:I, s:o}", "count", (json_int_t)json_array_size(names), "commands", names);
}

static json_t *reply_to(const json_t *request, const SwSensor *sensor)
{
    const char *name = json_string_value(json_object_get(request, "command"));
    const SwCommand *command = sw_commands;

    if (!name)
        return json_pack("{s:s}", "return", json_object_get(request, "version") ? "OK" : "NOK");
    if (strcmp(name, "command-list") == 0)
        return json_pack("{s:s, s:o}", "return", "OK", "message", list_commands());
    while (command->name && strcmp(command->name, name) != 0)
        command++;
    return command->name
               ? json_pack("{s:s, s:o}", "return", "OK", "message", command->answer(sensor))
               : json_pack("{s:s, s:s}", "return", "NOK", "message", "Unknown command");
}

static bool send_line(int fd, json_t *reply)
{
    char *text = json_dumps(reply, JSON_COMPACT);
    const size_t size = text ? strlen(text) + 1 : 0;

    if (text)
        text[size - 1] = '\n';

    const bool sent = text && send(fd, text, size, MSG_NOSIGNAL) == (ssize_t)size;
    free(text);
    json_decref(reply);
    return sent;
}

/* A client waits for each answer, so a request is whole once it parses. False to disconnect. */
static bool serve_client(SwCommandSocket *server, unsigned client, const SwSensor *sensor)
{
    const int fd = server->clients[client].fd;
    char *text = server->clients[client].request;
    size_t *length = &server->clients[client].length;
    const ssize_t got = recv(fd, text + *length, sizeof(server->clients[0].request) - *length, 0);

    if (got <= 0)
        return got < 0 && errno == EAGAIN;
    *length += (size_t)got;

    json_t *request = json_loadb(text, *length, 0, NULL);
    if (!request)
        return true;
    *length = 0;

    const bool sent = send_line(fd, reply_to(request, sensor));
    json_decref(request);
    return sent;
}

/* With no place free, an earlier client gives up its own, so that idle ones lock nobody out. */
static void admit_client(SwCommandSocket *server)
{
    const int fd = accept4(server->listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    unsigned client = 0;

    if (fd < 0)
        return;
    while (client < SW_MAX_CLIENTS && server->clients[client].fd >= 0)
        client++;
    if (client == SW_MAX_CLIENTS)
        client = server->next_client++ % SW_MAX_CLIENTS;
    disconnect(server, client);
    server->clients[client].fd = fd;
}

void sw_command_socket_serve(SwCommandSocket *server, const struct pollfd polls[SW_SOCKET_POLLS],
                             const SwSensor *sensor)
{
    for (unsigned i = 0; i < SW_MAX_CLIENTS; i++) {
        if (polls[i].revents != 0 && !serve_client(server, i, sensor))
            disconnect(server, i);
    }
    if (polls[SW_MAX_CLIENTS].revents != 0)
        admit_client(server);
}
