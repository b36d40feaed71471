/* SPDX-License-Identifier: GPL-2.0-only */
#include "core/archive/catalog.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define LONGEST_NUMBER 18 /* digits */

/* A name is so many numbers with dashes between, and a suffix. */
static bool parse_name(const char *name, uint64_t *numbers, size_t count, const char *suffix)
{
    for (size_t i = 0; i < count; i++) {
        const size_t digits = strspn(name, "0123456789");

        if (digits == 0 || digits > LONGEST_NUMBER || (i + 1 < count && name[digits] != '-'))
            return false;
        numbers[i] = strtoull(name, NULL, 10);
        name += digits + (i + 1 < count);
    }
    return strcmp(name, suffix) == 0;
}

static bool parse_slot(const char *name, const char *suffix, SwSlot *slot)
{
    uint64_t numbers[3 + SW_KEPT_KINDS];
    char again[SW_FILE_NAME_SIZE];

    if (!parse_name(name, numbers, SW_COUNT(numbers), suffix))
        return false;
    *slot = (SwSlot){ (SwTime)numbers[0], (SwTime)numbers[1], .level = (unsigned)numbers[2] };
    for (SwKept kind = 0; kind < SW_KEPT_KINDS; kind++)
        slot->kept[kind] = numbers[3 + kind] * SW_KB;
    sw_slot_name(slot, suffix, again);
    return strcmp(name, again) == 0;
}

void sw_slot_name(const SwSlot *slot, const char *suffix, char name[SW_FILE_NAME_SIZE])
{
    int length = snprintf(name, SW_FILE_NAME_SIZE, "%016" PRId64 "-%016" PRId64 "-%u", slot->first,
                          slot->last, slot->level % 10);

    for (SwKept kind = 0; kind < SW_KEPT_KINDS; kind++)
        length += snprintf(name + length, SW_FILE_NAME_SIZE - (size_t)length, "-%u",
                           (unsigned)SW_MIN(slot->kept[kind] / SW_KB, 9999999));
    (void)snprintf(name + length, SW_FILE_NAME_SIZE - (size_t)length, "%s", suffix);
}

/* -1 if there is no such file. */
static int64_t size_of(const SwFolder *folder, const SwSlot *slot, const char *suffix)
{
    char name[SW_FILE_NAME_SIZE];
    struct stat status;

    sw_slot_name(slot, suffix, name);
    return fstatat(folder->fd, name, &status, AT_SYMLINK_NOFOLLOW) == 0 && S_ISREG(status.st_mode)
               ? status.st_size
               : -1;
}

void sw_slot_delete(const SwFolder *folder, const SwSlot *slot)
{
    char name[SW_FILE_NAME_SIZE];

    sw_slot_name(slot, SW_SLOT_SUFFIX, name);
    unlinkat(folder->fd, name, 0);
    sw_slot_name(slot, SW_INDEX_SUFFIX, name);
    unlinkat(folder->fd, name, 0);
}

void sw_pin_create(const SwFolder *folder, SwTime from, SwTime to)
{
    char name[SW_FILE_NAME_SIZE];

    (void)snprintf(name, sizeof(name), "%016" PRId64 "-%016" PRId64 "-0.change", SW_MAX(from, 0),
                   to);
    mknodat(folder->fd, name, S_IFREG | 0600, 0);
}

static void note_file(SwCatalog *catalog, const SwFolder *folder, const char *name,
                      unsigned pins[SW_KEPT_KINDS])
{
    uint64_t numbers[3];
    SwSlot slot;

    if (parse_slot(name, SW_SLOT_SUFFIX, &slot)) {
        const int64_t size = size_of(folder, &slot, SW_SLOT_SUFFIX);
        const int64_t index_size = size_of(folder, &slot, SW_INDEX_SUFFIX);

        slot.size = (uint64_t)(size + SW_MAX(index_size, 0));
        sw_array_add(&catalog->slots, &slot, sizeof(slot), size >= 0);
    } else if (parse_slot(name, SW_INDEX_SUFFIX, &slot)) {
        if (size_of(folder, &slot, SW_SLOT_SUFFIX) < 0)
            unlinkat(folder->fd, name, 0);
    } else if (parse_name(name, numbers, 3, ".pin") || parse_name(name, numbers, 3, ".change")) {
        const SwPin pin = { (SwTime)numbers[0], (SwTime)numbers[1], (uint32_t)numbers[2],
                            strstr(name, ".pin") ? SW_KEPT_PINNED : SW_KEPT_CHANGE };

        if (pins[pin.kind]++ < SW_MAX_PINS)
            sw_array_add(&catalog->pins, &pin, sizeof(pin), 1);
        else if (pin.kind == SW_KEPT_CHANGE)
            unlinkat(folder->fd, name, 0);
    }
}

/* A slot comes before those that it has replaced: it spans more, or is thinner. */
static int in_order(const void *left, const void *right)
{
    const SwSlot *a = left;
    const SwSlot *b = right;

    if (a->first != b->first)
        return a->first < b->first ? -1 : 1;
    if (a->last != b->last)
        return a->last > b->last ? -1 : 1;
    if (a->level != b->level)
        return a->level > b->level ? -1 : 1;
    return (a->size > b->size) - (a->size < b->size);
}

static void drop_replaced(SwCatalog *catalog, const SwFolder *folder)
{
    SwSlot *slots = catalog->slots.items;
    uint32_t kept = 0;

    if (slots)
        qsort(slots, catalog->slots.count, sizeof(SwSlot), in_order);
    for (uint32_t i = 0; slots && i < catalog->slots.count; i++) {
        if (kept > 0 && slots[i].last <= slots[kept - 1].last) {
            sw_slot_delete(folder, &slots[i]);
        } else {
            catalog->size += slots[i].size;
            slots[kept++] = slots[i];
        }
    }
    catalog->slots.count = kept;
}

int sw_catalog_read(SwCatalog *catalog, const SwFolder *folder)
{
    struct dirent **entries;
    unsigned pins[SW_KEPT_KINDS] = { 0 };
    const int count = scandirat(folder->fd, ".", &entries, NULL, alphasort);

    if (count < 0)
        return errno;
    sw_catalog_free(catalog);
    for (int i = count; i-- > 0;) {
        note_file(catalog, folder, entries[i]->d_name, pins);
        free(entries[i]);
    }
    free(entries);
    drop_replaced(catalog, folder);
    return catalog->slots.failed || catalog->pins.failed ? ENOMEM : 0;
}

void sw_catalog_free(SwCatalog *catalog)
{
    sw_array_free(&catalog->slots);
    sw_array_free(&catalog->pins);
    catalog->size = 0;
}
