/* SPDX-License-Identifier: GPL-2.0-only */
#include "core/packet/fragments.h"

#include "core/base/hash.h"

/* The engine's default for reassembly. */
#define TIMEOUT (60 * SW_SECOND)

static bool is_complete(const SwDatagram *datagram)
{
    return datagram->received >= (datagram->size > 0 ? datagram->size : UINT16_MAX);
}

static bool matters_less(const SwDatagram *one, const SwDatagram *other)
{
    const bool one_is_open = one->received > 0 && !is_complete(one);
    const bool other_is_open = other->received > 0 && !is_complete(other);

    return one_is_open != other_is_open ? other_is_open : one->seen < other->seen;
}

SwDatagram *sw_datagrams_find(SwDatagrams *datagrams, uint64_t name, SwTime now)
{
    SwDatagram *const set = datagrams->sets[sw_hash_index(name, SW_DATAGRAM_SETS)];
    SwDatagram *chosen = set;

    for (SwDatagram *way = set; way < set + SW_DATAGRAM_WAYS && chosen->name != name; way++) {
        if (way->name == name || matters_less(way, chosen))
            chosen = way;
    }
    if (chosen->name != name || chosen->seen < now - TIMEOUT)
        *chosen = (SwDatagram){ .name = name };
    chosen->seen = now;
    return chosen;
}

SwPiece sw_datagram_add(SwDatagram *datagram, const SwFragment *fragment, uint64_t hash)
{
    const bool start = fragment->offset == 0;
    const bool rival = start && datagram->parsed && hash != datagram->hash;

    datagram->repeated = !datagram->repeated && !rival && datagram->received > 0 &&
                         fragment->offset == datagram->latest_offset;
    if (datagram->repeated)
        return SW_PIECE_REPEATS;

    const bool leads =
        datagram->received == 0 || is_complete(datagram) || (start && datagram->has_start);
    if (leads) {
        datagram->received = datagram->size = 0;
        datagram->has_start = false;
    }
    datagram->has_start |= start;
    datagram->latest_offset = fragment->offset;
    datagram->received += fragment->length;
    if (fragment->last)
        datagram->size = fragment->offset + fragment->length;
    return leads ? SW_PIECE_LEADS : SW_PIECE_FOLLOWS;
}
