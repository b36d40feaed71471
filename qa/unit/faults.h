/* SPDX-License-Identifier: GPL-2.0-only */
/* Stands between the core and its I/O calls, by way of the linker's --wrap. */
#ifndef FAULTS_H
#define FAULTS_H

#include <stdatomic.h>

typedef enum { FAULT_NONE, FAULT_ONCE, FAULT_FOR_GOOD, FAULT_SHORT, FAULT_HANG } FaultKind;

typedef struct {
    _Atomic FaultKind kind;
    atomic_uint first; /* the call that is the first to fail, counting from 1 */
    atomic_uint calls;
    atomic_uint struck;
    atomic_uint unlinks_failed;
    atomic_uint secrets_written; /* writes that held SECRET_WORD */
} Faults;

extern Faults faults;

/* Also restarts the counts, and frees a call that hangs. */
void faults_plan(FaultKind kind, unsigned first);

#endif
