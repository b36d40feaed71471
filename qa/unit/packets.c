/* SPDX-License-Identifier: GPL-2.0-only */
#include "packets.h"

#include "unit.h"

static void put(uint8_t *at, uint32_t value, unsigned size)
{
    for (; size > 0; value >>= 8)
        at[--size] = (uint8_t)value;
}

SwFrame packet(Connection *connection, int side, unsigned flags, uint32_t payload)
{
    static uint8_t data[TCP_HEADERS_SIZE + UINT16_MAX];
    const uint32_t address[] = { 0x0a000000U + connection->id, 0xc0000201 };
    const uint32_t port[] = { 40000, connection->port };

    memset(data, 0, TCP_HEADERS_SIZE);
    memset(data + TCP_HEADERS_SIZE, (uint8_t)(connection->seq[side] % 251), payload);
    if (connection->port == SECRET_PORT)
        memcpy(data, SECRET_WORD, sizeof(SECRET_WORD));
    put(data + 12, 0x080045, 3);
    put(data + 16, 40 + payload, 2);
    put(data + 22, 0x4006, 2);
    put(data + 26, address[side], 4);
    put(data + 30, address[!side], 4);
    put(data + 34, port[side], 2);
    put(data + 36, port[!side], 2);
    put(data + 38, connection->seq[side], 4);
    put(data + 42, connection->seq[!side], 4);
    put(data + 46, (connection->malformed ? 0 : 0x5000) | flags, 2);
    connection->seq[side] += payload + ((flags & (SW_TCP_SYN | SW_TCP_FIN)) != 0);
    return (SwFrame){
        .data = data,
        .length = TCP_HEADERS_SIZE + payload,
        .origin = { .tenant = connection->id, .link_type = SW_LINK_ETHERNET },
    };
}

SwHeaders segment(Connection *connection, int side, unsigned flags, uint32_t payload)
{
    const SwFrame frame = packet(connection, side, flags, payload);
    SwHeaders headers;

    assert_true(sw_parse(&frame, &(SwParseOptions){ 0 }, &headers));
    return headers;
}
