/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Finds the hosts and ports that bring the most packets, bytes and engine time, from samples.
 *
 * It is Space-Saving, as in top_flows.h, on a weighted sum of the three. Both ends of a packet are
 * counted, so the victim of a flood from forged addresses stands out as a busy source does.
 */
#ifndef SW_CAUSES_H
#define SW_CAUSES_H

#include "core/packet/parse.h"

#include <pthread.h>

#define SW_CAUSE_CANDIDATES 32
#define SW_TOP_BY_MEASURE   3

typedef enum { SW_BY_PACKETS, SW_BY_BYTES, SW_BY_ENGINE_NS, SW_MEASURES } SwMeasure;
typedef enum { SW_CAUSE_HOST, SW_CAUSE_PORT, SW_CAUSE_KINDS } SwCauseKind;

typedef struct {
    struct {
        uint8_t address[16];
        uint16_t port;
        uint8_t protocol;
        uint8_t ip_version;
    } name; /* of a host or a port; the other's fields are 0 */
    uint64_t measures[SW_MEASURES];
} SwCause;

/* All zero is empty. */
typedef struct {
    struct {
        uint32_t tags[SW_CAUSE_CANDIDATES];    /* a piece of each name */
        uint64_t weights[SW_CAUSE_CANDIDATES]; /* with what each inherited from the one before */
        SwCause list[SW_CAUSE_CANDIDATES];
    } kinds[SW_CAUSE_KINDS];
} SwTally;

/* The leaders in any measure, the heaviest first. */
typedef struct {
    uint32_t counts[SW_CAUSE_KINDS];
    SwCause lists[SW_CAUSE_KINDS][SW_MEASURES * SW_TOP_BY_MEASURE];
} SwTopCauses;

/* What all threads add their samples to. */
typedef struct {
    pthread_mutex_t lock;
    SwTally tally;
} SwCauses;

/* A sample that meets another thread's is left out, so nothing waits. */
void sw_causes_sample(SwCauses *causes, const SwTuple *tuple, const uint64_t measures[SW_MEASURES]);

/* Moves what has been sampled to `tally`, unless another thread is at it. */
void sw_causes_take(SwCauses *causes, SwTally *tally);

void sw_tally_merge(SwTally *total, const SwTally *part);
SwTopCauses sw_tally_top(const SwTally *tally);

#endif
