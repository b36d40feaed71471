/* SPDX-License-Identifier: GPL-2.0-only */
/* The relay's command line. */
#ifndef SW_RELAY_ARGUMENTS_H
#define SW_RELAY_ARGUMENTS_H

#include "afpacket/merge.h"
#include "core/runtime/pairs.h"
#include "status/service.h"

typedef struct {
    SwConfig config;
    SwPort ports[SW_MAX_PORTS];
    unsigned port_count;
    const char *output; /* NULL for standard output */
    SwServiceConfig service;
    SwPairs pairs;
} SwArguments;

/* Exits after --help or --version. */
bool sw_arguments_read(SwArguments *arguments, int count, char **words, SwError *error);

#endif
