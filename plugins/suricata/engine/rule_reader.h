/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Copies the loaded rules of all tenants for triage, at the start and after each reload.
 *
 * Suricata announces no reload, and only a worker may safely hold its rules. So the workers look
 * before each packet, and copy a few rules at a time. Triage goes on with the old ones meanwhile.
 */
#ifndef SW_ENGINE_RULE_READER_H
#define SW_ENGINE_RULE_READER_H

#include "suricata/engine/api.h"

/* `worker` is the flow worker's data. With `whole`, it returns once they are compiled. */
void sw_rule_reader_poll(void *worker, bool whole);

/* Once the workers have ended. */
void sw_rule_reader_free(void);

#endif
