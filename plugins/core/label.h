/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What a frame says of its own flow. A host with several gates reads it first, to choose one, and
 * passes it on so that nothing is parsed twice.
 */
#ifndef SW_LABEL_H
#define SW_LABEL_H

#include "core/hash.h"
#include "core/parse.h"

typedef struct {
    SwHeaders headers;
    uint64_t hash; /* of the tuple; if not parsed, of the addresses alone */
    bool parsed;
} SwLabel;

static inline void sw_label(const SwFrame *frame, const SwParseOptions *options,
                            const SwHashKey *key, SwLabel *label)
{
    label->parsed = sw_parse(frame, options, &label->headers);
    label->hash = sw_hash(key, &label->headers.tuple, sizeof(SwTuple));
}

#endif
