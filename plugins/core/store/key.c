/* SPDX-License-Identifier: GPL-2.0-only */
#include "core/store/key.h"

#include <errno.h>
#include <fcntl.h>
#include <sodium/crypto_generichash.h>
#include <sodium/utils.h>
#include <string.h>
#include <unistd.h>

/* Nothing stretches the key, so it must not be a short password. */
#define SHORTEST 24
#define LONGEST  4096

static bool is_space(char byte)
{
    return byte == ' ' || (byte >= '\t' && byte <= '\r');
}

bool sw_key_load(SwKey *key, const char *path, SwError *error)
{
    static const char order_mark[] = "\xef\xbb\xbf";
    char text[LONGEST + 1];
    const int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    const ssize_t size = fd >= 0 ? read(fd, text, sizeof(text)) : -1;
    const int failure = errno;

    if (fd >= 0)
        close(fd);
    if (size < 0)
        return sw_fail(error, "%s: %s", path, strerror(failure));

    const char *start = text + (size >= 3 && memcmp(text, order_mark, 3) == 0 ? 3 : 0);
    const char *end = text + size;
    while (start < end && is_space(*start))
        start++;
    while (start < end && is_space(end[-1]))
        end--;
    key->given = end - start >= SHORTEST && size <= LONGEST;
    crypto_generichash(key->bytes, sizeof(key->bytes), (const uint8_t *)start,
                       (size_t)(end - start), NULL, 0);
    sodium_memzero(text, sizeof(text));
    return key->given ||
           sw_fail(error,
                   "%s must hold %d to %d bytes; `head -c 32 /dev/urandom | base64` makes a key",
                   path, SHORTEST, LONGEST);
}
