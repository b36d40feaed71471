/* SPDX-License-Identifier: GPL-2.0-only */
#include "core/packet/parse.h"
#include "unit.h"

#include <netinet/in.h>
#include <stdlib.h>

/* Headers in hexadecimal. LLLL and PPPP become the lengths of IPv4 and IPv6 packets. */
#define ETHER(type)       "020000000001020000000002" type
#define V4(protocol)      "4500LLLL0000400040" protocol "00000a0000010a000002"
#define V4_BACK(protocol) "4500LLLL0000400040" protocol "00000a0000020a000001"
#define OUTER(protocol)   ETHER("0800") "4500LLLL0000400040" protocol "0000c0000201c0000202"
#define HOST6(last)       "20010db80000000000000000000000" last
#define V6(next)          "60000000PPPP" next "40" HOST6("01") HOST6("02")
#define V6_BACK(next)     "60000000PPPP" next "40" HOST6("02") HOST6("01")
#define DATA              "616263"
#define TCP_REST          "00000007000000095018ffff00000000" DATA
#define TCP               "04d20050" TCP_REST
#define TCP_BACK          "005004d2" TCP_REST
#define UDP(port)         "04d2" port "UUUU0000"
#define INNER             V4("06") TCP

typedef struct {
    const char *name;
    uint16_t link_type;
    const char *hex;
} Sample;

/* Each holds the same segment. */
static const Sample wrapped[] = {
    { "ethernet", SW_LINK_ETHERNET, ETHER("0800") INNER },
    { "raw", SW_LINK_RAW, INNER },
    { "ipv4", SW_LINK_IPV4, INNER },
    { "null", SW_LINK_NULL, "02000000" INNER },
    { "sll", SW_LINK_SLL, "00000001000602000000000100000800" INNER },
    { "sll2", SW_LINK_SLL2, "0800000000000001000100060200000000010000" INNER },
    { "ip options", SW_LINK_RAW, "4600LLLL00000000400600000a0000010a00000201010101" TCP },
    { "tcp options", SW_LINK_RAW,
      V4("06") "04d2005000000007000000096018ffff0000000001010101" DATA },
    { "mpls", SW_LINK_ETHERNET, ETHER("8847") "0001004000020140" INNER },
    { "pseudowire", SW_LINK_ETHERNET, ETHER("8847") "0002014000000001" ETHER("0800") INNER },
    { "vntag", SW_LINK_ETHERNET, ETHER("8926") "000000000800" INNER },
    { "provider bridge", SW_LINK_ETHERNET, ETHER("88e7") "00000001" ETHER("0800") INNER },
    { "pppoe", SW_LINK_ETHERNET, ETHER("8864") "11000001002d0021" INNER },
    { "short pppoe", SW_LINK_ETHERNET, ETHER("8864") "11000001002c21" INNER },
    { "ppp", SW_LINK_PPP, "ff030021" INNER },
    { "hdlc", SW_LINK_HDLC, "0f000800" INNER },
    { "nsh", SW_LINK_ETHERNET, ETHER("894f") "0002020100000000" INNER },
    { "fabric path", SW_LINK_ETHERNET, ETHER("8903") "0000" ETHER("0800") INNER },
    { "pptp", SW_LINK_ETHERNET,
      OUTER("2f") "3081880b002c00010000000100000002"
                  "21" INNER },
    { "gre route", SW_LINK_ETHERNET,
      OUTER("2f") "4000080000000000"
                  "080000040a000003"
                  "00000000" INNER },
    { "ip in ip", SW_LINK_ETHERNET, OUTER("04") INNER },
    { "ipv4 in ipv6", SW_LINK_IPV6, V6("04") INNER },
    { "tagged tunnel", SW_LINK_ETHERNET, ETHER("8100") "00050800" V4("04") INNER },
    { "gre", SW_LINK_ETHERNET, OUTER("2f") "00000800" INNER },
    { "gre options", SW_LINK_ETHERNET, OUTER("2f") "b0000800000000000000000100000002" INNER },
    { "gre bridge", SW_LINK_ETHERNET, OUTER("2f") "00006558" ETHER("0800") INNER },
    { "erspan 1", SW_LINK_ETHERNET, OUTER("2f") "000088be" ETHER("0800") INNER },
    { "erspan 2", SW_LINK_ETHERNET,
      OUTER("2f") "100088be000000011000000000000000" ETHER("0800") INNER },
    { "erspan 3", SW_LINK_ETHERNET,
      OUTER("2f") "000022eb2000000000000000000000010000000000000000" ETHER("0800") INNER },
    { "vxlan", SW_LINK_ETHERNET, OUTER("11") UDP("12b5") "0800000000000100" ETHER("0800") INNER },
    { "geneve", SW_LINK_ETHERNET,
      OUTER("11") UDP("17c1") "010065580000010000000000" ETHER("0800") INNER },
};

static const Sample wrapped6[] = {
    { "ipv6", SW_LINK_IPV6, V6("06") TCP },
    { "ethernet", SW_LINK_ETHERNET, ETHER("86dd") V6("06") TCP },
    { "6in4", SW_LINK_ETHERNET, OUTER("29") V6("06") TCP },
    { "extensions", SW_LINK_RAW,
      V6("00") "2b00000000000000"
               "3c010000000000000000000000000000"
               "0600000000000000" TCP },
    { "teredo", SW_LINK_RAW, V4("11") UDP("0dd8") V6("06") TCP },
    { "atomic fragment", SW_LINK_RAW, V6("2c") "0600000000000001" TCP },
    { "mobility", SW_LINK_RAW, V6("87") "0600000000000000" TCP },
    { "authentication", SW_LINK_RAW, V6("33") "060100000000000100000001" TCP },
};

static const Sample flowless[] = {
    { "arp", SW_LINK_ETHERNET, ETHER("0806") INNER },
    { "802.3 length", SW_LINK_ETHERNET, ETHER("0001") INNER },
    { "unknown link", 147, INNER },
    { "last fragment", SW_LINK_RAW, "4500LLLL00000001400600000a0000010a000002" TCP },
    { "ipv6 fragment", SW_LINK_RAW, V6("2c") "0600000900000001" TCP },
    { "short ip header", SW_LINK_RAW, "4400LLLL00000000400600000a0000010a000002" TCP },
    { "ip length 0", SW_LINK_RAW, "4500000000000000400600000a0000010a000002" TCP },
    { "wrong version", SW_LINK_ETHERNET, ETHER("86dd") INNER },
    { "short tcp header", SW_LINK_RAW, V4("06") "04d2005000000007000000094018ffff00000000" },
    { "icmp error", SW_LINK_RAW, V4("01") "0301000000000000" INNER },
    { "gre version 2", SW_LINK_RAW, V4("2f") "00020800" INNER },
    { "udp length 0", SW_LINK_RAW, V4("11") "04d2003500000000" DATA },
    { "four tags", SW_LINK_ETHERNET, ETHER("8100") "00018100000281000003810000040800" INNER },
    { "mpls in vxlan", SW_LINK_RAW,
      V4("11") UDP("12b5") "0800000000000100" ETHER("8847") "00020140" INNER },
};

typedef struct {
    uint8_t data[512];
    uint32_t length;
} Bytes;

static Bytes assemble(const char *hex)
{
    Bytes bytes = { .length = (uint32_t)strlen(hex) / 2 };

    for (size_t i = 0; i < bytes.length; i++) {
        const char digits[] = { hex[2 * i], hex[2 * i + 1], 0 };

        if (digits[0] == 'L' || digits[0] == 'P' || digits[0] == 'U')
            bytes.data[++i] = 0;
        if (digits[0] == 'L')
            bytes.data[i] = (uint8_t)(bytes.length - (i - 3));
        else if (digits[0] == 'U')
            bytes.data[i] = (uint8_t)(bytes.length - (i - 5));
        else if (digits[0] == 'P')
            bytes.data[i] = (uint8_t)(bytes.length - (i - 5) - 40);
        else
            bytes.data[i] = (uint8_t)strtoul(digits, NULL, 16);
    }
    return bytes;
}

/* In a buffer of the exact size, so that the sanitizer sees a read past the end. */
static bool parse(const Bytes *bytes, uint32_t length, uint16_t link_type, SwHeaders *headers)
{
    uint8_t *copy = malloc(length + 1);

    if (!copy)
        abort();
    memcpy(copy + 1, bytes->data, length);

    const SwFrame frame = { .data = copy + 1, .length = length, .origin.link_type = link_type };
    const bool found = sw_parse(&frame, &sw_parse_defaults, headers);
    if (found) {
        assert_in_range(headers->ip - frame.data + headers->ip_length, 20, length);
        assert_in_range(headers->payload, 0, headers->ip_length - 20);
    }
    free(copy);
    return found;
}

static SwHeaders headers_of(const Sample *sample)
{
    const Bytes bytes = assemble(sample->hex);
    SwHeaders headers;

    if (!parse(&bytes, bytes.length, sample->link_type, &headers))
        fail_msg("%s: no flow", sample->name);
    return headers;
}

static SwHeaders raw(const char *hex)
{
    return headers_of(&(Sample){ hex, SW_LINK_RAW, hex });
}

static void check_wrappings(const Sample *samples, size_t count, const SwTuple *expected)
{
    for (const Sample *sample = samples; sample < samples + count; sample++) {
        const Bytes bytes = assemble(sample->hex);
        SwHeaders headers = headers_of(sample);

        assert_int_equal(headers.tuple.level, headers.tunnelled);
        headers.tuple.level = 0;
        if (memcmp(&headers.tuple, expected, sizeof(SwTuple)) != 0 || headers.payload != 3 ||
            headers.seq != 7 || headers.ack != 9 || headers.tcp_flags != 0x18)
            fail_msg("%s: wrong headers", sample->name);
        for (uint32_t length = 0; length < bytes.length; length++)
            assert_false(parse(&bytes, length, sample->link_type, &headers));
        /* Link padding is not payload. */
        assert_true(parse(&bytes, bytes.length + 6, sample->link_type, &headers));
        assert_int_equal(headers.payload, 3);
    }
}

TEST(every_wrapping_gives_the_inner_flow_and_no_prefix_does)
{
    const SwTuple v4 = {
        { { 10, 0, 0, 1 }, { 10, 0, 0, 2 } }, { 1234, 80 }, { 0 }, IPPROTO_TCP, 4, 0
    };
    SwTuple v6 = { .port = { 1234, 80 }, .protocol = IPPROTO_TCP, .ip_version = 6 };

    memcpy(v6.address, assemble(HOST6("01") HOST6("02")).data, sizeof(v6.address));
    check_wrappings(wrapped, SW_COUNT(wrapped), &v4);
    check_wrappings(wrapped6, SW_COUNT(wrapped6), &v6);
}

TEST(both_directions_give_one_tuple)
{
    static const struct {
        const char *there;
        const char *back;
    } pairs[] = {
        { V4("06") TCP, V4_BACK("06") TCP_BACK },
        { V6("06") TCP, V6_BACK("06") TCP_BACK },
        { V4("11") UDP("0035") DATA, V4_BACK("11") "003504d2UUUU0000" DATA },
        { V4("84") "04d200500000000000000000" DATA, V4_BACK("84") "005004d20000000000000000" DATA },
        { V4("01") "0800000000010001" DATA, V4_BACK("01") "0000000000010001" DATA },
        { V6("3a") "8000000000010001" DATA, V6_BACK("3a") "8100000000010001" DATA },
        { V4("01") "0d00000000010001" DATA, V4_BACK("01") "0e00000000010001" DATA },
        { V4("59") DATA, V4_BACK("59") DATA },
        { "4500LLLL00000000400600007f0000017f000001" TCP,
          "4500LLLL00000000400600007f0000017f000001" TCP_BACK },
    };

    for (size_t i = 0; i < SW_COUNT(pairs); i++) {
        const SwHeaders there = raw(pairs[i].there);
        const SwHeaders back = raw(pairs[i].back);

        assert_memory_equal(&there.tuple, &back.tuple, sizeof(SwTuple));
        assert_int_equal(there.sender, !back.sender);
        assert_int_equal(there.payload, 3);
    }
}

TEST(what_the_engine_tells_apart_has_two_tuples)
{
    static const char *const pairs[][2] = {
        { V4("32") "0000000700000001", V4("32") "0000000800000001" },
        { V4("32") "0000000700000001", V4_BACK("32") "0000000700000001" },
        { V4("01") "0800000000010001", V4_BACK("01") "0800000000010001" },
        { INNER, V4("04") INNER },
    };

    for (size_t i = 0; i < SW_COUNT(pairs); i++) {
        const SwHeaders one = raw(pairs[i][0]);
        const SwHeaders other = raw(pairs[i][1]);

        assert_memory_not_equal(&one.tuple, &other.tuple, sizeof(SwTuple));
    }
}

TEST(an_unreachable_names_the_flow_that_it_quotes)
{
    const Bytes error = assemble(V4_BACK("01") "0303000000000000" INNER);
    const SwHeaders quoted = raw(INNER);
    SwHeaders headers;

    assert_false(parse(&error, error.length, SW_LINK_RAW, &headers));
    assert_true(headers.quote);
    assert_memory_equal(&headers.tuple, &quoted.tuple, sizeof(SwTuple));
}

TEST(doubtful_frames_have_no_flow)
{
    for (size_t i = 0; i < SW_COUNT(flowless); i++) {
        const Bytes bytes = assemble(flowless[i].hex);
        SwHeaders headers;

        for (uint32_t length = 0; length <= bytes.length; length++) {
            if (parse(&bytes, length, flowless[i].link_type, &headers))
                fail_msg("%s: has a flow", flowless[i].name);
        }
    }
}

TEST(a_tunnel_needs_its_port_and_its_header)
{
    const Bytes vxlan = assemble(V4("11") UDP("2118") "0800000000000100" ETHER("0800") INNER);
    const SwFrame frame = { vxlan.data, vxlan.length, .origin.link_type = SW_LINK_RAW };
    const SwParseOptions moved = { .vxlan = { .list = { 4789, 0x2118 } } };
    SwHeaders headers;

    assert_true(sw_parse(&frame, &sw_parse_defaults, &headers));
    assert_int_equal(headers.tuple.protocol, IPPROTO_UDP);
    assert_true(sw_may_be_tunnel(&headers.tuple, &moved));
    assert_true(sw_parse(&frame, &moved, &headers));
    assert_int_equal(headers.tuple.protocol, IPPROTO_TCP);

    assert_int_equal(raw(V4("11") UDP("12b5") INNER).tuple.protocol, IPPROTO_UDP);
    assert_int_equal(raw(V4("11") UDP("17c1") INNER).tuple.protocol, IPPROTO_UDP);
    assert_int_equal(raw(V4("11") UDP("0dd8") INNER).tuple.protocol, IPPROTO_UDP);
}

TEST(a_stripped_tag_counts_as_on_the_wire)
{
    const Bytes wire = assemble(ETHER("8100") "a00588a800060800" INNER);
    const Bytes stripped = assemble(ETHER("88a8") "00060800" INNER);
    const SwFrame frame = { stripped.data, stripped.length, 0xa005,
                            .origin = { .link_type = SW_LINK_ETHERNET } };
    const uint16_t vlans[SW_MAX_VLANS] = { 5, 6 };
    uint8_t restored[sizeof(wire.data)];
    SwHeaders headers;

    assert_true(parse(&wire, wire.length, SW_LINK_ETHERNET, &headers));
    assert_memory_equal(headers.tuple.vlan, vlans, sizeof(vlans));
    assert_true(sw_parse(&frame, &(SwParseOptions){ 0 }, &headers));
    assert_memory_equal(headers.tuple.vlan, vlans, sizeof(vlans));
    assert_true(sw_parse(&frame, &(SwParseOptions){ .ignore_vlans = true }, &headers));
    assert_int_equal(headers.tuple.vlan[0], 0);

    assert_int_equal(sw_frame_length(&frame), wire.length);
    sw_frame_copy(&frame, restored, wire.length);
    assert_memory_equal(restored, wire.data, wire.length);
}

TEST(mutated_frames_are_read_within_bounds)
{
    const unsigned rounds = 50000;
    uint64_t seed = 1;
    unsigned found = 0;

    for (unsigned round = 0; round < rounds; round++) {
        const Sample *sample = round % 4 ? &wrapped[draw(&seed, SW_COUNT(wrapped))]
                                         : &wrapped6[draw(&seed, SW_COUNT(wrapped6))];
        Bytes bytes = assemble(sample->hex);
        SwHeaders headers;

        for (uint32_t changes = 1 + draw(&seed, 6); changes > 0; changes--) {
            const uint32_t at = draw(&seed, bytes.length);

            bytes.data[at] = (uint8_t)draw(&seed, 256);
        }
        found += parse(&bytes, bytes.length, sample->link_type, &headers);
    }
    assert_in_range(found, rounds / 10, rounds - rounds / 10);
}

/* Two more bytes in front make a cooked frame of it, which never takes the short cut. */
TEST(the_short_cut_finds_what_the_long_way_does)
{
    static const char *const plain[] = {
        "0000" ETHER("0800") INNER,
        "0000" ETHER("0800") V4_BACK("11") UDP("0035") DATA,
        "0000" ETHER("86dd") V6_BACK("06") TCP,
        "0000" ETHER("86dd") V6("11") UDP("0dd8") V6("06") TCP,
    };
    uint64_t seed = 1;

    for (unsigned round = 0; round < 50000; round++) {
        Bytes bytes = assemble(plain[round % SW_COUNT(plain)]);
        const uint16_t tag = (uint16_t)draw(&seed, 2);
        const uint32_t at = draw(&seed, bytes.length);
        SwHeaders quick;
        SwHeaders slow;

        bytes.data[at] = (uint8_t)draw(&seed, 256);
        const SwFrame ethernet = { bytes.data + 2, bytes.length - 2, tag,
                                   .origin = { .link_type = SW_LINK_ETHERNET } };
        const SwFrame cooked = { bytes.data, bytes.length, tag,
                                 .origin = { .link_type = SW_LINK_SLL } };
        assert_int_equal(sw_parse(&ethernet, &sw_parse_defaults, &quick),
                         sw_parse(&cooked, &sw_parse_defaults, &slow));
        assert_memory_equal(&quick, &slow, offsetof(SwHeaders, fragment) + sizeof(bool));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_wrapping_gives_the_inner_flow_and_no_prefix_does),
        cmocka_unit_test(both_directions_give_one_tuple),
        cmocka_unit_test(what_the_engine_tells_apart_has_two_tuples),
        cmocka_unit_test(an_unreachable_names_the_flow_that_it_quotes),
        cmocka_unit_test(doubtful_frames_have_no_flow),
        cmocka_unit_test(a_tunnel_needs_its_port_and_its_header),
        cmocka_unit_test(a_stripped_tag_counts_as_on_the_wire),
        cmocka_unit_test(the_short_cut_finds_what_the_long_way_does),
        cmocka_unit_test(mutated_frames_are_read_within_bounds),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
