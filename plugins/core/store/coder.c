/* SPDX-License-Identifier: GPL-2.0-only */
#include "core/store/coder.h"

#include "core/base/pool.h"

#include <errno.h>
#include <isa-l/crc.h>
#include <isa-l/igzip_lib.h>
#include <sodium/crypto_aead_xchacha20poly1305.h>
#include <sodium/randombytes.h>

#define NONCE_SIZE crypto_aead_xchacha20poly1305_ietf_NPUBBYTES
/* The header from here on is covered by the checksum and by the tag, but stays readable. */
#define CHECKED_FROM offsetof(SwBlockHeader, index)
#define CHECKED_SIZE (sizeof(SwBlockHeader) - CHECKED_FROM)

_Static_assert(NONCE_SIZE + crypto_aead_xchacha20poly1305_ietf_ABYTES == SW_BLOCK_TRAILER,
               "the format is fixed");

/* Its pages are touched only by the codings in use. */
struct SwCoderMemory {
    uint8_t block[SW_MAX_BLOCK_SIZE];
    uint8_t tables[ISAL_DEF_LVL1_DEFAULT];
    struct isal_zstream deflater;
    struct inflate_state inflater;
};

bool sw_coder_init(SwCoder *coder, const SwKey *key)
{
    *coder = (SwCoder){ key, sw_map(sizeof(*coder->memory), false) };
    return coder->memory != NULL;
}

void sw_coder_free(SwCoder *coder)
{
    sw_unmap(coder->memory, sizeof(*coder->memory));
}

uint32_t sw_coded_extent(const SwCoder *coder, const SwBlockHeader *block)
{
    return sw_block_extent(block->end + (coder->key->given ? SW_BLOCK_TRAILER : 0));
}

static uint8_t *body_of(SwBlockHeader *block)
{
    return (uint8_t *)(block + 1);
}

static uint32_t body_size(const SwBlockHeader *block)
{
    return block->end - (uint32_t)sizeof(*block);
}

static uint8_t *checked_part(SwBlockHeader *block)
{
    return (uint8_t *)block + CHECKED_FROM;
}

static uint32_t checksum(SwBlockHeader *block)
{
    return ~crc32_iscsi(checked_part(block), (int)(block->end - CHECKED_FROM), UINT32_MAX);
}

/* Returns the block itself if it would not shrink. */
static SwBlockHeader *deflate_block(struct SwCoderMemory *memory, SwBlockHeader *block)
{
    SwBlockHeader *out = (SwBlockHeader *)memory->block;
    struct isal_zstream *stream = &memory->deflater;

    isal_deflate_stateless_init(stream);
    stream->level = 1;
    stream->level_buf = memory->tables;
    stream->level_buf_size = sizeof(memory->tables);
    stream->end_of_stream = 1;
    stream->next_in = body_of(block);
    stream->next_out = body_of(out);
    stream->avail_in = stream->avail_out = body_size(block);
    if (isal_deflate_stateless(stream) != COMP_OK)
        return block;
    *out = *block;
    out->coding |= SW_CODED_COMPRESSED;
    out->end = (uint32_t)sizeof(*out) + stream->total_out;
    return out;
}

static bool inflate_block(struct SwCoderMemory *memory, SwBlockHeader *block)
{
    struct inflate_state *state = &memory->inflater;

    isal_inflate_init(state);
    state->next_in = memcpy(memory->block, body_of(block), body_size(block));
    state->avail_in = body_size(block);
    state->next_out = body_of(block);
    state->avail_out = SW_MAX_BLOCK_SIZE - sizeof(*block);

    const bool whole = isal_inflate_stateless(state) == ISAL_DECOMP_OK;
    block->end = (uint32_t)sizeof(*block) + state->total_out;
    return whole;
}

static SwBlockHeader *encrypt_block(SwCoder *coder, SwBlockHeader *block)
{
    SwBlockHeader *out = (SwBlockHeader *)coder->memory->block;
    const uint32_t size = body_size(block);
    uint8_t *nonce = body_of(out) + size;

    memmove(out, block, sizeof(*out));
    out->coding |= SW_CODED_ENCRYPTED;
    out->end += SW_BLOCK_TRAILER;
    randombytes_buf(nonce, NONCE_SIZE);
    crypto_aead_xchacha20poly1305_ietf_encrypt_detached(
        body_of(out), nonce + NONCE_SIZE, NULL, body_of(block), size, checked_part(out),
        CHECKED_SIZE, NULL, nonce, coder->key->bytes);
    return out;
}

static bool decrypt_block(const SwKey *key, SwBlockHeader *block)
{
    if (!key->given || body_size(block) < SW_BLOCK_TRAILER)
        return false;

    const uint32_t size = body_size(block) - SW_BLOCK_TRAILER;
    const uint8_t *nonce = body_of(block) + size;
    const int failure = crypto_aead_xchacha20poly1305_ietf_decrypt_detached(
        body_of(block), NULL, body_of(block), size, nonce + NONCE_SIZE, checked_part(block),
        CHECKED_SIZE, nonce, key->bytes);
    block->end -= SW_BLOCK_TRAILER;
    return failure == 0;
}

SwBlockHeader *sw_block_encode(SwCoder *coder, SwBlockHeader *block, bool compress)
{
    if (compress)
        block = deflate_block(coder->memory, block);
    if (coder->key->given)
        block = encrypt_block(coder, block);
    /* The buffer's earlier contents may be packets that must never reach a disk. */
    memset((uint8_t *)block + block->end, 0, sw_block_extent(block->end) - block->end);
    memcpy(block->magic, SW_SPOOL_MAGIC, sizeof(block->magic));
    block->version = SW_SPOOL_VERSION;
    block->checksum = checksum(block);
    return block;
}

int sw_block_decode(SwCoder *coder, SwBlockHeader *block, size_t size)
{
    if (size < sizeof(*block) || block->end < sizeof(*block) || block->end > size ||
        checksum(block) != block->checksum)
        return EBADMSG;
    if ((block->coding & SW_CODED_ENCRYPTED) && !decrypt_block(coder->key, block))
        return EKEYREJECTED;
    if ((block->coding & SW_CODED_COMPRESSED) && !inflate_block(coder->memory, block))
        return EBADMSG;
    block->coding = 0;
    return block->index >= sizeof(*block) && block->index <= block->end ? 0 : EBADMSG;
}
