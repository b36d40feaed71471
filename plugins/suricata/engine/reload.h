/* SPDX-License-Identifier: GPL-2.0-only */
/* Reads the `spillway:` section again, from the files and options that Suricata started with. */
#ifndef SW_ENGINE_RELOAD_H
#define SW_ENGINE_RELOAD_H

#include "suricata/engine/api.h"

/* Before Suricata becomes a daemon, and leaves its folder. */
void sw_reload_init(void);

/* The command. Its message lists the keys that were `applied`, and those that need a `restart`. */
TmEcode sw_reload_answer(json_t *arguments, json_t *answer, void *unused);

#endif
