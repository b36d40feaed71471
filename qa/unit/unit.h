/* SPDX-License-Identifier: GPL-2.0-only */
/* What every test needs: cmocka, and numbers that are the same on every run. */
#ifndef UNIT_H
#define UNIT_H

#include "core/base/hash.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

#define TEST(name) static void name(void **state __attribute__((unused)))

static inline uint32_t draw(uint64_t *seed, uint32_t below)
{
    *seed = sw_rehash(*seed, 0);
    return sw_hash_index(*seed, below);
}

#endif
