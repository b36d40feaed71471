/* SPDX-License-Identifier: GPL-2.0-only */
/* Turns a block into what is written, and back: compression, encryption and the checksum. */
#ifndef SW_CODER_H
#define SW_CODER_H

#include "core/store/format.h"
#include "core/store/key.h"

/* One thread owns it. */
typedef struct {
    const SwKey *key;
    struct SwCoderMemory *memory;
} SwCoder;

bool sw_coder_init(SwCoder *coder, const SwKey *key);
void sw_coder_free(SwCoder *coder);

/* The most that it will take on disk. */
uint32_t sw_coded_extent(const SwCoder *coder, const SwBlockHeader *block);

/*
 * Returns what to write, aligned and padded, which is valid until the next call. The records are
 * not changed, so another thread may go on reading them.
 */
SwBlockHeader *sw_block_encode(SwCoder *coder, SwBlockHeader *block, bool compress);

/*
 * In place, for `size` bytes that were read. A compressed block needs SW_MAX_BLOCK_SIZE. Returns 0,
 * EBADMSG for damage, or EKEYREJECTED.
 */
int sw_block_decode(SwCoder *coder, SwBlockHeader *block, size_t size);

#endif
