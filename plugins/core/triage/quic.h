/* SPDX-License-Identifier: GPL-2.0-only */
/* Reads a client's hello from a QUIC Initial packet, whose keys anyone can work out (RFC 9001). */
#ifndef SW_QUIC_H
#define SW_QUIC_H

#include "core/base/base.h"

#define SW_MAX_QUIC_HELLO 2048

/* Whether a datagram begins with a long header, of QUIC or of its forerunner. */
bool sw_is_quic_handshake(const uint8_t *datagram, size_t length);

/*
 * Puts the pieces of the hello that it holds in their places, with zeros between. Returns where the
 * last one ends; 0 if it is no client's Initial of version 1 or 2. The tag is not checked.
 */
size_t sw_quic_hello(const uint8_t *datagram, size_t length, uint8_t hello[SW_MAX_QUIC_HELLO]);

#endif
