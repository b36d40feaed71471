/* SPDX-License-Identifier: GPL-2.0-only */
/* The key with which all that is stored is encrypted. */
#ifndef SW_KEY_H
#define SW_KEY_H

#include "core/base/base.h"

typedef struct {
    bool given;
    uint8_t bytes[32];
} SwKey;

/* It is a hash of the file's contents, without the white space that an editor may add. */
bool sw_key_load(SwKey *key, const char *path, SwError *error);

#endif
