/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef SW_ARCHIVE_CONFIG_H
#define SW_ARCHIVE_CONFIG_H

#include "core/base/base.h"

typedef struct {
    const char *directory; /* NULL for no archive */
    uint64_t max_size;
    SwTime max_age;
    uint16_t community_seed;
} SwArchiveConfig;

#endif
