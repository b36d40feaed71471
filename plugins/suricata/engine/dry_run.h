/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Says which alerts a real run would have missed.
 *
 * The engine raises an alert some packets after its data. A real cut has it inspect the head at
 * once, but a dry run must change nothing. So it notes where the head ended, and judges by that.
 */
#ifndef SW_ENGINE_DRY_RUN_H
#define SW_ENGINE_DRY_RUN_H

#include "suricata/engine/packet_meta.h"

/* These need the flow locked. */
void sw_dry_run_note_cut(Flow *flow, unsigned sides);
void sw_dry_run_note_packet(Flow *flow, SwPacketAdvice *advice);

/* `advice` is NULL if the alert was raised as its flow timed out. */
bool sw_dry_run_would_miss(const Packet *packet, uint32_t sid, const SwPacketAdvice *advice);

#endif
