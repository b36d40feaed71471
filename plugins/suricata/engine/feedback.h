/* SPDX-License-Identifier: GPL-2.0-only */
/* Tells triage which of its guesses came true. */
#ifndef SW_ENGINE_FEEDBACK_H
#define SW_ENGINE_FEEDBACK_H

#include "suricata/engine/packet_meta.h"

/* After detection. `new_marks` are the SW_MARK_* bits that the packet has brought its flow. */
void sw_give_feedback(const Packet *packet, const SwPacketMeta *meta, unsigned new_marks);

/* Has the archive keep the flow of a packet that raised an alert. */
void sw_give_alert_to_archive(const Packet *packet);

/* Counts time spent on a packet toward its hosts and ports. */
void sw_give_time_to_causes(const Packet *packet, int64_t nanoseconds);

#endif
