/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * gate_rate FLOWS PACKETS [cutoff]: the gate alone on one core, in batches as a capture thread
 * runs it. Prints JSON.
 *
 * Frames are 64 bytes on the wire. Each is of a random flow and direction, and a quarter of the
 * flows are UDP. They are made beforehand and read once, so they come from memory as a ring's do.
 */
#include "core/base/clock.h"
#include "core/base/pool.h"
#include "idle_host.h"

#include <inttypes.h>
#include <string.h>

#define BATCH      64
#define AHEAD      8
#define FRAME_SIZE 60 /* without the frame check sequence */
#define STRIDE     64

static void put(uint8_t *at, uint64_t value, unsigned size)
{
    for (; size > 0; value >>= 8)
        at[--size] = (uint8_t)value;
}

static void make_frame(uint8_t *data, uint32_t flow, unsigned side, uint32_t sent[2])
{
    const uint64_t name = sw_rehash(flow, 0);
    const uint64_t address[] = { name, name >> 32 };
    const uint64_t port[] = { 49152 + flow % 16384, 443 };
    const bool udp = flow % 4 == 0;

    put(data + 12, 0x08004500, 4);
    put(data + 16, FRAME_SIZE - 14, 2);
    put(data + 18, sent[side], 2);
    put(data + 22, udp ? 0x4011 : 0x4006, 2);
    put(data + 26, address[side], 4);
    put(data + 30, address[!side], 4);
    put(data + 34, port[side], 2);
    put(data + 36, port[!side], 2);
    put(data + 38, udp ? (FRAME_SIZE - 34) << 16 : sent[side], 4);
    put(data + 42, sent[!side], 4);
    put(data + 46, 0x5000 | SW_TCP_ACK, 2);
    sent[side] += FRAME_SIZE - 54;
}

/* The first two frames of every flow, and then `packets` more. */
static uint8_t *make_frames(uint32_t flows, size_t packets)
{
    uint8_t *frames = sw_map((2 * (size_t)flows + packets) * STRIDE, true);
    uint32_t(*sent)[2] = calloc(flows, sizeof(*sent));

    if (!frames || !sent)
        die("out of memory");
    for (size_t i = 0; i < 2 * (size_t)flows + packets; i++) {
        const uint64_t luck = sw_rehash(i, 1);
        const bool opening = i < 2 * (size_t)flows;
        const uint32_t flow = opening ? (uint32_t)(i / 2) : sw_hash_index(luck, flows);
        make_frame(frames + i * STRIDE, flow, (opening ? i : luck) & 1, sent[flow]);
    }
    free(sent);
    return frames;
}

static void run(SwGate *gate, SwLabeller *labeller, const uint8_t *data, size_t packets,
                SwTime epoch)
{
    SwFrame frames[BATCH];
    SwLabel labels[BATCH];

    for (size_t done = 0; done < packets; done += BATCH) {
        const size_t count = SW_MIN(BATCH, packets - done);
        const SwTime now = sw_clock_steady() - epoch;
        for (size_t i = 0; i < count; i++) {
            frames[i] = (SwFrame){ data + (done + i) * STRIDE, FRAME_SIZE,
                                   .origin = { now, .link_type = SW_LINK_ETHERNET } };
            sw_label(labeller, &frames[i], &labels[i]);
            sw_gate_prefetch(gate, &labels[i]);
        }
        for (size_t i = 0; i < count + AHEAD; i++) {
            if (i < count)
                sw_gate_locate(gate, &labels[i]);
            if (i >= AHEAD)
                sw_gate_admit_located(gate, &frames[i - AHEAD], &labels[i - AHEAD], now, false);
        }
        sw_gate_tick(gate, now);
    }
}

int main(int count, char **arguments)
{
    SwConfig config = sw_config_defaults();
    IdleEngine engine = { 0 };
    SwLabeller labeller;

    if (count < 3)
        die("usage: gate_rate FLOWS PACKETS [cutoff]");
    const uint32_t flows = (uint32_t)strtoul(arguments[1], NULL, 10);
    const size_t packets = strtoul(arguments[2], NULL, 10);
    const uint8_t *frames = make_frames(flows, packets);

    /* A million flows then fill half of the table, so that hardly a bucket overflows. */
    config.flow_memory = 128 * SW_MB;
    config.spool_memory = SW_MB;
    config.mode = count > 3 ? SW_MODE_CUTOFF : SW_MODE_AUTO;
    config.classes.list[0].cutoff.bytes = 1;
    SwGate *gate = idle_gate(&config, &engine, NULL);
    if (!sw_labeller_init(&labeller, &config.parse, &(SwHashKey){ 0 }))
        die("out of memory");

    const SwTime epoch = sw_clock_steady();
    run(gate, &labeller, frames, 2 * (size_t)flows, epoch);
    const SwTime start = sw_clock_steady();
    run(gate, &labeller, frames + 2 * (size_t)flows * STRIDE, packets, epoch);
    const double seconds = sw_seconds(sw_clock_steady() - start);

    const SwCounts counts = sw_gate_stats(gate).counts;
    printf("{\"rate\": %.0f, \"evicted\": %" PRIu64 ", \"discarded\": %" PRIu64
           ", \"bytes_a_flow\": %.2f}\n",
           (double)packets / seconds, counts.flows_evicted, counts.discarded.packets,
           (double)config.flow_memory / sw_gate_slots(gate));
    return EXIT_SUCCESS;
}
