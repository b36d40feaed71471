/* SPDX-License-Identifier: GPL-2.0-only */
/* Between Suricata's undecoded Packet and the core's frame. */
#ifndef SW_ENGINE_CONVERT_H
#define SW_ENGINE_CONVERT_H

#include "suricata/engine/api.h"

#include "core/packet/parse.h"

SwFrame sw_frame_of_packet(const Packet *packet);

/* With `borrow`, the packet points at the frame's bytes instead of copying them. May be NULL. */
Packet *sw_packet_of_frame(const SwFrame *frame, LiveDevice *device, bool borrow);

/* Without VLANs, levels or ICMP's types, none of which count in a flow's key. */
SwTuple sw_tuple_of_packet(const Packet *packet);

#endif
