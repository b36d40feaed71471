"""Runs `spillway tune`, and words its findings."""

import argparse
import json
import os
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from spillway.cleanup import work_folder
from spillway.inputs import installation
from spillway.sensor import Setup
from spillway.table import format_table
from spillway.text import percent, size, span
from spillway.tune import cutoffs
from spillway.tune.cutoffs import Outcome
from spillway.tune.sizing import size_spool

_LEAST_TIMED = 1.0  # seconds of engine time; less is mostly cold caches


def run(options: argparse.Namespace) -> None:
    # /tmp is often in memory, and the capture is copied here.
    with work_folder(Path(os.environ.get("TMPDIR") or "/var/tmp")) as work:
        found = installation.adopt(options, work)
        cutoffs.join(options.pcap, pcap := work / "joined.pcap")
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
        "warnings": list(_warnings(uncut)),
        "yaml": _yaml(spool, safe),
    }
    print(json.dumps(report, indent=1) if options.as_json else "\n\n".join(_sections(report)))


def _warnings(uncut: Outcome) -> Iterator[str]:
    if not uncut["alerts"]:
        yield "The capture raises no alerts. Check the rules and HOME_NET, which --config sets."
    if uncut["engine_seconds"] < _LEAST_TIMED:
        yield "The capture is too short to time well, so CPU and capacity are rough."
    if uncut["memcap_drops"]:
        yield "Suricata's memcaps dropped data, so some alerts are missing from every row."
    if uncut["rules_failed"]:
        yield f"{uncut['rules_failed']} rule(s) failed to load."


def _yaml(spool: dict[str, Any], safe: int | None) -> str:
    lines = ["spillway:", "  mode: auto"]
    if safe:
        written = f"{safe >> 10}kb" if safe % 1024 == 0 else safe
        lines.append(f"  cutoff: {written}  # for mode: cutoff; it lost no alert in this capture")
    lines += [
        f"  max-delay: {spool['max_delay_minutes']}m",
        "  spool:",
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
        "New at this depth",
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

    paragraphs = [
        *(f"Warning: {text}" for text in report["warnings"]),
        f"On this machine the engine inspects about {spool['capacity_bits_per_second'] / 1e6:,.0f} "
        f"Mbit/s of this traffic. A burst of {spool['burst_bits_per_second'] / 1e6:,.0f} Mbit/s "
        f"for {span(spool['burst_seconds'])} leaves up to {size(spool['backlog_bytes'])} waiting, "
        f"which takes {span(spool['drain_seconds'])} to drain at half load.",
    ]
    yield from (textwrap.fill(paragraph, 100) for paragraph in paragraphs)
    yield report["yaml"]
