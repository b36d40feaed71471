#!/usr/bin/env python3
"""A dry run's forecast beside a real run of the same burst, with the quota never lifted."""

from itertools import pairwise

from harness import Case, Column, Run, main
from spillway.measure import Trial

MB = 1 << 20
RECORD = 70  # bytes that the spool stores beside each frame


def forecast(trial: Trial) -> Run:
    stats = trial.result.stats
    return {
        "backlog": stats["spillway.dry_run.bytes.peak_backlog"] / MB,
        "rate": stats["spillway.dry_run.bytes.peak_rate"] / MB,
        "delay": stats["spillway.dry_run.peak_delay_us"] / 1e6,
        "kept": 1 - trial.share_of_packets("spillway.dry_run.packets.without_room"),
    }


def outcome(trial: Trial) -> Run:
    statuses = [status for _, status in trial.statuses]
    written = [(when, status["spool.bytes_written"]) for when, status in trial.statuses][::2]
    return {
        "backlog": max(s["bytes.backlog"] + RECORD * s["packets.backlog"] for s in statuses) / MB,
        "rate": max((b - a) / (end - start) for (start, a), (end, b) in pairwise(written)) / MB,
        "delay": max(status["oldest_us"] for status in statuses) / 1e6,
        "kept": trial.share_of_packets("spillway.packets.inspected"),
    }


CASES = [
    Case(
        f"{load}x{', no disk' * (not disk)}, {'forecast' if dry else 'real'}",
        "auto",
        [0.3, load, 0.3],
        settings={"spillway.dry-run": dry, "spillway.spool.memory": "64mb"},
        measure=forecast if dry else outcome,
        disk=disk,
    )
    for load, disk in ((2, True), (4, True), (4, False))
    for dry in (True, False)
]
COLUMNS = [
    Column("Packets inspected", "kept", ".1%"),
    Column("Peak backlog, MB", "backlog", ".0f"),
    Column("Disk, MB/s", "rate", ".0f"),
    Column("Longest wait, s", "delay", ".0f"),
]

if __name__ == "__main__":
    main(__doc__, CASES, COLUMNS, brief=True)
