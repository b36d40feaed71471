/* SPDX-License-Identifier: GPL-2.0-only */
#include "core/triage/literals.h"

#ifdef SW_HYPERSCAN

#include <hs.h>
#include <stdlib.h>

SwLiterals *sw_literals_create(const SwPattern *patterns, uint32_t count)
{
    const char **texts = calloc(count, sizeof(*texts));
    size_t *lengths = calloc(count, sizeof(*lengths));
    unsigned *flags = calloc(count, sizeof(*flags));
    unsigned *ids = calloc(count, sizeof(*ids));
    hs_database_t *database = NULL;
    hs_compile_error_t *error = NULL;

    if (texts && lengths && flags && ids && hs_valid_platform() == HS_SUCCESS) {
        for (uint32_t i = 0; i < count; i++) {
            texts[i] = (const char *)patterns[i].bytes;
            lengths[i] = patterns[i].length;
            flags[i] = patterns[i].nocase ? HS_FLAG_CASELESS : 0;
            ids[i] = patterns[i].id;
        }
        if (hs_compile_lit_multi(texts, flags, ids, lengths, count, HS_MODE_BLOCK, NULL, &database,
                                 &error) != HS_SUCCESS)
            hs_free_compile_error(error);
    }
    free(texts);
    free(lengths);
    free(flags);
    free(ids);
    return (SwLiterals *)database;
}

void sw_literals_destroy(SwLiterals *literals)
{
    hs_free_database((hs_database_t *)literals);
}

bool sw_scratch_fit(SwScratch **scratch, const SwLiterals *literals)
{
    hs_scratch_t *own = (hs_scratch_t *)*scratch;
    const bool fits = hs_alloc_scratch((const hs_database_t *)literals, &own) == HS_SUCCESS;

    *scratch = (SwScratch *)own;
    return fits;
}

void sw_scratch_destroy(SwScratch *scratch)
{
    hs_free_scratch((hs_scratch_t *)scratch);
}

typedef struct {
    SwOnMatch *on_match;
    void *context;
} Listener;

static int relay_match(unsigned id, unsigned long long start, unsigned long long end,
                       unsigned flags, void *context)
{
    const Listener *listener = context;

    (void)start;
    (void)flags;
    return listener->on_match(listener->context, id, end);
}

bool sw_literals_search(const SwLiterals *literals, SwScratch *scratch, const uint8_t *text,
                        size_t length, SwOnMatch *on_match, void *context)
{
    return hs_scan((const hs_database_t *)literals, (const char *)text, (unsigned)length, 0,
                   (hs_scratch_t *)scratch, relay_match,
                   &(Listener){ on_match, context }) == HS_SCAN_TERMINATED;
}

#else

#include "core/triage/grams.h"

SwLiterals *sw_literals_create(const SwPattern *patterns, uint32_t count)
{
    return (SwLiterals *)sw_grams_create(patterns, count, SW_SHORTEST_LITERAL, 1);
}

void sw_literals_destroy(SwLiterals *literals)
{
    sw_grams_destroy((SwGrams *)literals);
}

bool sw_scratch_fit(SwScratch **scratch, const SwLiterals *literals)
{
    (void)scratch;
    (void)literals;
    return true;
}

void sw_scratch_destroy(SwScratch *scratch)
{
    (void)scratch;
}

bool sw_literals_search(const SwLiterals *literals, SwScratch *scratch, const uint8_t *text,
                        size_t length, SwOnMatch *on_match, void *context)
{
    (void)scratch;
    return sw_grams_search((const SwGrams *)literals, text, length, on_match, context);
}

#endif
