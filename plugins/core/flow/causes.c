/* SPDX-License-Identifier: GPL-2.0-only */
#include "core/flow/causes.h"

/* An ordinary packet has about the same weight by each measure. */
static uint64_t weight_of(const SwCause *cause)
{
    return cause->measures[SW_BY_PACKETS] * 800 + cause->measures[SW_BY_BYTES] +
           cause->measures[SW_BY_ENGINE_NS] / 12;
}

/* It only spares comparisons, so a collision costs nothing else. */
static uint32_t tag_of(const SwCause *cause)
{
    uint32_t words[sizeof(cause->name) / sizeof(uint32_t)];

    memcpy(words, &cause->name, sizeof(words));
    return words[0] ^ words[1] ^ words[2] ^ words[3] ^ words[4];
}

static size_t lightest_of(const uint64_t *weights)
{
    uint64_t least = UINT64_MAX;

#pragma GCC unroll 32
    for (size_t place = 0; place < SW_CAUSE_CANDIDATES; place++)
        least = SW_MIN(least, weights[place] * SW_CAUSE_CANDIDATES + place);
    return least % SW_CAUSE_CANDIDATES;
}

static void add(SwTally *tally, SwCauseKind kind, const SwCause *cause)
{
    uint32_t *tags = tally->kinds[kind].tags;
    uint64_t *weights = tally->kinds[kind].weights;
    SwCause *list = tally->kinds[kind].list;
    const uint32_t tag = tag_of(cause);
    size_t place = 0;

#pragma GCC unroll 32
    for (; place < SW_CAUSE_CANDIDATES; place++) {
        if (tags[place] == tag && memcmp(&list[place].name, &cause->name, sizeof(cause->name)) == 0)
            break;
    }
    if (place == SW_CAUSE_CANDIDATES) {
        place = lightest_of(weights);
        tags[place] = tag;
        list[place] = (SwCause){ .name = cause->name };
    }
    weights[place] += weight_of(cause);
    for (SwMeasure measure = 0; measure < SW_MEASURES; measure++)
        list[place].measures[measure] += cause->measures[measure];
}

void sw_causes_sample(SwCauses *causes, const SwTuple *tuple, const uint64_t measures[SW_MEASURES])
{
    SwCause host = { .name.ip_version = tuple->ip_version };
    SwCause port = { .name.protocol = tuple->protocol };
    const bool ports = sw_tuple_has_ports(tuple);

    if (pthread_mutex_trylock(&causes->lock) != 0)
        return;
    memcpy(host.measures, measures, sizeof(host.measures));
    memcpy(port.measures, measures, sizeof(port.measures));
    for (unsigned side = 0; side < 2; side++) {
        memcpy(host.name.address, tuple->address[side], sizeof(host.name.address));
        add(&causes->tally, SW_CAUSE_HOST, &host);
        port.name.port = ports ? tuple->port[side] : 0;
        if (side == 0 || (ports && tuple->port[0] != tuple->port[1]))
            add(&causes->tally, SW_CAUSE_PORT, &port);
    }
    pthread_mutex_unlock(&causes->lock);
}

void sw_causes_take(SwCauses *causes, SwTally *tally)
{
    memset(tally, 0, sizeof(*tally));
    if (pthread_mutex_trylock(&causes->lock) != 0)
        return;
    *tally = causes->tally;
    memset(&causes->tally, 0, sizeof(causes->tally));
    pthread_mutex_unlock(&causes->lock);
}

void sw_tally_merge(SwTally *total, const SwTally *part)
{
    for (SwCauseKind kind = 0; kind < SW_CAUSE_KINDS; kind++) {
        for (size_t i = 0; i < SW_CAUSE_CANDIDATES; i++) {
            if (part->kinds[kind].weights[i] > 0)
                add(total, kind, &part->kinds[kind].list[i]);
        }
    }
}

static bool leads(const SwCause *list, const SwCause *cause)
{
    for (SwMeasure measure = 0; measure < SW_MEASURES; measure++) {
        const uint64_t own = cause->measures[measure];
        unsigned ahead = 0;

        for (const SwCause *other = list; other < list + SW_CAUSE_CANDIDATES; other++)
            ahead += other->measures[measure] > own ||
                     (other->measures[measure] == own && other < cause);
        if (own > 0 && ahead < SW_TOP_BY_MEASURE)
            return true;
    }
    return false;
}

SwTopCauses sw_tally_top(const SwTally *tally)
{
    SwTopCauses top = { 0 };

    for (SwCauseKind kind = 0; kind < SW_CAUSE_KINDS; kind++) {
        const SwCause *list = tally->kinds[kind].list;
        SwCause *sorted = top.lists[kind];

        for (const SwCause *cause = list; cause < list + SW_CAUSE_CANDIDATES; cause++) {
            if (!leads(list, cause))
                continue;

            uint32_t place = top.counts[kind]++;
            for (; place > 0 && weight_of(&sorted[place - 1]) < weight_of(cause); place--)
                sorted[place] = sorted[place - 1];
            sorted[place] = *cause;
        }
    }
    return top;
}
