/* SPDX-License-Identifier: GPL-2.0-only */
/* Adds a `spillway` object to Suricata's own EVE records, where there is something to say. */
#ifndef SW_ENGINE_ANNOTATE_H
#define SW_ENGINE_ANNOTATE_H

#include "suricata/engine/api.h"

void sw_annotate_register(void);

/* A field in the format of EVE's `timestamp`. */
void sw_json_set_time(SCJsonBuilder *json, const char *key, SwTime time);

#endif
