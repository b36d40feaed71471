/* SPDX-License-Identifier: GPL-2.0-only */
/* With offloads on, the kernel hands over segments whose checksum a card was to fill in. */
#ifndef SW_RELAY_CHECKSUM_H
#define SW_RELAY_CHECKSUM_H

#include "core/packet/frame.h"

/* Fills in that of the innermost TCP or UDP packet, in `copy` of the frame, if it is whole. */
void sw_checksum_complete(const SwFrame *frame, uint8_t *copy);

#endif
