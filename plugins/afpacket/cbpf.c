/* SPDX-License-Identifier: GPL-2.0-only */
#include "afpacket/cbpf.h"

/* eBPF's packet loads take the frame from register 6, and leave their result in 0. */
enum { A = BPF_REG_0, FRAME = BPF_REG_6, X = BPF_REG_7, SPARE = BPF_REG_8 };

typedef struct {
    struct bpf_insn *program;
    uint16_t length;
    /* Where each classic instruction begins, and the last: where an accepted frame goes. */
    uint16_t start[BPF_MAXINSNS + 1];
} Writer;

static void emit(Writer *writer, unsigned code, unsigned to, unsigned from, int offset,
                 uint32_t value)
{
    writer->program[writer->length++] =
        (struct bpf_insn){ (uint8_t)code, to & 15, from & 15, (int16_t)offset, (int32_t)value };
}

static void set(Writer *writer, unsigned to, uint32_t value)
{
    emit(writer, BPF_ALU | BPF_MOV, to, 0, 0, value);
}

static void copy(Writer *writer, unsigned to, unsigned from)
{
    emit(writer, BPF_ALU64 | BPF_MOV | BPF_X, to, from, 0, 0);
}

static void refuse(Writer *writer)
{
    set(writer, A, 0);
    emit(writer, BPF_JMP | BPF_EXIT, 0, 0, 0, 0);
}

static int distance_to(const Writer *writer, size_t target)
{
    return writer->start[SW_MIN(target, BPF_MAXINSNS)] - writer->length - 1;
}

static void jump(Writer *writer, size_t target)
{
    emit(writer, BPF_JMP | BPF_JA, 0, 0, distance_to(writer, target), 0);
}

static int scratch(uint32_t word)
{
    return -4 * (int)(word % BPF_MEMWORDS + 1);
}

/* Classic BPF reads the VLAN tag that the kernel took out as if it lay before the frame. */
static bool translate_tag_load(Writer *writer, uint32_t what)
{
    emit(writer, BPF_LDX | BPF_MEM, A, FRAME,
         what == SKF_AD_VLAN_TAG ? offsetof(struct __sk_buff, vlan_tci)
                                 : offsetof(struct __sk_buff, vlan_present),
         0);
    return what == SKF_AD_VLAN_TAG || what == SKF_AD_VLAN_TAG_PRESENT;
}

static bool translate_load(Writer *writer, struct sock_filter old)
{
    const unsigned to = BPF_CLASS(old.code) == BPF_LD ? A : X;

    if (BPF_MODE(old.code) == BPF_ABS && old.k >= (uint32_t)SKF_AD_OFF)
        return translate_tag_load(writer, old.k - (uint32_t)SKF_AD_OFF);
    switch (BPF_MODE(old.code)) {
    case BPF_IMM:
        set(writer, to, old.k);
        return true;
    case BPF_MEM:
        emit(writer, BPF_LDX | BPF_MEM, to, BPF_REG_10, scratch(old.k), 0);
        return true;
    case BPF_LEN:
        emit(writer, BPF_LDX | BPF_MEM, to, FRAME, offsetof(struct __sk_buff, len), 0);
        return true;
    case BPF_MSH: /* X = the length of the IPv4 header at k */
        copy(writer, SPARE, A);
        emit(writer, BPF_LD | BPF_ABS | BPF_B, 0, 0, 0, old.k);
        emit(writer, BPF_ALU | BPF_AND, A, 0, 0, 15);
        emit(writer, BPF_ALU | BPF_LSH, A, 0, 0, 2);
        copy(writer, X, A);
        copy(writer, A, SPARE);
        return true;
    default:
        emit(writer, old.code, 0, BPF_MODE(old.code) == BPF_IND ? X : 0, 0, old.k);
        return old.k <= INT32_MAX;
    }
}

static bool translate(Writer *writer, const struct sock_fprog *classic, size_t index)
{
    const struct sock_filter old = classic->filter[index];
    const unsigned operand = BPF_SRC(old.code) == BPF_X ? X : 0;
    const uint32_t constant = operand ? 0 : old.k;

    switch (BPF_CLASS(old.code)) {
    case BPF_LD:
    case BPF_LDX:
        return translate_load(writer, old);
    case BPF_ST:
    case BPF_STX:
        emit(writer, BPF_STX | BPF_MEM, BPF_REG_10, BPF_CLASS(old.code) == BPF_ST ? A : X,
             scratch(old.k), 0);
        return true;
    case BPF_ALU:
        if (operand && (BPF_OP(old.code) == BPF_DIV || BPF_OP(old.code) == BPF_MOD)) {
            emit(writer, BPF_JMP32 | BPF_JNE, X, 0, 2, 0);
            refuse(writer);
        }
        emit(writer, old.code, A, operand, 0, constant);
        return true;
    case BPF_JMP:
        if (BPF_OP(old.code) != BPF_JA)
            emit(writer, BPF_JMP32 | (old.code & ~7U), A, operand,
                 distance_to(writer, index + 1 + old.jt), constant);
        jump(writer, index + 1 + (BPF_OP(old.code) == BPF_JA ? old.k : old.jf));
        return true;
    case BPF_RET:
        if (old.k == 0)
            refuse(writer);
        else
            jump(writer, classic->len);
        return BPF_RVAL(old.code) == BPF_K;
    default:
        copy(writer, BPF_MISCOP(old.code) == BPF_TAX ? X : A,
             BPF_MISCOP(old.code) == BPF_TAX ? A : X);
        return true;
    }
}

size_t sw_classic_translate(const struct sock_fprog *classic, struct bpf_insn *program)
{
    Writer writer = { .program = program };

    /* Jumps go forward, so the first pass only learns where they land. */
    for (int pass = 0; pass < 2 && classic->len <= BPF_MAXINSNS; pass++) {
        writer.length = 0;
        copy(&writer, FRAME, BPF_REG_1);
        set(&writer, A, 0);
        set(&writer, X, 0);
        for (size_t index = 0; index < classic->len; index++) {
            writer.start[index] = writer.length;
            if (!translate(&writer, classic, index))
                return 0;
        }
        writer.start[classic->len] = writer.length;
        copy(&writer, BPF_REG_1, FRAME);
    }
    return writer.length;
}
