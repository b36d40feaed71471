/* SPDX-License-Identifier: GPL-2.0-only */
/* Loads drop.bpf.c into the kernel. Loading takes privileges; using the result does not. */
#ifndef SW_DROP_PROGRAM_H
#define SW_DROP_PROGRAM_H

#include "afpacket/drop_table.h"
#include "core/base/base.h"

#include <linux/filter.h>

typedef struct {
    struct bpf_object *object;
    SwDropEntry *table; /* shared with the kernel */
} SwDropProgram;

bool sw_drop_program_load(SwDropProgram *program, SwDropSettings settings, SwError *error);
void sw_drop_program_free(SwDropProgram *program);

/* A new descriptor for a socket's filter, which runs `classic` first unless that is empty; or -1.
 */
int sw_drop_program_after(const SwDropProgram *program, const struct sock_fprog *classic,
                          SwError *error);

#endif
