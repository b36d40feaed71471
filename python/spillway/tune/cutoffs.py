"""Measures cutoffs by running the real engine and plugin over the capture, once for each."""

import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from tqdm import tqdm

from spillway.errors import SpillwayError
from spillway.inputs import eve
from spillway.inputs.capture_sets import CaptureSet
from spillway.measure.matching import matcher
from spillway.sensor import Setup, run_offline
from spillway.traffic.links import SUPPORTED, ethernet_frame
from spillway.traffic.pcap import FILE_HEADER, RECORD_HEADER

Outcome = dict[str, Any]

_SNAP_LENGTH = 262144


def join(captures: CaptureSet, path: Path) -> None:
    """Makes one Ethernet pcap file, which Suricata is sure to read. Addresses and times stay."""
    read = written = 0
    with path.open("wb", buffering=1 << 20) as file:
        file.write(FILE_HEADER[:16] + _SNAP_LENGTH.to_bytes(4, "little") + FILE_HEADER[20:])
        for packet in captures:
            read += 1
            if frame := (ethernet_frame(packet) or b"")[:_SNAP_LENGTH]:
                seconds, micros = divmod(packet.micros, 1_000_000)
                file.write(
                    RECORD_HEADER.pack(seconds % 2**32, micros, len(frame), len(frame)) + frame
                )
                written += 1
    if not written:
        raise captures.refuse(f"it holds no packet on {SUPPORTED}")
    if written < read:
        captures.note(f"left out {read - written:,} packets that are not on {SUPPORTED}")


def measure(setup: Setup, pcap: Path, cutoffs: Sequence[int], folder: Path) -> list[Outcome]:
    """The first outcome is with no cutoff, and the others are held against it."""
    outcomes = []
    with matcher() as logs:
        for cutoff in tqdm([None, *cutoffs], "Trying cutoffs", leave=False, disable=None):
            limits = {
                "cutoff": cutoff or "none",
                "cutoff-packets": "none",
                "flows.tracker": "exact",
            }
            result = run_offline(setup.with_plugin("cutoff", **limits), pcap, folder / "run")
            if "spillway.bytes.seen" not in (stats := result.stats):
                raise SpillwayError("Suricata ran, but did not load the plugin")
            overlaps = logs.match(1, logs.add(eve.alerts(result.folder / "eve.json")))
            overlaps.sort(key=lambda row: -row.only_a)
            outcomes.append(
                {
                    "cutoff": cutoff,
                    "alerts": sum(row.both for row in overlaps),
                    "packets": stats["spillway.packets.inspected"],
                    "bytes": stats["spillway.bytes.inspected"],
                    "engine_seconds": stats["spillway.engine_time_us"] / 1e6,
                    "memcap_drops": result.memcap_drops,
                    "rules_failed": result.rules_failed,
                    "failed_rules": [] if cutoff else [r._asdict() for r in result.failed_rules],
                    "lost": [
                        {
                            "sid": r.sid,
                            "signature": r.signature,
                            "lost": r.only_a,
                            "of": r.both + r.only_a,
                        }
                        for r in overlaps
                        if r.only_a
                    ],
                }
            )
            shutil.rmtree(result.folder)
    return outcomes
