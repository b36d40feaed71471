/* SPDX-License-Identifier: GPL-2.0-only */
#include "suricata/engine/api.h"

#include "suricata/engine/build.h"

#include <dlfcn.h>
#include <link.h>
#include <malloc.h>

#define REMEDY "; rebuild Spillway against the headers of this very Suricata"

/* Suricata's own log may be among what is missing. */
#define REFUSE(format, ...)                                                                        \
    do {                                                                                           \
        (void)fprintf(stderr, "Error: spillway: " format REMEDY "\n", __VA_ARGS__);                \
        exit(EXIT_FAILURE);                                                                        \
    } while (0)

/* A macro that is not defined stays its own name. */
#define TEXT(tokens)      #tokens
#define EXPANSION(macro)  TEXT(macro)
#define IS_DEFINED(macro) (strcmp(#macro, EXPANSION(macro)) != 0)

typedef struct {
    const char *name;
    bool ours;
    const char *symbol; /* which a Suricata has only with that option */
} Option;

static void compare_version(void)
{
    const char *theirs = GetProgramVersion ? GetProgramVersion() : "an unknown one";
    const size_t length = strlen(PROG_VER);

    if (strncmp(theirs, PROG_VER, length) != 0 || (theirs[length] != ' ' && theirs[length] != 0))
        REFUSE("built for Suricata %s, but this is %s", PROG_VER, theirs);
}

static void find_imports(void)
{
#define ENTRY(name) { #name, (const void *)&(name) },
    static const struct {
        const char *name;
        const void *volatile address;
    } imports[] = { SW_FOR_EACH_IMPORT(ENTRY) };

    for (size_t i = 0; i < SW_COUNT(imports); i++) {
        if (!imports[i].address)
            REFUSE("built for a Suricata that has %s, but this one lacks it", imports[i].name);
    }
}

static void compare_size(const char *what, size_t ours, size_t theirs)
{
    if (ours != theirs)
        REFUSE("built for a Suricata in which %s is %zu, but here it is %zu", what, ours, theirs);
}

void sw_build_check_options(void)
{
    const Option options[] = {
        { "--enable-profiling", IS_DEFINED(PROFILING), "profiling_packets_enabled" },
        { "--enable-profiling-rules", IS_DEFINED(PROFILE_RULES), "profiling_rules_enabled" },
        { "--enable-unittests", IS_DEFINED(UNITTESTS), "UtRegisterTest" },
        { "--enable-debug", IS_DEFINED(DEBUG), "FilePrintFlags" },
        { "--enable-ebpf", IS_DEFINED(HAVE_PACKET_EBPF), "EBPFLoadFile" },
        { "libmagic", IS_DEFINED(HAVE_MAGIC), "MagicInitContext" },
    };
    const ElfW(Sym) *modules = NULL;
    Dl_info unused;

    compare_version();
    find_imports();
    for (const Option *option = options; option < options + SW_COUNT(options); option++) {
        if (option->ours != (dlsym(RTLD_DEFAULT, option->symbol) != NULL))
            REFUSE("built for a Suricata %s %s, but this one was built %s it",
                   option->ours ? "with" : "without", option->name,
                   option->ours ? "without" : "with");
    }
    if (dladdr1(tmm_modules, &unused, (void **)&modules, RTLD_DL_SYMENT) && modules)
        compare_size("the size of the module table", sizeof(tmm_modules), modules->st_size);
}

/* Suricata copies some bytes into a packet, and where they land is the size of its fields. */
static void measure_packet(void)
{
    static const uint8_t mark[] = "Spillway";
    Packet *packet = PacketGetFromAlloc();

    if (!packet)
        return;
    PacketCopyData(packet, mark, sizeof(mark));
    const uint8_t *found = memmem(packet, malloc_usable_size(packet), mark, sizeof(mark));
    if (found) {
        compare_size("the size of Packet", offsetof(Packet, pkt_data),
                     (size_t)(found - (uint8_t *)packet));
        compare_size("the length of a test packet", GET_PKT_LEN(packet), sizeof(mark));
    }
    PacketFree(packet);
}

static void measure_flow(void)
{
    const uint64_t before = FlowGetMemuse();
    Flow *flow = FlowAlloc();

    if (!flow)
        return;
    compare_size("the size of Flow", sizeof(Flow), FlowGetMemuse() - before - FlowStorageSize());
    FlowFree(flow);
}

void sw_build_check_layout(void)
{
    measure_packet();
    measure_flow();
}
