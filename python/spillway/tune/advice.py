"""Runs `spillway tune`, and words its findings."""

import argparse
import json
import os
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from spillway.cleanup import work_folder
from spillway.inputs import failed_rules, installation
from spillway.inputs.capture_sets import CaptureSet
from spillway.inputs.failed_rules import FailedRule
from spillway.quantities import written_rate, written_size
from spillway.sensor import Setup
from spillway.table import format_table
from spillway.text import percent, size, span
from spillway.tune import cutoffs
from spillway.tune.cutoffs import Outcome
from spillway.tune.sizing import LONGEST_DELAY, LONGEST_STALL, size_spool

_LEAST_TIMED = 1.0  # seconds of engine time; less is mostly cold caches


def run(options: argparse.Namespace) -> None:
    # /tmp is often in memory, and the capture is copied here.
    with work_folder(Path(os.environ.get("TMPDIR") or "/var/tmp")) as work:
        found = installation.adopt(options, work)
        captures = CaptureSet(options.pcap, work)
        cutoffs.join(captures, pcap := work / "joined.pcap")
        home = found.address_groups.get("HOME_NET", "any")
        setup = Setup(
            rules=[found.rules],
            # Captures taken on a host often lack checksums, which would hide their alerts.
            settings={"vars.address-groups.HOME_NET": home, "stream.checksum-validation": False},
        )
        uncut, *cut = cutoffs.measure(setup, pcap, sorted(options.cutoffs), work)

    spool = size_spool(uncut, options.workers, options.burst, options.lasting)
    safe = next((each["cutoff"] for each in cut if uncut["alerts"] and not each["lost"]), None)
    report = {
        "uncut": uncut,
        "cutoffs": cut,
        "smallest_lossless_cutoff": safe,
        "spool": spool,
        "warnings": [*captures.warnings(), *_warnings(uncut, spool)],
        "yaml": _yaml(spool, safe),
    }
    print(json.dumps(report, indent=1) if options.as_json else "\n\n".join(_sections(report)))


def _warnings(uncut: Outcome, spool: dict[str, Any]) -> Iterator[str]:
    if not uncut["alerts"]:
        yield "The capture raises no alerts. Check the rules and HOME_NET, which --config sets."
    if uncut["engine_seconds"] < _LEAST_TIMED:
        yield "The capture is too short to time well, so CPU and capacity are rough."
    if uncut["memcap_drops"]:
        yield "Suricata's memcaps dropped data, so some alerts are missing from every row."
    if spool["max_delay_minutes"] == LONGEST_DELAY:
        yield "No packet may wait over 7 days, so such a burst needs more workers, not a spool."
    if uncut["rules_failed"]:
        failed = [FailedRule(**rule) for rule in uncut["failed_rules"]]
        yield f"{failed_rules.describe(uncut['rules_failed'], failed)}."


def _yaml(spool: dict[str, Any], safe: int | None) -> str:
    lines = ["spillway:", "  mode: auto"]
    if safe:
        written = written_size(safe)
        lines.append(f"  cutoff: {written}  # for mode: cutoff; it lost no alert in this capture")
    lines += [
        f"  max-delay: {spool['max_delay_minutes']}m",
        "  spool:",
        f"    memory: {spool['memory_mb']}mb",
        "    directory: /var/lib/suricata/data/spillway  # create it for the sensor's user",
        f"    max-size: {spool['max_size_gb']}gb",
    ]
    return "\n".join(lines)


def _sections(report: dict[str, Any]) -> Iterator[str]:
    uncut, cut, spool = report["uncut"], report["cutoffs"], report["spool"]

    def saved(outcome: Outcome, figure: str) -> str:
        return f"{max(1 - outcome[figure] / uncut[figure], 0):.0%}" if uncut[figure] else "-"

    rows, before = [], 0
    for outcome in *cut, uncut:
        kept = outcome["alerts"]
        rows.append(
            [
                size(outcome["cutoff"]) if outcome["cutoff"] else "none",
                f"{kept:,} ({percent(kept / uncut['alerts'] if uncut['alerts'] else None)})",
                f"{kept - before:,}",
                *(saved(outcome, figure) for figure in ("bytes", "packets", "engine_seconds")),
            ]
        )
        before = kept
    header = [
        "Cutoff",
        "Alerts kept",
        "More than the row above",
        "Bytes saved",
        "Packets saved",
        "CPU saved",
    ]
    yield format_table(header, rows)

    losses = [{row["sid"]: row for row in outcome["lost"]} for outcome in cut]
    if signatures := {sid: row for lost in losses for sid, row in lost.items()}:
        yield "Alerts that each cutoff would lose:"
        yield format_table(
            ["Sid", "Signature", "Alerts", *(size(outcome["cutoff"]) for outcome in cut)],
            [
                [str(sid), row["signature"], f"{row['of']:,}"]
                + [f"{lost[sid]['lost']:,}" if sid in lost else "" for lost in losses]
                for sid, row in signatures.items()
            ],
        )

    paragraphs = [*(f"Warning: {text}" for text in report["warnings"]), *_sizing(spool)]
    yield from (
        textwrap.fill(paragraph, 100, break_on_hyphens=False, break_long_words=False)
        for paragraph in paragraphs
    )
    yield report["yaml"]


def _sizing(spool: dict[str, Any]) -> Iterator[str]:
    measured, capacity, burst = (
        written_rate(spool[f"{name}_bits_per_second"]) for name in ("measured", "capacity", "burst")
    )
    yield f"On this machine one worker inspected about {measured} of this traffic, from a file." + (
        f" For {spool['workers']} workers that is extrapolated, not measured: {capacity}, if each "
        "has a core as fast and an even share of the flows."
        if spool["workers"] > 1
        else ""
    )
    burst = f"A burst of {burst} for {span(spool['burst_seconds'])}"
    if not spool["backlog_bytes"]:
        yield f"{burst} is within that capacity, so it leaves nothing waiting."
        return
    yield (
        f"{burst} is extrapolated from the capture's mix of traffic. It leaves up to "
        f"{size(spool['backlog_bytes'])} waiting, which takes {span(spool['drain_seconds'])} to "
        f"drain at half load. Provide {spool['max_size_gb']:,} GB on a disk that writes "
        f"{size(spool['disk_bytes_per_second'])}/s, and {spool['memory_mb']:,} MB of spool.memory, "
        f"which lets that disk stall for {span(LONGEST_STALL)}."
    )
