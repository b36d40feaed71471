/* SPDX-License-Identifier: GPL-2.0-only */
#include "core/triage/quic.h"

#include <nettle/aes.h>
#include <nettle/ctr.h>
#include <nettle/hmac.h>
#include <nettle/nettle-meta.h>
#include <string.h>

#define LONG_HEADER 0xc0
#define MAX_ID      20
#define TAG_SIZE    16
#define IV_SIZE     12
#define SAMPLE_AT   4 /* from the packet number */

enum { FRAME_PING = 1, FRAME_ACK = 2, FRAME_CRYPTO = 6 };

typedef struct {
    uint8_t number[4];
    uint8_t initial; /* that type, as the first byte has it */
    uint8_t salt[20];
    const char *key;
    const char *iv;
    const char *header_key;
} Version;

/* clang-format off */
static const Version versions[] = {
    { { 0, 0, 0, 1 }, 0x00,
      { 0x38, 0x76, 0x2c, 0xf7, 0xf5, 0x59, 0x34, 0xb3, 0x4d, 0x17,
        0x9a, 0xe6, 0xa4, 0xc8, 0x0c, 0xad, 0xcc, 0xbb, 0x7f, 0x0a },
      "tls13 quic key", "tls13 quic iv", "tls13 quic hp" },
    { { 0x6b, 0x33, 0x43, 0xcf }, 0x10,
      { 0x0d, 0xed, 0xe3, 0xde, 0xf7, 0x00, 0xa6, 0xdb, 0x81, 0x93,
        0x81, 0xbe, 0x6e, 0x26, 0x9d, 0xcb, 0xf9, 0xbd, 0x2e, 0xd9 },
      "tls13 quicv2 key", "tls13 quicv2 iv", "tls13 quicv2 hp" },
};
/* clang-format on */

/* Once it has run out, it stays so. */
typedef struct {
    const uint8_t *at;
    size_t left;
} Reader;

static const uint8_t *take(Reader *reader, uint64_t size)
{
    const uint8_t *taken = size <= reader->left ? reader->at : NULL;

    *reader = taken ? (Reader){ taken + size, reader->left - size } : (Reader){ 0 };
    return taken;
}

static uint64_t take_number(Reader *reader)
{
    const size_t size = reader->left > 0 ? 1U << (reader->at[0] >> 6) : 1;
    const uint8_t *bytes = take(reader, size);
    uint64_t number = bytes ? bytes[0] & 0x3f : 0;

    for (size_t i = 1; bytes && i < size; i++)
        number = number << 8 | bytes[i];
    return number;
}

static const Version *version_of(const uint8_t *datagram)
{
    for (size_t i = 0; i < SW_COUNT(versions); i++) {
        if (memcmp(datagram + 1, versions[i].number, sizeof(versions[i].number)) == 0)
            return &versions[i];
    }
    return NULL;
}

bool sw_is_quic_handshake(const uint8_t *datagram, size_t length)
{
    return length > 6 && (datagram[0] & LONG_HEADER) == LONG_HEADER &&
           (version_of(datagram) || (datagram[1] == 'Q' && datagram[2] == '0'));
}

/* HKDF-Expand-Label, for at most one block. */
static void expand(struct hmac_sha256_ctx *secret, const char *label, uint8_t *out, uint8_t size)
{
    hmac_sha256_update(secret, 3, (const uint8_t[]){ 0, size, (uint8_t)strlen(label) });
    hmac_sha256_update(secret, strlen(label), (const uint8_t *)label);
    hmac_sha256_update(secret, 2, (const uint8_t[]){ 0, 1 });
    hmac_sha256_digest(secret, size, out);
}

static void derive_secret(struct hmac_sha256_ctx *secret, const Version *version, const uint8_t *id,
                          size_t id_size)
{
    uint8_t bytes[SHA256_DIGEST_SIZE];

    hmac_sha256_set_key(secret, sizeof(version->salt), version->salt);
    hmac_sha256_update(secret, id_size, id);
    hmac_sha256_digest(secret, sizeof(bytes), bytes);
    hmac_sha256_set_key(secret, sizeof(bytes), bytes);
    expand(secret, "tls13 client in", bytes, sizeof(bytes));
    hmac_sha256_set_key(secret, sizeof(bytes), bytes);
}

static void set_key(struct aes128_ctx *aes, struct hmac_sha256_ctx *secret, const char *label)
{
    uint8_t key[AES128_KEY_SIZE];

    expand(secret, label, key, sizeof(key));
    aes128_set_encrypt_key(aes, key);
}

/* `body` begins with the packet number. GCM without its tag is counter mode, from block 2. */
static size_t decrypt(const Version *version, struct hmac_sha256_ctx *secret, uint8_t first_byte,
                      Reader body, uint8_t frames[SW_MAX_QUIC_HELLO])
{
    struct aes128_ctx aes;
    uint8_t mask[AES_BLOCK_SIZE];
    uint8_t counter[AES_BLOCK_SIZE] = { [AES_BLOCK_SIZE - 1] = 2 };

    set_key(&aes, secret, version->header_key);
    aes128_encrypt(&aes, AES_BLOCK_SIZE, mask, body.at + SAMPLE_AT);
    expand(secret, version->iv, counter, IV_SIZE);

    const size_t number_size = ((first_byte ^ mask[0]) & 3U) + 1;
    const size_t size = SW_MIN(body.left - number_size - TAG_SIZE, SW_MAX_QUIC_HELLO);
    for (size_t i = 0; i < number_size; i++)
        counter[IV_SIZE - number_size + i] ^= body.at[i] ^ mask[1 + i];
    set_key(&aes, secret, version->key);
    ctr_crypt(&aes, nettle_aes128.encrypt, AES_BLOCK_SIZE, counter, size, frames,
              body.at + number_size);
    return size;
}

static void skip_ack(Reader *frames)
{
    take_number(frames);
    take_number(frames);
    for (uint64_t numbers = 2 * take_number(frames) + 1; numbers > 0 && frames->left > 0; numbers--)
        take_number(frames);
}

static size_t assemble(Reader frames, uint8_t hello[SW_MAX_QUIC_HELLO])
{
    size_t end = 0;

    memset(hello, 0, SW_MAX_QUIC_HELLO);
    while (frames.left > 0) {
        const uint64_t type = take_number(&frames);

        if (type <= FRAME_PING)
            continue;
        if (type == FRAME_ACK) {
            skip_ack(&frames);
            continue;
        }

        const uint64_t offset = take_number(&frames);
        const uint64_t size = take_number(&frames);
        const uint8_t *piece = take(&frames, size);
        if (type != FRAME_CRYPTO || !piece)
            break;
        if (offset + size <= SW_MAX_QUIC_HELLO) {
            memcpy(hello + offset, piece, size);
            end = SW_MAX(end, offset + size);
        }
    }
    return end;
}

size_t sw_quic_hello(const uint8_t *datagram, size_t length, uint8_t hello[SW_MAX_QUIC_HELLO])
{
    const Version *version = sw_is_quic_handshake(datagram, length) ? version_of(datagram) : NULL;

    if (!version || (datagram[0] & 0x30) != version->initial || datagram[5] > MAX_ID)
        return 0;

    Reader reader = { datagram + 6, length - 6 };
    const uint8_t *id = take(&reader, datagram[5]);
    take(&reader, take_number(&reader)); /* the source's id */
    take(&reader, take_number(&reader)); /* a token */

    const uint64_t size = take_number(&reader);
    const Reader body = { take(&reader, size), size };
    if (!id || !body.at || size < SAMPLE_AT + AES_BLOCK_SIZE)
        return 0;

    struct hmac_sha256_ctx secret;
    uint8_t frames[SW_MAX_QUIC_HELLO];
    derive_secret(&secret, version, id, datagram[5]);
    return assemble((Reader){ frames, decrypt(version, &secret, datagram[0], body, frames) },
                    hello);
}
