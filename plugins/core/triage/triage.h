/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Guesses which flows the rules care about, for one gate that is overloaded.
 *
 * It sets a flow's `content` and `suspect`, and nothing else. Senders control both, so they only
 * order work. It never blocks or allocates, and its work on a packet is bounded.
 */
#ifndef SW_TRIAGE_H
#define SW_TRIAGE_H

#include "core/flow/table.h"
#include "core/triage/media.h"
#include "core/triage/scan.h"
#include "core/triage/worth.h"

typedef struct {
    bool enabled;
    bool media;
    SwWorthMethod worth;
} SwTriageParams;

/* What all gates share. */
typedef struct {
    SwCompiler compiler;
    SwWeights weights;
} SwTriageShared;

/* These add up over gates. */
typedef struct {
    SwAmount scanned;
    uint64_t unscanned; /* packets of bulk data, for want of budget */
    uint64_t scan_ns;
    uint64_t flags;
    uint64_t flags_by_worth;
    uint64_t media_flows;
} SwTriageCounts;

/* The end of a flow's latest segment, for a literal that runs on into the next. */
typedef struct {
    uint32_t next_seq;
    uint8_t side : 1;
    uint8_t head_left : 3; /* segments that may yet be of an HTTP message's head */
    uint8_t length;
    uint8_t bytes[34];
} SwSeam;

/* What there is no room for in a flow's entry. Another flow may take its place at any time. */
typedef struct {
    _Alignas(64) uint32_t name;
    uint32_t slot;
    uint8_t to_follow; /* steps until the engine has inspected the hit */
    uint8_t flags;     /* so far, up to the most that this holds */
    bool may_have_state;
    SwFeatures features;
    union {
        SwSeam seam;
        SwMediaState media;
    };
} SwNote;

_Static_assert(sizeof(SwNote) == 64, "a note is one cache line");

typedef struct {
    const SwTriageParams *params;
    SwTriageShared *shared;
    const SwHashKey *secret;
    SwFlowTable *table;
    SwSubscriber rules;
    SwNote *notes;
    uint32_t next_lesson; /* the note that `worth` learns from next */
    int64_t budget;       /* bytes of bulk data that may be scanned */
    SwTriageCounts counts;
    SwAnnouncements announcements;
    SwWorth worth;
} SwTriage;

/* One packet, as triage sees it. */
typedef struct {
    SwFlow *flow;
    const SwHeaders *headers;
    const SwPosition *position;
    SwTime timestamp;

    /* sw_triage_follow() fills these in. */
    SwNote *note; /* NULL if its payload is not worth scanning */
    SwTextKind kind;
    uint32_t field;    /* bytes at its start that are of that kind */
    uint8_t head_left; /* as in SwSeam */
    bool partial;      /* the field has more parts, before or after */
} SwSubject;

/* Set the first four fields, and zero the others, before. It must not move afterwards. */
bool sw_triage_init(SwTriage *triage);
void sw_triage_free(SwTriage *triage);

/* Call every few milliseconds, with the work that the engine has done since. A `load` of 1 is all
 * that it can do. */
void sw_triage_tick(SwTriage *triage, SwTime now, double work, double load);

static inline bool sw_triage_is_ready(const SwTriage *triage)
{
    return triage->rules.current && triage->rules.current->matcher->rules.rules.count > 0;
}

/* Whether it could use, and afford to scan, more of a flow. */
bool sw_triage_wants(const SwTriage *triage, const SwFlow *flow);

/* For every packet of an overload: finds out what it carries. */
void sw_triage_follow(SwTriage *triage, SwSubject *subject);

/* Then, if it would wait, or with `cut` be dropped. Returns true if its flow is now a suspect. */
bool sw_triage_scan(SwTriage *triage, const SwSubject *subject, SwWeight least, bool cut);

#endif
