/* SPDX-License-Identifier: GPL-2.0-only */
#include "core/triage/protocols.h"

#include <string.h>

#define DNS_HEADER     12
#define MAX_DNS_LABEL  63
#define LONGEST_METHOD 16
#define SIP_VERSION    "SIP/2.0"

enum { TLS_CHANGE_CIPHER = 20, TLS_DATA = 23, TLS_HEADER = 5, MAX_TLS_RECORD = 18432 };

size_t sw_dns_name(const uint8_t *message, size_t length, uint8_t name[SW_MAX_DNS_NAME])
{
    size_t at = DNS_HEADER;
    size_t written = 0;

    /* One question, and not hundreds of answers. */
    if (length <= at || message[4] != 0 || message[5] != 1 || message[6] != 0)
        return 0;
    for (size_t label; (label = message[at++]) != 0; at += label) {
        if (label > MAX_DNS_LABEL || at + label >= length || written + 1 + label >= SW_MAX_DNS_NAME)
            return 0;
        name[written++] = '.';
        memcpy(name + written, message + at, label);
        written += label;
    }
    name[written] = '\0';
    return written + (written > 0);
}

bool sw_starts_message(const uint8_t *payload, size_t length)
{
    size_t word = 0;

    while (word < SW_MIN(length, LONGEST_METHOD) && (uint8_t)(payload[word] - 'A') < 26)
        word++;
    return word >= 3 && word < length && (payload[word] == ' ' || payload[word] == '/');
}

bool sw_is_sip(const uint8_t *payload, size_t length)
{
    const size_t size = strlen(SIP_VERSION);
    const uint8_t *end = memchr(payload, '\r', length);

    return end && (size_t)(end - payload) > size &&
           (memcmp(payload, SIP_VERSION, size) == 0 || memcmp(end - size, SIP_VERSION, size) == 0);
}

SwTlsRecords sw_tls_records(const uint8_t *payload, size_t length)
{
    size_t at = 0;

    while (at + TLS_HEADER <= length) {
        const uint8_t *record = payload + at;
        const size_t size = (size_t)record[3] << 8 | record[4];

        if (record[0] < TLS_CHANGE_CIPHER || record[0] > TLS_DATA || record[1] != 3 ||
            record[2] > 4 || size > MAX_TLS_RECORD)
            break;
        if (record[0] == TLS_CHANGE_CIPHER || record[0] == TLS_DATA)
            return (SwTlsRecords){ at, true };
        at += TLS_HEADER + size;
    }
    return (SwTlsRecords){ SW_MIN(at, length), false };
}
