/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * spool_rate PCAP FOLDER BYTES: defers a capture's packets through a gate and a disk, over and
 * over. Behind a standing backlog, it writes and reads at once, as fast as the disk allows, until
 * BYTES have been written. Prints JSON.
 */
#include "core/base/clock.h"
#include "core/gate/state.h"
#include "idle_host.h"

#include <pcap/pcap.h>
#include <string.h>

#define BACKLOG (2 * SW_GB)

typedef struct {
    SwFrame *frames;
    size_t count;
    size_t next;
} Capture;

static Capture load(const char *path)
{
    enum { MOST = 1 << 20 };
    char error[PCAP_ERRBUF_SIZE] = "out of memory";
    pcap_t *file = pcap_open_offline(path, error);
    Capture capture = { .frames = calloc(MOST, sizeof(SwFrame)) };
    struct pcap_pkthdr *header;
    const uint8_t *data;

    while (file && capture.frames && capture.count < MOST &&
           pcap_next_ex(file, &header, &data) == 1) {
        uint8_t *copy = malloc(header->caplen);
        if (!copy)
            die(error);
        capture.frames[capture.count++] =
            (SwFrame){ memcpy(copy, data, header->caplen), header->caplen,
                       .origin.link_type = SW_LINK_ETHERNET };
    }
    if (capture.count == 0)
        die(error);
    return capture;
}

static void complain(bool trouble, const char *message)
{
    if (trouble)
        die(message);
}

/* One turn of a capture thread. It naps when the disk is all that is left to wait for. */
static void turn(SwGate *gate, Capture *capture, SwTime now, uint64_t backlog)
{
    /* Writing must not run ahead of reading, or its cost would fall on too few packets. */
    const bool ahead = sw_backlog_amount(&gate->backlog).bytes > backlog + 16 * SW_MB;
    bool worked = false;

    sw_gate_tick(gate, now);
    for (int i = 0; i < 256 && !ahead && sw_backlog_fill(&gate->backlog) < 0.65; i++, worked = true)
        sw_gate_admit(gate, &capture->frames[capture->next++ % capture->count], now, true);
    while (sw_backlog_amount(&gate->backlog).bytes > backlog &&
           sw_gate_serve(gate, now) == SW_SERVED)
        worked = true;
    if (!worked)
        sw_clock_sleep(SW_MS);
}

int main(int count, char **arguments)
{
    SwConfig config = sw_config_defaults();
    IdleEngine engine = { .reads = true };
    SwError error;

    if (count != 4)
        die("usage: spool_rate PCAP FOLDER BYTES");
    static Capture capture; /* it lasts as long as the process */
    capture = load(arguments[1]);
    const uint64_t wanted = strtoull(arguments[3], NULL, 10);

    /* Memory holds so little of the backlog that nearly every block goes to disk. */
    config.mode = SW_MODE_PAGE;
    config.disk.directory = arguments[2];
    config.forced_defer = SW_DEFER_ALL;
    SwDisk *disk = sw_disk_open(&config.disk, complain, &error);
    if (!disk)
        die(error.text);
    SwGate *gate = idle_gate(&config, &engine, disk);
    const SwTime epoch = sw_clock_steady();

    while (gate->counts.inspected.bytes < BACKLOG / 4)
        turn(gate, &capture, sw_clock_steady() - epoch, BACKLOG);

    const SwAmount served = gate->counts.inspected;
    const uint64_t written = sw_disk_stats(disk).written;
    const int64_t cpu = sw_clock_ns(CLOCK_PROCESS_CPUTIME_ID);
    const SwTime start = sw_clock_steady();
    while (sw_disk_stats(disk).written < written + wanted)
        turn(gate, &capture, sw_clock_steady() - epoch, BACKLOG);

    const double seconds = sw_seconds(sw_clock_steady() - start);
    const double packets = (double)(gate->counts.inspected.packets - served.packets);
    const double read =
        (double)(gate->counts.inspected.bytes - served.bytes) + packets * sizeof(SwRecord);
    if (gate->counts.discarded.packets > 0 || gate->counts.lost.packets > 0)
        die("packets were discarded or lost");
    printf("{\"write\": %.0f, \"read\": %.0f, \"cpu_ns\": %.1f}\n", (double)wanted / seconds,
           read / seconds, (double)(sw_clock_ns(CLOCK_PROCESS_CPUTIME_ID) - cpu) / packets);
    return sw_disk_close(disk) ? EXIT_SUCCESS : EXIT_FAILURE;
}
