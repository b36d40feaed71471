/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * For a host whose engine has no command socket and no EVE log: a thread that provides both. Gates
 * hand it events without waiting.
 */
#ifndef SW_SERVICE_H
#define SW_SERVICE_H

#include "core/runtime/options.h"
#include "status/answers.h"

typedef struct SwService SwService;

/* Either may be NULL. */
typedef struct {
    const char *socket;
    const char *log;
} SwServiceConfig;

/* For a struct that has an SwServiceConfig at that offset. */
/* clang-format off */
#define SW_SERVICE_OPTIONS(offset) \
    { "socket", (offset) + offsetof(SwServiceConfig, socket), .type.kind = SW_VALUE_TEXT }, \
    { "log", (offset) + offsetof(SwServiceConfig, log), .type.kind = SW_VALUE_TEXT }
/* clang-format on */

/* A sensor detects without its socket, so that failing is only logged. */
SwService *sw_service_start(const SwServiceConfig *config, const SwSensor *sensor, SwError *error);

/* After the gates have stopped, and before the runtime does. It logs all that it was handed. */
void sw_service_stop(SwService *service);

/* False if the thread is too far behind to take it. */
bool sw_service_log_gaps(SwService *service, const SwGapBatch *batch);
bool sw_service_log_news(SwService *service, const SwNews *news);

#endif
