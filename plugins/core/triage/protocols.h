/* SPDX-License-Identifier: GPL-2.0-only */
/* Just enough of a few protocols to tell what a payload is. None of it reads past `length`. */
#ifndef SW_PROTOCOLS_H
#define SW_PROTOCOLS_H

#include "core/base/base.h"

#define SW_MAX_DNS_NAME 256

/* Writes the name that a message asks for, as ".example.com\0". Returns that size; 0 if no DNS. */
size_t sw_dns_name(const uint8_t *message, size_t length, uint8_t name[SW_MAX_DNS_NAME]);

/* It begins as a request or response of HTTP/1 does, or of a protocol like it. */
bool sw_starts_message(const uint8_t *payload, size_t length);

bool sw_is_sip(const uint8_t *payload, size_t length);

typedef struct {
    size_t clear;   /* bytes at the start that are records in the clear */
    bool encrypted; /* what follows them is */
} SwTlsRecords;

/* All zero if it does not begin with a record. */
SwTlsRecords sw_tls_records(const uint8_t *payload, size_t length);

#endif
