/* SPDX-License-Identifier: GPL-2.0-only */
/* Spillway's own EVE events, of type `spillway`: news of the sensor, and what it did not inspect.
 */
#ifndef SW_ENGINE_EVENTS_H
#define SW_ENGINE_EVENTS_H

#include "suricata/engine/api.h"

#include "core/gate/engine.h"
#include "core/runtime/news.h"

#define SW_MAX_EVE_LOGS 16

/* One for each thread that writes events. */
typedef struct {
    ThreadVars *tv;
    const char *interface;
    OutputJsonThreadCtx *logs[SW_MAX_EVE_LOGS];
} SwEventWriter;

/* Adds the type to every eve-log that does not mention it. */
void sw_events_register(void);

void sw_events_open(SwEventWriter *writer, ThreadVars *tv, const char *interface);
void sw_events_close(SwEventWriter *writer);

void sw_events_news(SwEventWriter *writer, const SwNews *news);
void sw_events_gaps(SwEventWriter *writer, const SwGapBatch *batch);
void sw_events_flow(SwEventWriter *writer, const SwFlowEvent *event);

#endif
