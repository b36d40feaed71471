#!/usr/bin/env python3
"""Alerts kept, and how late, when Spillway defers what the engine has no time for.

Both sides get the same memory: the unmodified build has the spool's share added to its ring.
"""

import math
from collections.abc import Mapping
from dataclasses import replace

from harness import STOCK, Case, Column, Run, main
from spillway import rules
from spillway.measure import Trial
from spillway.sensor import Setup

MEGABYTE = 1 << 20
FRAME = 1600  # bytes of ring for each unit of af-packet's ring-size
RING = 16 * MEGABYTE
FLOW_TABLE = 16 * MEGABYTE
DRAIN_SAMPLE = 10  # seconds

BACKTRACKING = {"pcre.match-limit": 100_000_000, "pcre.match-limit-recursion": 100_000_000}
SHORT_TIMEOUTS = {
    f"flow-timeouts.{protocol}.{prefix}{state}": 3
    for protocol in ("default", "tcp", "udp", "icmp")
    for prefix in ("", "emergency-")
    for state in ("new", "established", "closed")
}


def drain_effort(trial: Trial) -> float:
    """CPU use on the silent link, relative to that under the overload."""
    start, end = trial.sent[0].start, trial.sent[-1].end
    if max(trial.score.all.delays, default=0) < 2 * DRAIN_SAMPLE:
        return math.nan
    loaded = trial.result.cpu_between(start, end) / (end - start)
    return trial.result.cpu_between(end, end + DRAIN_SAMPLE) / DRAIN_SAMPLE / loaded


def spool_figures(trial: Trial) -> Run:
    stats = trial.result.stats
    episodes = [event["spillway"] for event in trial.result.events("spillway")]
    peaks = [episode["peak_backlog"]["bytes"] for episode in episodes if "peak_backlog" in episode]
    return {
        "peak_backlog": max(peaks, default=math.nan) / MEGABYTE,
        "written": stats["spillway.spool.bytes_written"] / MEGABYTE,
        "quarantined": stats["spillway.flows.quarantined"],
        "episodes": len(peaks),
        "drain_effort": drain_effort(trial),
    }


def cases(
    scenario: str,
    modes: list[str],
    load: float,
    seconds: float,
    memory: int = 256 * MEGABYTE,
    disk: bool = True,
    settings: Mapping[str, object] | None = None,
    costly: float = 0,
) -> list[Case]:
    ours = {"spillway.spool.memory": memory, "spillway.flows.memory": FLOW_TABLE}
    base = Case(scenario, STOCK, [load], seconds, settings or {}, costly=costly)
    plugin = replace(
        base,
        settings={**base.settings, **ours},
        ring_size=RING // FRAME,
        measure=spool_figures,
        disk=disk,
    )
    stock = replace(base, ring_size=(RING + memory + FLOW_TABLE) // FRAME)
    return [stock if mode == STOCK else replace(plugin, mode=mode) for mode in modes]


def hurried(some: list[Case]) -> list[Case]:
    """Lifts the quota ten seconds into the drain, which would otherwise take minutes."""
    return [replace(case, throttled_drain=DRAIN_SAMPLE) for case in some]


CASES = [
    *hurried(cases("4x", [STOCK, "page", "auto"], 4, 30)),
    *hurried(cases("4x-timeouts", ["page", "auto"], 4, 30, settings=SHORT_TIMEOUTS)),
    *cases("2x", [STOCK, "auto"], 2, 20),
    *cases("6x-64mb", [STOCK, "auto"], 6, 20, memory=64 * MEGABYTE, disk=False),
    *cases(
        "regex",
        [STOCK, "page", "auto"],
        0.5,
        15,
        memory=4 * MEGABYTE,
        settings=BACKTRACKING,
        costly=0.016,
    ),
    *cases("0.5x", ["auto"], 0.5, 20, settings=BACKTRACKING),
]

ALERTS = [
    Column("Head alerts", "head", ".2%"),
    Column("within 1 s", "head_within_1s", ".2%"),
    Column("within 2 s", "head_within_2s", ".2%"),
    Column("All alerts", "all", ".2%"),
    Column("Invented", "invented", ".0f"),
    Column("Kernel drops", "kernel_drops", ".2%"),
    Column("Discarded", "discarded", ".1%"),
]
SPOOL = [
    Column("Longest delay (s)", "longest_delay", ".1f"),
    Column("Peak backlog (MB)", "peak_backlog", ".0f"),
    Column("Written (MB)", "written", ".0f"),
    Column("Quarantined", "quarantined", ".0f"),
    Column("Episodes", "episodes", ".0f"),
    Column("Busy while draining", "drain_effort", ".0%"),
]
CHECKS = [
    Column("Alerts to find", "expected", ".0f"),
    Column("Missed", "missed", ".0f"),
    Column("Cross-flow rules: kept", "cross_flow", ".1%"),
    Column("extra", "cross_flow_extra", ".0f"),
    Column("Memcap drops", "memcap_drops", ".0f"),
]

if __name__ == "__main__":
    sensor = Setup(rules=[rules.MARKERS, rules.COSTLY])
    main(__doc__, CASES, ALERTS, SPOOL, CHECKS, stock=sensor)
