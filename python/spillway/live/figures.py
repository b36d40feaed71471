"""What each figure in a sensor's status means, and whether it only grows."""

_FATES = {
    "seen": "that reached Spillway",
    "inspected": "given to an engine",
    "discarded": "discarded by choice",
    "lost": "lost to a fault",
    "deferred": "that had to wait",
    "discarded_in_kernel": "discarded by the kernel filter",
    "inspected_elsewhere": "inspected by helpers",
}
_UNITS = "packets", "bytes"

COUNTERS = {
    **{
        f"{unit}.{fate}": f"{unit.title()} {what}"
        for unit in _UNITS
        for fate, what in _FATES.items()
    },
    **{
        f"dry_run.{unit}.{fate}": f"{unit.title()} that would have been {fate}"
        for unit in _UNITS
        for fate in ("discarded", "deferred")
    },
    **{
        f"{store}.disk_errors": f"Failed disk operations of the {store}"
        for store in ("spool", "archive", "outbox")
    },
    "dry_run.packets.without_room": "Packets for which the spool would have had no room or time",
    "packets.unparsed": "Packets in no flow",
    "packets.untracked": "Packets whose flow found no entry in the table",
    "capture_drops": "Packets that the kernel or card dropped before Spillway",
    "reason.cutoff": "Packets discarded past a fixed cutoff",
    "reason.overload": "Packets discarded past an adaptive limit",
    "reason.spool_full": "Packets discarded for want of room",
    "reason.max_delay": "Packets discarded at max-delay",
    "reason.command": "Packets discarded by drop-backlog",
    "flows.seen": "Flows",
    "flows.evicted": "Flows pushed out of a full flow table",
    "flows.cut": "Flows of which a part was discarded",
    "flows.resumed": "Cut flows that were inspected again",
    "flows.refused": "Flows discarded whole",
    "flows.quarantined": "Flows served last for their cost",
    "flows.steered": "Flows begun on another worker than their hash gives",
    "flows.moved": "Waiting flows given to another worker",
    "flows.held_evicted": "Waiting flows forced out at flow.memcap",
    "flows.reloaded": "Waiting flows carried over a rule reload",
    "workers.wakeups": "Times that a worker woke from sleep",
    "alerts_removed": "Alerts that only a cut had caused",
    "engine_time_us": "Time spent on inspection",
    "engine_memcap_drops": "Packets and segments dropped at Suricata's memcaps",
    "triage.packets_scanned": "Packets that triage scanned",
    "triage.bytes_scanned": "Bytes that triage scanned",
    "triage.packets_over_budget": "Packets that triage had no time for",
    "triage.scan_time_us": "Time spent on scanning",
    "triage.flags": "Hits of rules",
    "triage.flags_by_worth": "Flows picked by their port and sizes",
    "triage.flows_promoted": "Suspects",
    "triage.flows_confirmed": "Suspects that raised an alert",
    "triage.flows_media": "Flows taken for a call",
    "spool.bytes_written": "Bytes written to the spool's disk",
    "archive.packets": "Packets archived",
    "archive.packets_skipped": "Packets for which the archive had no time or room",
    "archive.packets_withheld": "Packets kept out of the archive by their class",
    "archive.bytes_written": "Bytes written to the archive",
    "outbox.packets": "Packets written to the outbox",
    "outbox.flows": "Flows written to the outbox",
    "outbox.flows_with_context": "Those of them that the engine had begun",
    "outbox.jobs": "Jobs written",
    "outbox.jobs_at_home": "Jobs inspected here for want of a result",
    "outbox.jobs_lost": "Jobs that nobody inspected",
}

GAUGES = {
    **{
        f"{store}.disk_used": f"Bytes on the {store}'s disk"
        for store in ("spool", "archive", "outbox")
    },
    "problems": "Problems that `spillway status` names",
    "interfaces_down": "Capture interfaces that are down",
    "passing": "1 during a pass",
    "is_dry_run": "1 in a dry run",
    "figures_age_us": "Time since the slowest capture thread reported",
    "silence_us": "Time since the latest packet",
    "packets.backlog": "Packets that wait",
    "bytes.backlog": "Bytes that wait",
    "step": "1 calm, 2 deferring, 3 deferring new flows too, 4 discarding",
    "limit": "The part of a flow that goes first: packets in mode discard, else bytes; 0 for all",
    "delay_us": "The wait of the packets that go first",
    "oldest_us": "The wait of the oldest packet",
    "watermark": "The time up to which every packet has been dealt with",
    "engine_memory_percent": "The fullest of Suricata's flow, stream and reassembly memcaps",
    "workers.active": "Workers that get new flows",
    "dry_run.packets.peak_backlog": "Packets that would have waited at once",
    "dry_run.bytes.peak_backlog": "Bytes that would have waited at once",
    "dry_run.bytes.peak_rate": "Bytes a second that came during the worst overload",
    "dry_run.peak_delay_us": "Time to inspect the largest backlog",
    "triage.rules": "Rules that triage has read",
    "triage.rules_unseen": "Rules that triage cannot see",
    "triage.rules_muted": "Rules that triage ignores for now",
    "spool.memory_used": "Bytes in the spool's memory",
    "spool.memory_size": "spool.memory",
    "spool.disk_size": "spool.max-size, or 0 without a disk",
    "spool.leftover_bytes": "Bytes that earlier runs left uninspected",
    "spool.leftover_packets": "Packets that earlier runs left uninspected",
    "outbox.packets_waiting": "Packets in jobs without a result",
    "outbox.jobs_waiting": "Jobs without a result",
    "outbox.oldest_us": "The wait of the oldest job",
    "outbox.has_helpers": "1 while helpers are at work",
}
