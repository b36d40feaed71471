/* SPDX-License-Identifier: GPL-2.0-only */
/* Looks for one rule that a packet may match, and whose flag would be believed. */
#ifndef SW_SCAN_H
#define SW_SCAN_H

#include "core/packet/parse.h"
#include "core/triage/compiler.h"
#include "core/triage/weights.h"

typedef struct {
    const SwScanner *scanner;
    const SwWeights *weights;
    const SwHashKey *secret;
    const SwHeaders *headers;
    SwWeight least; /* that a rule must have */
    bool to_server;
    bool may_have_state; /* a rule may have set a flowbit on its flow; a scan can set this */

    /* What was found. */
    const SwRule *rule;
    uint64_t sender;
    unsigned matches;
    unsigned candidates;
    uint32_t considered[16]; /* the index of a rule, plus one */
} SwScan;

typedef struct {
    const uint8_t *bytes;
    size_t length;
    size_t seam;  /* where one segment's end meets the next one's start; or 0 */
    bool partial; /* its message has other parts, which may hold a rule's other literals */
} SwText;

/* Each returns true if there is no need to go on. */
bool sw_scan_header(SwScan *scan, bool opens);
bool sw_scan_field(SwScan *scan, SwTextKind kind, const SwText *text);
bool sw_scan_bulk(SwScan *scan, const SwText *text);

#endif
