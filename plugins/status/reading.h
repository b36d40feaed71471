/* SPDX-License-Identifier: GPL-2.0-only */
/* A sensor's counters at one instant, and their names. */
#ifndef SW_READING_H
#define SW_READING_H

#include "core/runtime/runtime.h"

typedef struct {
    SwCounts counts;
    SwGauges gauges;
    SwDiskStats disk;
    SwArchiveStats archive;
    SwOutboxStats outbox;
    /* These are for the host to fill in. */
    uint64_t held_evicted;
    uint64_t reloaded;
    uint64_t alerts_removed;
    uint64_t memcap_drops;
    uint64_t recent_memcap_drops;
    double engine_fill;
    struct {
        uint64_t rules;
        uint64_t blind;
        uint64_t muted;
        uint64_t promoted;
        uint64_t confirmed;
    } triage;
} SwReading;

/* clang-format off */
#define SW_FOR_EACH_COUNTER(X) \
    X(seen_packets,      "packets.seen",              counts.seen.packets) \
    X(inspected_packets, "packets.inspected",         counts.inspected.packets) \
    X(discarded_packets, "packets.discarded",         counts.discarded.packets) \
    X(lost_packets,      "packets.lost",              counts.lost.packets) \
    X(backlog_packets,   "packets.backlog",           counts.backlog.packets) \
    X(deferred_packets,  "packets.deferred",          counts.deferred.packets) \
    X(kernel_packets,    "packets.discarded_in_kernel", counts.offloaded.packets) \
    X(elsewhere_packets, "packets.inspected_elsewhere", counts.shipped.inspected.packets) \
    X(unparsed,          "packets.unparsed",          counts.unparsed) \
    X(untracked,         "packets.untracked",         counts.untracked) \
    X(seen_bytes,        "bytes.seen",                counts.seen.bytes) \
    X(inspected_bytes,   "bytes.inspected",           counts.inspected.bytes) \
    X(discarded_bytes,   "bytes.discarded",           counts.discarded.bytes) \
    X(lost_bytes,        "bytes.lost",                counts.lost.bytes) \
    X(backlog_bytes,     "bytes.backlog",             counts.backlog.bytes) \
    X(deferred_bytes,    "bytes.deferred",            counts.deferred.bytes) \
    X(kernel_bytes,      "bytes.discarded_in_kernel", counts.offloaded.bytes) \
    X(elsewhere_bytes,   "bytes.inspected_elsewhere", counts.shipped.inspected.bytes) \
    X(capture_drops,     "capture_drops",             counts.capture_drops) \
    X(for_cutoff,        "reason.cutoff",             counts.discarded_for[SW_REASON_CUTOFF]) \
    X(for_overload,      "reason.overload",           counts.discarded_for[SW_REASON_OVERLOAD]) \
    X(for_spool_full,    "reason.spool_full",         counts.discarded_for[SW_REASON_SPOOL_FULL]) \
    X(for_max_delay,     "reason.max_delay",          counts.discarded_for[SW_REASON_MAX_DELAY]) \
    X(for_command,       "reason.command",            counts.discarded_for[SW_REASON_COMMAND]) \
    X(dry_discarded,     "dry_run.packets.discarded", counts.would_discard.packets) \
    X(dry_deferred,      "dry_run.packets.deferred",  counts.would_defer.packets) \
    X(dry_discarded_b,   "dry_run.bytes.discarded",   counts.would_discard.bytes) \
    X(dry_deferred_b,    "dry_run.bytes.deferred",    counts.would_defer.bytes) \
    X(dry_overflow,      "dry_run.packets.without_room", counts.forecast.overflow) \
    X(dry_peak,          "dry_run.packets.peak_backlog", counts.forecast.peak.packets) \
    X(dry_peak_b,        "dry_run.bytes.peak_backlog", counts.forecast.peak.bytes) \
    X(dry_peak_rate,     "dry_run.bytes.peak_rate",   counts.forecast.peak_rate) \
    X(dry_peak_delay,    "dry_run.peak_delay_us",     gauges.forecast_peak_delay) \
    X(flows,             "flows.seen",                counts.flows) \
    X(flows_evicted,     "flows.evicted",             counts.flows_evicted) \
    X(flows_cut,         "flows.cut",                 counts.flows_cut) \
    X(flows_resumed,     "flows.resumed",             counts.flows_resumed) \
    X(flows_refused,     "flows.refused",             counts.flows_refused) \
    X(flows_quarantined, "flows.quarantined",         counts.flows_quarantined) \
    X(flows_steered,     "flows.steered",             counts.flows_steered) \
    X(flows_moved,       "flows.moved",               counts.flows_moved) \
    X(workers_active,    "workers.active",            counts.workers_active) \
    X(wakeups,           "workers.wakeups",           counts.wakeups) \
    X(held_evicted,      "flows.held_evicted",        held_evicted) \
    X(reloaded,          "flows.reloaded",            reloaded) \
    X(alerts_removed,    "alerts_removed",            alerts_removed) \
    X(engine_time,       "engine_time_us",            counts.engine_ns / 1000) \
    X(engine_memory,     "engine_memory_percent",     engine_fill * 100) \
    X(memcap_drops,      "engine_memcap_drops",       memcap_drops) \
    X(step,              "step",                      gauges.step) \
    X(limit,             "limit",                     gauges.limit) \
    X(delay,             "delay_us",                  gauges.delay) \
    X(oldest,            "oldest_us",                 gauges.oldest) \
    X(watermark,         "watermark",                 gauges.watermark) \
    X(rules,             "triage.rules",              triage.rules) \
    X(rules_unseen,      "triage.rules_unseen",       triage.blind) \
    X(rules_muted,       "triage.rules_muted",        triage.muted) \
    X(scanned_packets,   "triage.packets_scanned",    counts.triage.scanned.packets) \
    X(scanned_bytes,     "triage.bytes_scanned",      counts.triage.scanned.bytes) \
    X(unscanned,         "triage.packets_over_budget", counts.triage.unscanned) \
    X(scan_time,         "triage.scan_time_us",       counts.triage.scan_ns / 1000) \
    X(flags,             "triage.flags",              counts.triage.flags) \
    X(flags_by_worth,    "triage.flags_by_worth",     counts.triage.flags_by_worth) \
    X(promoted,          "triage.flows_promoted",     triage.promoted) \
    X(confirmed,         "triage.flows_confirmed",    triage.confirmed) \
    X(media,             "triage.flows_media",        counts.triage.media_flows) \
    X(memory_used,       "spool.memory_used",         counts.memory_used) \
    X(disk_used,         "spool.disk_used",           disk.used) \
    X(disk_written,      "spool.bytes_written",       disk.written) \
    X(disk_errors,       "spool.disk_errors",         disk.errors) \
    X(disk_leftover,     "spool.leftover_bytes",      disk.leftovers.size) \
    X(leftover_packets,  "spool.leftover_packets",    disk.leftovers.amount.packets) \
    X(archived,          "archive.packets",           counts.archive.packets) \
    X(archive_skipped,   "archive.packets_skipped",   counts.archive.skipped) \
    X(archive_withheld,  "archive.packets_withheld",  counts.archive.withheld) \
    X(archive_used,      "archive.disk_used",         archive.used) \
    X(archive_written,   "archive.bytes_written",     archive.written) \
    X(archive_errors,    "archive.disk_errors",       archive.errors) \
    X(shipped,           "outbox.packets",            counts.shipped.amount.packets) \
    X(shipped_away,      "outbox.packets_waiting",    counts.shipped.away.packets) \
    X(shipped_flows,     "outbox.flows",              counts.shipped.flows) \
    X(shipped_context,   "outbox.flows_with_context", counts.shipped.flows_with_context) \
    X(jobs,              "outbox.jobs",               outbox.written) \
    X(jobs_open,         "outbox.jobs_waiting",       outbox.open) \
    X(jobs_at_home,      "outbox.jobs_at_home",       outbox.at_home) \
    X(jobs_lost,         "outbox.jobs_lost",          outbox.lost) \
    X(outbox_oldest,     "outbox.oldest_us",          outbox.oldest) \
    X(outbox_helpers,    "outbox.has_helpers",        outbox.has_helpers) \
    X(outbox_used,       "outbox.disk_used",          outbox.used) \
    X(outbox_errors,     "outbox.disk_errors",        outbox.errors)
/* clang-format on */

/* With `exact`, no figure comes from an earlier reading. */
SwReading sw_reading_of(SwRuntime *runtime, bool exact);

#endif
