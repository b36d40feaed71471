/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Follows a TCP connection just far enough to tell new data from old, and a real start or end from
 * a forged one. Nothing is reassembled. When in doubt it adds no depth, so the head grows longer.
 */
#ifndef SW_TCP_H
#define SW_TCP_H

#include "core/flow/flow.h"

SwPosition sw_tcp_follow(SwFlow *flow, const SwHeaders *headers);

/* True if the segment opens a new connection on the flow's port pair. */
bool sw_tcp_is_succeeded_by(const SwFlow *flow, const SwHeaders *headers);

/* A side has sent `size` new bytes, which begin `gap` bytes past its end. */
void sw_tcp_append(SwFlow *flow, unsigned side, uint32_t gap, uint32_t size);

/* All that a side sent before `seq` has passed, whether or not it was seen. */
void sw_tcp_pass(SwFlow *flow, unsigned side, uint32_t seq);

/* For a new entry whose connection is under way. */
void sw_tcp_adopt(SwFlow *flow, const SwConnection *connection);

#endif
