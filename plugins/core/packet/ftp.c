/* SPDX-License-Identifier: GPL-2.0-only */
#include "core/packet/ftp.h"

#include <ctype.h>
#include <strings.h>

#define CONTROL_PORT 21
#define LONGEST_TEXT 512
/* The engine's default timeout for a connection. */
#define LIFETIME (600 * SW_SECOND)
/* In place of a port. A line that runs on into the next segment may announce any. */
#define NO_PORT  (-1)
#define ANY_PORT 0

/* All four commands and answers end in the port: "...,p1,p2)" or "...|port|". */
static uint16_t last_port_in(const uint8_t *line, size_t size)
{
    unsigned numbers[2] = { 0 };
    uint8_t separator = 0;

    for (size_t at = 4; at < size && line[at] != ')' && line[at] != '\r' && line[at] != '\n';
         at++) {
        if (!isdigit(line[at]))
            continue;
        if (!isdigit(line[at - 1])) {
            separator = line[at - 1];
            numbers[0] = numbers[1];
            numbers[1] = 0;
        }
        numbers[1] = numbers[1] * 10 + (line[at] - '0');
    }
    return (uint16_t)(separator == ',' ? numbers[0] << 8 | numbers[1] : numbers[1]);
}

static bool announces_port(const uint8_t *line, size_t size)
{
    const char *text = (const char *)line;

    if (size < 10 || (line[3] != ' ' && line[4] != ' '))
        return false;
    return memcmp(text, "227 ", 4) == 0 || memcmp(text, "229 ", 4) == 0 ||
           strncasecmp(text, "PORT ", 5) == 0 || strncasecmp(text, "EPRT ", 5) == 0;
}

/* Looking past the first line costs every short segment a scan, so it takes FTP's own port. */
static int announced_port(const SwHeaders *headers)
{
    const bool is_ftp =
        headers->tuple.port[0] == CONTROL_PORT || headers->tuple.port[1] == CONTROL_PORT;
    const uint8_t *line = sw_payload_of(headers);
    const uint8_t *end = line + headers->payload;

    if (is_ftp && end[-1] != '\n')
        return ANY_PORT;
    while (!announces_port(line, (size_t)(end - line))) {
        if (!is_ftp || !(line = memchr(line, '\n', (size_t)(end - line))))
            return NO_PORT;
        line++;
    }
    return end[-1] == '\n' ? last_port_in(line, (size_t)(end - line)) : ANY_PORT;
}

static uint64_t key_of_listener(const SwTupleKey *key, SwTuple tuple, unsigned side, uint16_t port)
{
    tuple.port[side] = port;
    tuple.port[!side] = 0;
    return sw_tuple_hash(key, &tuple);
}

static unsigned bit_of(uint64_t key)
{
    return 1U << key % 16;
}

static SwFtpTie *find(SwFtp *ftp, uint64_t key, SwTime now)
{
    const uint32_t index = sw_hash_index(key, SW_FTP_SETS);
    SwFtpTie *set = ftp->sets[index];

    if (!(ftp->summaries[index] & bit_of(key)))
        return NULL;
    for (SwFtpTie *tie = set; tie < set + SW_FTP_WAYS; tie++) {
        if (tie->key == key && now - tie->used < LIFETIME)
            return tie;
    }
    return NULL;
}

static void tie_to(SwFtp *ftp, uint64_t key, uint64_t control, SwTime now)
{
    const uint32_t index = sw_hash_index(key, SW_FTP_SETS);
    SwFtpTie *set = ftp->sets[index];
    SwFtpTie *chosen = set;

    for (SwFtpTie *tie = set; tie < set + SW_FTP_WAYS && chosen->key != key; tie++) {
        if (tie->key == key || tie->used < chosen->used)
            chosen = tie;
    }
    *chosen = (SwFtpTie){ key, control, now };
    ftp->used = now;
    ftp->summaries[index] = 0;
    for (const SwFtpTie *tie = set; tie < set + SW_FTP_WAYS; tie++)
        ftp->summaries[index] |= tie->control != 0 ? bit_of(tie->key) : 0;
}

/* Only at a connection's start, so that no open one ever changes its worker. */
static const SwFtpTie *announcement_of(SwFtp *ftp, const SwTupleKey *key, const SwHeaders *headers,
                                       SwTime now)
{
    const bool starts = (headers->tcp_flags & (SW_TCP_SYN | SW_TCP_ACK)) == SW_TCP_SYN;
    const SwTuple *tuple = &headers->tuple;
    const unsigned side = !headers->sender;
    const SwFtpTie *tie =
        starts ? find(ftp, key_of_listener(key, *tuple, side, tuple->port[side]), now) : NULL;

    if (!tie && (starts || now < ftp->adopting_until))
        tie = find(ftp, key_of_listener(key, *tuple, side, ANY_PORT), now);
    return tie;
}

/* Use prolongs a connection's tie. An announcement's would hold two busy hosts for ever. */
SW_RARE static uint64_t follow(SwFtp *ftp, const SwTupleKey *key, const SwHeaders *headers,
                               uint64_t hash, int port, SwTime now)
{
    SwFtpTie *own = find(ftp, hash, now);
    const SwFtpTie *tie = own ? own : announcement_of(ftp, key, headers, now);

    if (!tie && port == NO_PORT)
        return 0;

    const uint64_t control = tie ? tie->control : hash;
    if (own)
        ftp->used = own->used = now;
    else
        tie_to(ftp, hash, control, now);
    if (port != NO_PORT)
        tie_to(ftp, key_of_listener(key, headers->tuple, headers->sender, (uint16_t)port), control,
               now);
    return control;
}

uint64_t sw_ftp_control_of(SwFtp *ftp, const SwTupleKey *key, const SwHeaders *headers,
                           uint64_t hash, SwTime timestamp)
{
    const int port = headers->payload - 1 < LONGEST_TEXT ? announced_port(headers) : NO_PORT;

    if (port == NO_PORT && (ftp->used == 0 || timestamp - ftp->used >= LIFETIME))
        return 0;
    return follow(ftp, key, headers, hash, port, timestamp);
}

uint64_t sw_ftp_adopt(SwFtp *ftp, const SwTupleKey *key, const SwTuple *tuple, uint64_t hash,
                      SwTime timestamp)
{
    /* Sessions between the same hosts share a control, as a connection could belong to either. */
    const SwFtpTie *own = find(ftp, hash, timestamp);
    const uint64_t control = own ? own->control : hash;

    tie_to(ftp, hash, control, timestamp);
    tie_to(ftp, key_of_listener(key, *tuple, 0, ANY_PORT), control, timestamp);
    ftp->adopting_until = timestamp + LIFETIME;
    return control;
}
