/* SPDX-License-Identifier: GPL-2.0-only */
#include "faults.h"

#include "core/base/clock.h"
#include "packets.h"

#include <errno.h>
#include <string.h>
#include <sys/statvfs.h>
#include <sys/types.h>

Faults faults;

void faults_plan(FaultKind kind, unsigned first)
{
    faults.calls = faults.struck = faults.unlinks_failed = faults.secrets_written = 0;
    faults.first = first;
    faults.kind = kind;
}

static bool fails(void)
{
    const unsigned call = ++faults.calls;
    const FaultKind kind = faults.kind;
    const bool lasting = kind == FAULT_FOR_GOOD || kind == FAULT_HANG;

    if (kind == FAULT_NONE || call < faults.first || (call > faults.first && !lasting))
        return false;
    faults.struck++;
    while (faults.kind == FAULT_HANG)
        sw_clock_sleep(SW_MS);
    errno = EIO;
    return kind != FAULT_HANG;
}

/* Declares both ends of a wrapped call, under names that are not reserved, and opens its body. */
#define WRAP(type, name, ...)                                                                      \
    type real_##name(__VA_ARGS__) __asm__("__real_" #name);                                        \
    type wrap_##name(__VA_ARGS__) __asm__("__wrap_" #name);                                        \
    type wrap_##name(__VA_ARGS__)

/* The core always passes a mode. */
WRAP(int, openat, int folder, const char *name, int flags, mode_t mode)
{
    return fails() ? -1 : real_openat(folder, name, flags, mode);
}

WRAP(ssize_t, pwrite, int fd, const void *data, size_t size, off_t offset)
{
    faults.secrets_written += memmem(data, size, SECRET_WORD, strlen(SECRET_WORD)) != NULL;
    if (!fails())
        return real_pwrite(fd, data, size, offset);
    return faults.kind == FAULT_SHORT ? real_pwrite(fd, data, size - 4096, offset) : -1;
}

WRAP(ssize_t, pread, int fd, void *data, size_t size, off_t offset)
{
    if (!fails())
        return real_pread(fd, data, size, offset);
    return faults.kind == FAULT_SHORT ? real_pread(fd, data, size - 4096, offset) : -1;
}

WRAP(int, fallocate, int fd, int mode, off_t offset, off_t size)
{
    return fails() ? -1 : real_fallocate(fd, mode, offset, size);
}

WRAP(int, unlinkat, int folder, const char *name, int flags)
{
    if (!fails())
        return real_unlinkat(folder, name, flags);
    faults.unlinks_failed++;
    return -1;
}

WRAP(int, fstatvfs, int fd, struct statvfs *status)
{
    return fails() ? -1 : real_fstatvfs(fd, status);
}

WRAP(int, ftruncate, int fd, off_t size)
{
    return fails() ? -1 : real_ftruncate(fd, size);
}

WRAP(int, fdatasync, int fd)
{
    return fails() ? -1 : real_fdatasync(fd);
}
