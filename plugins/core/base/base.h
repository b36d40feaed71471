/* SPDX-License-Identifier: GPL-2.0-only */
/* Units and small helpers that the whole core shares. */
#ifndef SW_BASE_H
#define SW_BASE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Microseconds. The gate takes time as an argument, so its tests need no clock. */
typedef int64_t SwTime;

#define SW_MS     INT64_C(1000)
#define SW_SECOND INT64_C(1000000)
#define SW_NEVER  INT64_MAX

#define SW_KB UINT64_C(1024)
#define SW_MB (1024 * SW_KB)
#define SW_GB (1024 * SW_MB)

#define SW_NO_LIMIT UINT64_MAX
/* In place of a flow's slot in the table. */
#define SW_NO_SLOT UINT32_MAX

#define SW_MIN(a, b)           ((a) < (b) ? (a) : (b))
#define SW_MAX(a, b)           ((a) > (b) ? (a) : (b))
#define SW_CLAMP(x, low, high) SW_MIN(SW_MAX(x, low), high)
#define SW_COUNT(array)        (sizeof(array) / sizeof((array)[0]))

/* For the packet path: inline all that a function calls, but for what is rare. */
#define SW_FLATTEN __attribute__((flatten))
#define SW_RARE    __attribute__((noinline))

#define SW_CACHE_LINE 64

/* Any address will do, mapped or not. */
static inline void sw_prefetch(const void *start, size_t size)
{
    for (size_t at = 0; at < size; at += SW_CACHE_LINE)
        __builtin_prefetch((const uint8_t *)start + at);
}

typedef struct {
    uint64_t packets;
    uint64_t bytes;
} SwAmount;

static inline void sw_amount_add(SwAmount *amount, uint64_t packets, uint64_t bytes)
{
    amount->packets += packets;
    amount->bytes += bytes;
}

static inline void sw_amount_take(SwAmount *amount, uint64_t packets, uint64_t bytes)
{
    amount->packets -= packets;
    amount->bytes -= bytes;
}

/* A guess at the engine's effort, in bytes. Only ratios matter, as its speed is measured. */
static inline double sw_work(SwAmount amount)
{
    return (double)amount.bytes + 1024.0 * (double)amount.packets;
}

static inline double sw_seconds(SwTime time)
{
    return (double)time / (double)SW_SECOND;
}

/* Why a call failed, in words for the operator. */
typedef struct {
    char text[512];
} SwError;

/* Returns false, so that a caller can write `return sw_fail(...)`. */
bool sw_fail(SwError *error, const char *format, ...) __attribute__((format(printf, 2, 3)));

#endif
