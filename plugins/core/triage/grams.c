/* SPDX-License-Identifier: GPL-2.0-only */
#include "core/triage/grams.h"

#include <stdlib.h>

/* 64 kB. With the 20,000 grams of a large rule set, one probe in 200 passes by chance. */
#define MAX_WORD_BITS   13
#define COUNTER_BITS    18
#define MAX_REPEATS     8
#define MAX_COMPARISONS 256

typedef struct {
    uint32_t pattern;
    uint16_t check; /* more bits of the gram's hash */
    uint8_t offset; /* of the gram in the pattern */
} Entry;

struct SwGrams {
    uint64_t gram_mask;
    unsigned stride;
    unsigned shift;   /* from a hash to its word */
    uint64_t *filter; /* a gram sets two bits of one word */
    uint32_t *starts; /* of each word's entries */
    Entry *entries;
    SwPattern *patterns;
};

/* It is blind to case, and so to a little more. */
static uint64_t hash_of(const SwGrams *grams, uint64_t bytes)
{
    return (bytes & grams->gram_mask) * UINT64_C(0x9e3779b97f4a7c15);
}

static uint64_t load(const uint8_t *text, size_t left)
{
    uint64_t bytes = 0;

    memcpy(&bytes, text, SW_MIN(left, sizeof(bytes)));
    return bytes;
}

static uint64_t hash_in(const SwGrams *grams, const SwPattern *pattern, unsigned offset)
{
    return hash_of(grams, load(pattern->bytes + offset, pattern->length - offset));
}

static uint64_t bits_of(uint64_t hash)
{
    return UINT64_C(1) << (hash >> 45 & 63) | UINT64_C(1) << (hash >> 39 & 63);
}

static uint16_t check_of(uint64_t hash)
{
    return (uint16_t)(hash >> 24);
}

/* What many literals share is common in traffic too, and so are runs of one byte. */
static unsigned rarest_offset(const SwGrams *grams, const SwPattern *pattern, unsigned width,
                              const uint16_t *counters)
{
    unsigned best = 0;
    uint32_t least = UINT32_MAX;

    for (unsigned first = 0; first + width + grams->stride - 1 <= pattern->length; first++) {
        uint32_t cost = 0;

        for (unsigned at = first; at < first + grams->stride; at++) {
            cost += counters[hash_in(grams, pattern, at) >> (64 - COUNTER_BITS)];
            cost += memcmp(pattern->bytes + at, pattern->bytes + at + 1, width - 1) == 0 ? 1000 : 0;
        }
        best = cost < least ? first : best;
        least = SW_MIN(cost, least);
    }
    return best;
}

static bool choose_offsets(const SwGrams *grams, uint32_t count, unsigned width, uint8_t *offsets)
{
    uint16_t *counters = calloc(1U << COUNTER_BITS, sizeof(*counters));

    for (const SwPattern *each = grams->patterns; counters && each < grams->patterns + count;
         each++) {
        for (unsigned at = 0; at + width <= each->length; at++) {
            uint16_t *counter = &counters[hash_in(grams, each, at) >> (64 - COUNTER_BITS)];

            *counter += *counter < UINT16_MAX;
        }
    }
    for (uint32_t i = 0; counters && i < count; i++)
        offsets[i] = (uint8_t)rarest_offset(grams, &grams->patterns[i], width, counters);

    const bool chosen = counters != NULL;
    free(counters);
    return chosen;
}

/* A counting sort by word. */
static void enter_grams(SwGrams *grams, uint32_t count, const uint8_t *offsets, size_t words)
{
    for (int placing = 0; placing < 2; placing++) {
        for (uint32_t i = 0; i < count * grams->stride; i++) {
            const uint32_t pattern = i / grams->stride;
            const uint8_t offset = (uint8_t)(offsets[pattern] + i % grams->stride);
            const uint64_t hash = hash_in(grams, &grams->patterns[pattern], offset);
            uint32_t *start = &grams->starts[hash >> grams->shift];

            grams->filter[hash >> grams->shift] |= bits_of(hash);
            if (placing)
                grams->entries[--*start] = (Entry){ pattern, check_of(hash), offset };
            else
                ++*start;
        }
        for (size_t word = 0; !placing && word < words; word++)
            grams->starts[word + 1] += grams->starts[word];
    }
}

SwGrams *sw_grams_create(const SwPattern *patterns, uint32_t count, unsigned width, unsigned stride)
{
    unsigned word_bits = 6;

    while (word_bits < MAX_WORD_BITS && 1U << word_bits < 2 * count * stride)
        word_bits++;

    const size_t words = (size_t)1 << word_bits;
    SwGrams *grams = malloc(sizeof(*grams));
    uint8_t *offsets = malloc(count + 1);
    bool built = false;

    if (grams) {
        *grams = (SwGrams){
            .gram_mask = UINT64_C(0xdfdfdfdfdfdfdfdf) >> (64 - 8 * width),
            .stride = stride,
            .shift = 64 - word_bits,
            .filter = calloc(words, sizeof(uint64_t)),
            .starts = calloc(words + 1, sizeof(uint32_t)),
            .entries = calloc((size_t)count * stride + 1, sizeof(Entry)),
            .patterns = calloc((size_t)count + 1, sizeof(SwPattern)),
        };
        built = offsets && grams->filter && grams->starts && grams->entries && grams->patterns;
    }
    for (uint32_t i = 0; built && i < count; i++)
        grams->patterns[i] = patterns[i];
    built = built && choose_offsets(grams, count, width, offsets);
    if (built)
        enter_grams(grams, count, offsets, words);
    else
        sw_grams_destroy(grams);
    free(offsets);
    return built ? grams : NULL;
}

void sw_grams_destroy(SwGrams *grams)
{
    if (!grams)
        return;
    free(grams->filter);
    free(grams->starts);
    free(grams->entries);
    free(grams->patterns);
    free(grams);
}

typedef struct {
    const uint8_t *text;
    size_t length;
    SwOnMatch *on_match;
    void *context;
    unsigned comparisons;
    bool stopped;
    uint64_t latest; /* hash, and how often in a row it came */
    unsigned repeats;
} Search;

/* Returns whether the search goes on. */
SW_RARE static bool compare(const SwGrams *grams, Search *search, uint64_t hash, size_t at)
{
    const uint32_t *start = &grams->starts[hash >> grams->shift];

    /* A long run of one byte has nothing more to show. */
    search->repeats = hash == search->latest ? search->repeats + 1 : 0;
    search->latest = hash;
    if (search->repeats > MAX_REPEATS)
        return true;
    for (const Entry *entry = grams->entries + start[0]; entry < grams->entries + start[1];
         entry++) {
        const SwPattern *pattern = &grams->patterns[entry->pattern];

        if (entry->check != check_of(hash))
            continue;
        if (++search->comparisons > MAX_COMPARISONS)
            return false;
        if (entry->offset > at || at - entry->offset + pattern->length > search->length ||
            !sw_pattern_is_at(pattern, search->text + at - entry->offset))
            continue;
        search->stopped =
            search->on_match(search->context, pattern->id, at - entry->offset + pattern->length);
        if (search->stopped)
            return false;
    }
    return true;
}

static bool passes(const SwGrams *grams, uint64_t hash)
{
    const uint64_t word = grams->filter[hash >> grams->shift];

    return word >> (hash >> 45 & 63) & word >> (hash >> 39 & 63) & 1;
}

bool sw_grams_search(const SwGrams *grams, const uint8_t *text, size_t length, SwOnMatch *on_match,
                     void *context)
{
    const SwGrams own = *grams; /* so that the loop keeps it in registers */
    Search search = { text, length, on_match, context, .stopped = false };
    size_t at = 0;

    for (; at + sizeof(uint64_t) <= length; at += own.stride) {
        const uint64_t hash = hash_of(&own, load(text + at, sizeof(uint64_t)));

        if (passes(&own, hash) && !compare(grams, &search, hash, at))
            return search.stopped;
    }
    for (; at < length; at += own.stride) {
        const uint64_t hash = hash_of(&own, load(text + at, length - at));

        if (passes(&own, hash) && !compare(grams, &search, hash, at))
            break;
    }
    return search.stopped;
}
