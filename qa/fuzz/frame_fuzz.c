/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Feeds a gate arbitrary frames, in `auto` and the other modes, while time passes and the engine
 * stalls. An input is a sequence of: a byte of choices, two bytes of length, and a frame. Beyond
 * memory errors, it checks the parser's bounds and the gate's books.
 */
#include "core/gate/gate.h"
#include "core/triage/protocols.h"
#include "core/triage/quic.h"
#include "fuzz.h"

static const uint16_t link_types[] = { SW_LINK_ETHERNET, SW_LINK_RAW, SW_LINK_SLL, SW_LINK_SLL2,
                                       SW_LINK_NULL };

typedef struct {
    bool busy;
    uint64_t delivered;
} Engine;

static bool has_room(void *context)
{
    return !((Engine *)context)->busy;
}

static bool deliver(void *context, const SwFrame *frame, const SwAdvice *advice)
{
    (void)frame;
    (void)advice;
    ((Engine *)context)->delivered++;
    return true;
}

static void check_headers(const SwFrame *frame, const SwParseOptions *options)
{
    SwHeaders headers;
    const bool found = sw_parse(frame, options, &headers);

    /* These would otherwise get a frame only in an overload. */
    if (found) {
        uint8_t decoded[SW_MAX_QUIC_HELLO];
        static SwAnnouncements announcements;

        REQUIRE(sw_quic_hello(sw_payload_of(&headers), headers.payload, decoded) <=
                SW_MAX_QUIC_HELLO);
        REQUIRE(sw_dns_name(sw_payload_of(&headers), headers.payload, decoded) <= SW_MAX_DNS_NAME);
        sw_media_note_sdp(&announcements, sw_payload_of(&headers), headers.payload, 0);
    }
    REQUIRE(!found || (headers.ip && headers.payload <= headers.ip_length - 20));
    REQUIRE(!headers.ip || (headers.ip >= frame->data &&
                            headers.ip + headers.ip_length <= frame->data + frame->length));
    REQUIRE(!headers.fragment || sw_parse_fragment(frame, options).length <= frame->length);
    REQUIRE(!headers.tunnelled || sw_parse_tunnels(frame, options).inner_length < frame->length);
}

/* In a buffer of the exact size, so that the sanitizer sees a read past the end. */
static void admit(SwGate *gate, const SwConfig *config, unsigned choices, const uint8_t *data,
                  uint32_t length, SwTime now)
{
    uint8_t *copy = malloc(length + 1);
    REQUIRE(copy);

    const SwFrame frame = {
        .data = memcpy(copy + 1, data, length),
        .length = length,
        .vlan_tci = choices & 0x40 ? 5 : 0,
        .origin = { .timestamp = now,
                    .link_type = link_types[(choices & 7) % SW_COUNT(link_types)] },
    };
    check_headers(&frame, &config->parse);
    /* Enough copies to fill the spool. */
    for (unsigned copies = (choices & 0x38) == 0x38 ? 500 : 1; copies > 0; copies--) {
        sw_gate_admit(gate, &frame, now, false);
        sw_gate_tick(gate, now);
    }
    free(copy);
}

static void ignore(bool trouble, const char *message)
{
    (void)trouble;
    (void)message;
}

/* A rule for each field, and one for a port. They are compiled once. */
static SwTriageShared *fresh_triage(void)
{
    static SwTriageShared triage;
    SwRules rules = { 0 };

    memset(&triage.weights, 0, sizeof(triage.weights));
    if (triage.compiler.log)
        return &triage;
    for (unsigned i = 0; i <= 2 * SW_FIELD_QUIC + 2; i++) {
        SwRule rule = { .key = i, .max_payload = UINT16_MAX, .protocols = 7, .priority = 1 };

        if (i / 2 <= SW_FIELD_QUIC)
            sw_rules_add_literal(&rules, &rule, (SwLiteral){ .field = i / 2 & 7, .directions = 3 },
                                 (const uint8_t *)"example.com", i % 2 ? 11 : 4);
        else
            sw_rules_add_range(&rules, &rule.ports[1], (SwRange){ { 0, 80 }, { 0, 80 } });
        sw_rules_add(&rules, &rule);
    }
    sw_compiler_init(&triage.compiler, ignore);
    sw_compiler_submit(&triage.compiler, &rules, true);
    return &triage;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const SwMode modes[] = { SW_MODE_AUTO, SW_MODE_AUTO, SW_MODE_CUTOFF, SW_MODE_PAGE,
                                    SW_MODE_SAMPLE };
    static const SwTime pauses[] = { 0, 0, 0, SW_MS, 20 * SW_MS, 300 * SW_MS, 2 * SW_SECOND, 0 };
    SwConfig config = sw_config_defaults();
    SwShared shared = { .config = &config };
    Engine engine = { 0 };
    SwTime now = SW_SECOND;
    SwError error;

    config.mode = modes[size % SW_COUNT(modes)];
    config.classes.list[0].cutoff.bytes = config.min_head = 100;
    config.max_delay = 3 * SW_SECOND;
    config.flow_memory = 4 * SW_KB;
    config.spool_memory = SW_MB;
    config.triage.worth = SW_WORTH_BY_SIZES;
    shared.triage = sw_config_uses_triage(&config) ? fresh_triage() : NULL;
    config.parse.teredo.any = size % 2;

    const SwGateSetup setup = {
        .shared = &shared,
        .host = { &engine, has_room, deliver, sw_host_ignore_notice, sw_host_ignore_event,
                  .offload = NULL },
        .engines = 1,
        .simulated = true,
    };
    REQUIRE(sw_shared_allocate(&shared, 1, false, &error));
    SwGate *gate = sw_gate_create(&setup, now, &error);
    REQUIRE(gate);

    for (const uint8_t *at = data; data + size - at >= 3;) {
        const uint32_t length = (uint32_t)SW_MIN(at[1] << 8 | at[2], data + size - at - 3);
        engine.busy = at[0] & 0x80;
        now += pauses[at[0] >> 3 & 7];
        admit(gate, &config, at[0], at + 3, length, now);
        sw_gate_serve(gate, now);
        at += 3 + length;
    }
    engine.busy = false;
    while (sw_gate_serve(gate, now) == SW_SERVED)
        continue;

    const SwCounts counts = sw_gate_stats(gate).counts;
    REQUIRE(counts.inspected.packets == engine.delivered);
    REQUIRE(counts.seen.packets == counts.inspected.packets + counts.discarded.packets);
    REQUIRE(counts.memory_used == 0);
    sw_gate_destroy(gate);
    sw_arena_free(&shared.arena);
    return 0;
}
