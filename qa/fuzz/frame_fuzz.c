/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Feeds a gate a run of arbitrary frames. An input is a sequence of: a byte of choices, two bytes
 * of length, and a frame. Beyond memory errors, it checks the parser's bounds and the gate's books.
 */
#include "core/gate/gate.h"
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

static bool notify(void *context, const SwNotice *notice)
{
    (void)context;
    (void)notice;
    return true;
}

static void report(void *context, const SwFlowEvent *event)
{
    (void)context;
    (void)event;
}

static void check_headers(const SwFrame *frame, const SwParseOptions *options)
{
    SwHeaders headers;
    const bool found = sw_parse(frame, options, &headers);

    REQUIRE(!found || (headers.ip && headers.payload <= headers.ip_length - 20));
    REQUIRE(!headers.ip || (headers.ip >= frame->data &&
                            headers.ip + headers.ip_length <= frame->data + frame->length));
    REQUIRE(!headers.fragment || sw_parse_fragment(frame, options).length <= frame->length);
    REQUIRE(!headers.tunnelled || sw_parse_tunnels(frame, options).inner_length < frame->length);
}

/* In a buffer of the exact size, so that the sanitizer sees a read past the end. */
static void admit(SwGate *gate, const SwConfig *config, unsigned choices, const uint8_t *data,
                  uint32_t length)
{
    uint8_t *copy = malloc(length + 1);
    REQUIRE(copy);

    const SwFrame frame = {
        .data = memcpy(copy + 1, data, length),
        .length = length,
        .vlan_tci = choices & 0x40 ? 5 : 0,
        .origin = { .timestamp = 1, .link_type = link_types[(choices & 7) % SW_COUNT(link_types)] },
    };
    check_headers(&frame, &config->parse);
    sw_gate_admit(gate, &frame, 0, false);
    free(copy);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static SwOffenders offenders;
    SwConfig config = sw_config_defaults();
    Engine engine = { 0 };
    SwError error;

    config.mode = SW_MODE_CUTOFF;
    config.classes.list[0].cutoff.bytes = 100;
    config.flow_memory = 4 * SW_KB;
    config.spool_memory = SW_MB;
    config.parse.teredo.any = size % 2;

    const SwGateSetup setup = {
        .config = &config,
        .host = { &engine, has_room, deliver, notify, report, NULL },
        .offenders = &offenders,
        .gates = 1,
        .engines = 1,
        .offline = true,
    };
    SwGate *gate = sw_gate_create(&setup, 0, &error);
    REQUIRE(gate);

    for (const uint8_t *at = data; data + size - at >= 3;) {
        const uint32_t length = (uint32_t)SW_MIN(at[1] << 8 | at[2], data + size - at - 3);
        engine.busy = at[0] & 0x80;
        admit(gate, &config, at[0], at + 3, length);
        at += 3 + length;
    }
    engine.busy = false;
    while (sw_gate_serve(gate, 0) == SW_SERVED)
        continue;

    const SwCounts counts = sw_gate_stats(gate).counts;
    REQUIRE(counts.inspected.packets == engine.delivered);
    REQUIRE(counts.seen.packets == counts.inspected.packets + counts.discarded.packets);
    sw_gate_destroy(gate);
    return 0;
}
