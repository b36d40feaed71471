/* SPDX-License-Identifier: GPL-2.0-only */
/* A socket takes one filter, so the operator's, which is classic BPF, must become a part of ours.
 */
#ifndef SW_CBPF_H
#define SW_CBPF_H

#include "core/base/base.h"

#include <linux/bpf.h>
#include <linux/filter.h>

/* The most instructions that the translation of `length` classic ones can take. */
#define SW_TRANSLATION_SIZE(length) (6 * (size_t)(length) + 4)

/*
 * Writes eBPF that drops what the classic program refuses, and otherwise runs on past its own end
 * as if just called. Returns its length; 0 if the program asks for more than the frame's bytes
 * and its VLAN tag.
 */
size_t sw_classic_translate(const struct sock_fprog *classic, struct bpf_insn *program);

#endif
