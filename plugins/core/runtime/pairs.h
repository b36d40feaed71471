/* SPDX-License-Identifier: GPL-2.0-only */
/* Settings as KEY=VALUE, for hosts that have no suricata.yaml. A class is `classes.NUMBER.KEY`. */
#ifndef SW_PAIRS_H
#define SW_PAIRS_H

#include "core/runtime/options.h"

#define SW_MAX_PAIRS 512

/* The texts must outlive the configuration. Of two for one key, the later counts. */
typedef struct {
    struct {
        const char *key;
        const char *value;
    } list[SW_MAX_PAIRS];
    unsigned count;
} SwPairs;

bool sw_pairs_add(SwPairs *pairs, const char *key, const char *value, SwError *error);

/* Changes and settles `config`. The host's `own` options go to `target`. */
bool sw_pairs_apply(const SwPairs *pairs, SwConfig *config, const SwOption *own, void *target,
                    SwError *error);

#endif
