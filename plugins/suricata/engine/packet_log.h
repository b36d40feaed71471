/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Keeps pseudo packets that a cut has caused out of pcap-log, and out of EVE's tagged packets.
 *
 * pcap-log writes any packet of a flow that has raised an alert, but for a pseudo packet that
 * raises the first. For that it writes the buffered segments instead. So each of ours passes for
 * such a one, with no segments to write unless it really is.
 */
#ifndef SW_ENGINE_PACKET_LOG_H
#define SW_ENGINE_PACKET_LOG_H

#include "suricata/engine/api.h"

/* Around the loggers of one packet. */
void sw_packet_log_suppress(Packet *packet);
void sw_packet_log_restore(Packet *packet);

bool sw_packet_log_is_suppressed(const Packet *packet);

#endif
