/* SPDX-License-Identifier: GPL-2.0-only */
#include "suricata/preprocessor/redirect.h"

#include <link.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define SYMBOL_OF(info) (sizeof(info) == 8 ? ELF64_R_SYM(info) : ELF32_R_SYM(info))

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

static void *find_in(const struct link_map *program, ElfW(Sxword) list, ElfW(Sxword) size,
                     size_t step, const char *name)
{
    const ElfW(Sym) *symbols = table(program, DT_SYMTAB);
    const char *names = table(program, DT_STRTAB);
    const uint8_t *relocations = table(program, list);
    const size_t end = entry(program, size);

    for (size_t at = 0; at < end; at += step) {
        const ElfW(Rel) *relocation = (const void *)(relocations + at);

        if (strcmp(names + symbols[SYMBOL_OF(relocation->r_info)].st_name, name) == 0)
            return (void *)(program->l_addr + relocation->r_offset);
    }
    return NULL;
}
/* NOLINTEND(performance-no-int-to-ptr) */

/* A function that Suricata's Rust code calls too is bound with the data, not with the others. */
static void *find_import(const struct link_map *program, const char *name)
{
    const bool addends = entry(program, DT_RELASZ) > 0;
    const size_t step = addends ? sizeof(ElfW(Rela)) : sizeof(ElfW(Rel));
    void *slot = find_in(program, DT_JMPREL, DT_PLTRELSZ, step, name);

    return slot ? slot
                : find_in(program, addends ? DT_RELA : DT_REL, addends ? DT_RELASZ : DT_RELSZ, step,
                          name);
}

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

bool sw_redirect(const char *name, SwAnyFunction *replacement)
{
    const size_t page_size = (size_t)sysconf(_SC_PAGESIZE);
    uint8_t *slot = find_import(_r_debug.r_map, name);
    uint8_t *page = slot ? slot - (uintptr_t)slot % page_size : NULL;

    if (!page || mprotect(page, page_size, PROT_READ | PROT_WRITE) != 0)
        return false;
    *(SwAnyFunction *volatile *)(void *)slot = replacement;
    if (dl_iterate_phdr(is_sealed, slot))
        mprotect(page, page_size, PROT_READ);
    return true;
}
