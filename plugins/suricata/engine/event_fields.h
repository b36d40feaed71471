/* SPDX-License-Identifier: GPL-2.0-only */
/* The fields of Spillway's own EVE events. Each adds the `spillway` object to one that has begun.
 */
#ifndef SW_ENGINE_EVENT_FIELDS_H
#define SW_ENGINE_EVENT_FIELDS_H

#include "suricata/engine/api.h"

#include "core/gate/engine.h"
#include "core/runtime/news.h"

void sw_describe_news(SCJsonBuilder *json, const SwNews *news);
void sw_describe_gaps(SCJsonBuilder *json, const SwGapBatch *batch);
void sw_describe_flow_event(SCJsonBuilder *json, const SwFlowEvent *event);

#endif
