/* SPDX-License-Identifier: GPL-2.0-only */
/* A command socket that speaks as Suricata's does, so that `spillway status` needs no other code.
 */
#ifndef SW_STATUS_SOCKET_H
#define SW_STATUS_SOCKET_H

#include "status/answers.h"

#include <poll.h>

#define SW_MAX_CLIENTS 8
/* The listener and the clients. */
#define SW_SOCKET_POLLS (1 + SW_MAX_CLIENTS)

/* No call blocks. A client that does not read its answers is disconnected. */
typedef struct {
    const char *path;
    int listener; /* or -1 */
    unsigned next_client;
    struct {
        int fd; /* or -1 */
        size_t length;
        char request[1024];
    } clients[SW_MAX_CLIENTS];
} SwCommandSocket;

/* With no path, or after a failure, it is one that nobody calls. */
bool sw_command_socket_open(SwCommandSocket *server, const char *path, SwError *error);
void sw_command_socket_close(SwCommandSocket *server);

/* Call poll() between these two. */
void sw_command_socket_watch(const SwCommandSocket *server, struct pollfd polls[SW_SOCKET_POLLS]);
void sw_command_socket_serve(SwCommandSocket *server, const struct pollfd polls[SW_SOCKET_POLLS],
                             const SwSensor *sensor);

#endif
