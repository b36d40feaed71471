/* SPDX-License-Identifier: GPL-2.0-only */
#include "suricata/preprocessor/reconnect.h"

#include <link.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* Suricata's other sleeps on a capture thread take a millisecond or less. */
#define SHORTEST (100 * SW_MS)

#define SYMBOL_OF(info) (sizeof(info) == 8 ? ELF64_R_SYM(info) : ELF32_R_SYM(info))

static SwSpareTime *use_spare_time;

static int sleep_or_work(useconds_t span)
{
    return span >= SHORTEST && use_spare_time(span) ? 0 : usleep(span);
}

/* NOLINTBEGIN(performance-no-int-to-ptr): ELF gives addresses as numbers */
static uintptr_t entry(const struct link_map *program, ElfW(Sxword) tag)
{
    const ElfW(Dyn) *found = program->l_ld;

    while (found->d_tag != DT_NULL && found->d_tag != tag)
        found++;
    return found->d_un.d_val;
}

/* Some loaders have added the base already. */
static const void *table(const struct link_map *program, ElfW(Sxword) tag)
{
    const uintptr_t address = entry(program, tag);

    return (const void *)(address < program->l_addr ? address + program->l_addr : address);
}

static void *find_import(const struct link_map *program, const char *name)
{
    const ElfW(Sym) *symbols = table(program, DT_SYMTAB);
    const char *names = table(program, DT_STRTAB);
    const uint8_t *relocations = table(program, DT_JMPREL);
    const size_t step =
        entry(program, DT_PLTREL) == DT_RELA ? sizeof(ElfW(Rela)) : sizeof(ElfW(Rel));

    for (size_t at = 0; at < entry(program, DT_PLTRELSZ); at += step) {
        const ElfW(Rel) *relocation = (const void *)(relocations + at);

        if (strcmp(names + symbols[SYMBOL_OF(relocation->r_info)].st_name, name) == 0)
            return (void *)(program->l_addr + relocation->r_offset);
    }
    return NULL;
}
/* NOLINTEND(performance-no-int-to-ptr) */

/* A hardened program has made its imports read-only, and they must stay so. */
static int is_sealed(struct dl_phdr_info *object, size_t size, void *slot)
{
    const uintptr_t page_size = (uintptr_t)sysconf(_SC_PAGESIZE);

    (void)size;
    for (const ElfW(Phdr) *part = object->dlpi_phdr; part < object->dlpi_phdr + object->dlpi_phnum;
         part++) {
        const uintptr_t start = object->dlpi_addr + part->p_vaddr;

        if (part->p_type == PT_GNU_RELRO && (uintptr_t)slot >= start &&
            (uintptr_t)slot < (start + part->p_memsz) / page_size * page_size)
            return true;
    }
    return false;
}

bool sw_reconnect_hook(SwSpareTime *use)
{
    const size_t page_size = (size_t)sysconf(_SC_PAGESIZE);
    uint8_t *slot = find_import(_r_debug.r_map, "usleep");
    uint8_t *page = slot ? slot - (uintptr_t)slot % page_size : NULL;

    if (!page || mprotect(page, page_size, PROT_READ | PROT_WRITE) != 0)
        return false;
    use_spare_time = use;
    *(int (*volatile *)(useconds_t))(void *)slot = sleep_or_work;
    if (dl_iterate_phdr(is_sealed, slot))
        mprotect(page, page_size, PROT_READ);
    return true;
}
