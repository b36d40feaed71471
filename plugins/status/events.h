/* SPDX-License-Identifier: GPL-2.0-only */
/* Gaps and news as lines of EVE, for a host whose engine writes none. */
#ifndef SW_STATUS_EVENTS_H
#define SW_STATUS_EVENTS_H

#include "core/runtime/runtime.h"

#include <jansson.h>

json_t *sw_event_of_gaps(const SwGapBatch *batch, SwDisk *disk);

/* NULL for a change in traffic. */
json_t *sw_event_of_news(const SwNews *news);

#endif
