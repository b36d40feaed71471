/* SPDX-License-Identifier: GPL-2.0-only */
#include "relay/report.h"

#include "core/base/log.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

void sw_report(bool trouble, const char *message)
{
    (void)fprintf(stderr, "spillway-relay: %s%s\n", trouble ? "warning: " : "", message);
}

void sw_report_news(const SwNews *news)
{
    const SwEpisode *episode = &news->episode;
    const SwCounts *before = &episode->before.counts;
    const SwCounts *after = &episode->latest.counts;

    if (news->kind == SW_NEWS_OVERLOAD_START)
        sw_report(false, "the reader is behind");
    else if (news->kind == SW_NEWS_OVERLOAD_END)
        sw_log(sw_report, false,
               "overload ended after %.1f s: %" PRIu64 " packets deferred, %" PRIu64 " discarded",
               sw_seconds(episode->end - episode->start),
               after->deferred.packets - before->deferred.packets,
               after->discarded.packets - before->discarded.packets);
}

static void format_fates(char *text, size_t size, const SwCounts *counts, bool bytes)
{
#define IN_UNIT(field) (bytes ? counts->field.bytes : counts->field.packets)
    (void)snprintf(text, size,
                   "{\"seen\":%" PRIu64 ",\"inspected\":%" PRIu64 ",\"discarded\":%" PRIu64
                   ",\"lost\":%" PRIu64 ",\"backlog\":%" PRIu64 ",\"deferred\":%" PRIu64
                   ",\"discarded_in_kernel\":%" PRIu64 "}",
                   IN_UNIT(seen), IN_UNIT(inspected), IN_UNIT(discarded), IN_UNIT(lost),
                   IN_UNIT(backlog), IN_UNIT(deferred), IN_UNIT(offloaded));
}

void sw_report_counters(SwStats stats, SwAmount unwritten, const SwArguments *arguments)
{
    uint64_t kernel_packets = 0;
    uint64_t kernel_drops = 0;
    char packets[320];
    char bytes[320];

    for (unsigned i = 0; i < arguments->port_count; i++) {
        kernel_drops += arguments->ports[i].drops;
        kernel_packets += arguments->ports[i].packets;
    }
    /* The gate's figures may be a moment older than ours. */
    unwritten.packets = SW_MIN(unwritten.packets, stats.counts.inspected.packets);
    unwritten.bytes = SW_MIN(unwritten.bytes, stats.counts.inspected.bytes);
    sw_amount_take(&stats.counts.inspected, unwritten.packets, unwritten.bytes);
    sw_amount_add(&stats.counts.lost, unwritten.packets, unwritten.bytes);
    format_fates(packets, sizeof(packets), &stats.counts, false);
    format_fates(bytes, sizeof(bytes), &stats.counts, true);
    (void)fprintf(stderr,
                  "{\"capture\":{\"kernel_packets\":%" PRIu64 ",\"kernel_drops\":%" PRIu64
                  "},\"spillway\":{\"packets\":%s,\"bytes\":%s,\"step\":%u,\"limit\":%" PRIu64
                  ",\"oldest_us\":%" PRId64 "}}\n",
                  kernel_packets, kernel_drops, packets, bytes, stats.gauges.step,
                  stats.gauges.limit == SW_NO_LIMIT ? 0 : stats.gauges.limit, stats.gauges.oldest);
}
