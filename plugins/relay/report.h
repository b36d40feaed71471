/* SPDX-License-Identifier: GPL-2.0-only */
/* What the relay says, all of it on standard error. */
#ifndef SW_RELAY_REPORT_H
#define SW_RELAY_REPORT_H

#include "afpacket/channel.h"
#include "relay/arguments.h"

/* It is an SwLog. */
void sw_report(bool trouble, const char *message);

void sw_report_news(const SwNews *news);

/* One line of JSON, with the names of Suricata's counters. `unwritten` left the gate in vain. */
void sw_report_counters(SwStats stats, SwAmount unwritten, const SwArguments *arguments);

#endif
