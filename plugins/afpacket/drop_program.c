/* SPDX-License-Identifier: GPL-2.0-only */
#include "afpacket/drop_program.h"

#include "afpacket/cbpf.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#define TABLE_SIZE (SW_DROP_ENTRIES * sizeof(SwDropEntry))

static const uint8_t compiled[] __attribute__((aligned(8))) = {
#include "drop.bpf.inc"
};

static bool load(SwDropProgram *program, SwDropSettings settings)
{
    program->object = bpf_object__open_mem(compiled, sizeof(compiled), NULL);
    if (!program->object ||
        bpf_map__set_initial_value(bpf_object__find_map_by_name(program->object, ".rodata"),
                                   &settings, sizeof(settings)) != 0 ||
        bpf_object__load(program->object) != 0)
        return false;

    void *table = mmap(NULL, TABLE_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED,
                       bpf_object__find_map_fd_by_name(program->object, "flows"), 0);
    program->table = table == MAP_FAILED ? NULL : table;
    return program->table != NULL;
}

bool sw_drop_program_load(SwDropProgram *program, SwDropSettings settings, SwError *error)
{
    /* libbpf would print a page of advice where one line of ours will do. */
    const libbpf_print_fn_t print = libbpf_set_print(NULL);

    *program = (SwDropProgram){ 0 };
    const bool loaded = load(program, settings);
    if (!loaded) {
        sw_fail(error, "cannot load eBPF: %s%s", strerror(errno),
                errno == EPERM || errno == EACCES ? "; it takes CAP_BPF and CAP_PERFMON" : "");
        sw_drop_program_free(program);
    }
    libbpf_set_print(print);
    return loaded;
}

void sw_drop_program_free(SwDropProgram *program)
{
    if (program->table)
        munmap(program->table, TABLE_SIZE);
    bpf_object__close(program->object);
    *program = (SwDropProgram){ 0 };
}

/* A program is charged to each socket, and may be too large for that though it has loaded. */
static bool fits_a_socket(int program)
{
    /* As on a packet socket, it replaces a filter that is still charged. */
    struct sock_filter refuse = BPF_STMT(BPF_RET | BPF_K, 0);
    const struct sock_fprog first = { 1, &refuse };
    const int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    const bool fits = fd >= 0 &&
                      setsockopt(fd, SOL_SOCKET, SO_ATTACH_FILTER, &first, sizeof(first)) == 0 &&
                      setsockopt(fd, SOL_SOCKET, SO_ATTACH_BPF, &program, sizeof(program)) == 0;

    if (fd >= 0)
        close(fd);
    return fits;
}

/* Once it is loaded, libbpf's copy of our instructions has the maps filled in. */
int sw_drop_program_after(const SwDropProgram *program, const struct sock_fprog *classic,
                          SwError *error)
{
    const struct bpf_program *ours = bpf_object__next_program(program->object, NULL);
    const size_t own_length = bpf_program__insn_cnt(ours);
    struct bpf_insn *joined =
        calloc(SW_TRANSLATION_SIZE(classic->len) + own_length, sizeof(*joined));
    const size_t length = joined ? sw_classic_translate(classic, joined) : 0;
    int fd = -1;

    errno = joined ? EOPNOTSUPP : ENOMEM;
    if (length > 0) {
        memcpy(joined + length, bpf_program__insns(ours), own_length * sizeof(*joined));
        fd = bpf_prog_load(BPF_PROG_TYPE_SOCKET_FILTER, "spillway", "GPL", joined,
                           length + own_length, NULL);
    }
    if (fd < 0) {
        sw_fail(error, "cannot join eBPF to the BPF filter: %s", strerror(errno));
    } else if (!fits_a_socket(fd)) {
        sw_fail(error, "with the BPF filter it exceeds net.core.optmem_max");
        close(fd);
        fd = -1;
    }
    free(joined);
    return SW_MAX(fd, -1);
}
