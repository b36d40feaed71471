/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Ties FTP data connections to their control connection. The engine learns of the first from the
 * second, so the two must reach one worker, in the order in which they were sent.
 *
 * It follows PORT, EPRT and the answers to PASV and EPSV, on any port. Whoever forges those gains
 * only that two of their own flows share a queue.
 */
#ifndef SW_FTP_H
#define SW_FTP_H

#include "core/packet/parse.h"
#include "core/packet/tuple_hash.h"

/* With fewer ways, a hundred sessions would now and then overfill a set. */
#define SW_FTP_SETS 1024
#define SW_FTP_WAYS 8

typedef struct {
    uint64_t key; /* the hash of a connection, or of an announced port and its two hosts */
    uint64_t control;
    SwTime used;
} SwFtpTie;

typedef struct {
    SwTime used; /* 0 until FTP is seen */
    SwTime adopting_until;
    /* A bit for each key of a set, which spares most segments three cache misses. */
    uint16_t summaries[SW_FTP_SETS];
    SwFtpTie sets[SW_FTP_SETS][SW_FTP_WAYS];
} SwFtp;

/* For a TCP segment. Returns the hash of its control connection, which may be its own, or 0. */
uint64_t sw_ftp_control_of(SwFtp *ftp, const SwTupleKey *key, const SwHeaders *headers,
                           uint64_t hash, SwTime timestamp);

/*
 * For a control connection whose announcements went unseen: ties to it any connection between its
 * hosts, even an open one. So it is only for a caller with one worker. Call it after
 * sw_ftp_control_of(), whose result it replaces.
 */
uint64_t sw_ftp_adopt(SwFtp *ftp, const SwTupleKey *key, const SwTuple *tuple, uint64_t hash,
                      SwTime timestamp);

#endif
