#!/usr/bin/env python3
"""Checks that real captures give the same EVE events when every packet goes through the spool.

Rules take long to load, so one Suricata reads all captures, moved in time to follow each other
with a pause that ends every flow. Stock Suricata runs twice: an event on which those two runs
disagree says nothing about the plugin, and is counted apart.
"""

import argparse
import json
import os
import struct
import sys
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Any

from scapy.utils import RawPcapReader

from spillway import rules
from spillway.cleanup import scratch_folder
from spillway.cli import graceful_exit
from spillway.errors import SpillwayError
from spillway.sensor import Event, Result, Setup, run_offline
from spillway.table import format_table
from spillway.traffic.pcap import FILE_HEADER, RECORD_HEADER

SECOND = 1_000_000
PAUSE = 3600 * SECOND  # longer than every flow timeout
START = 1_000_000_000 * SECOND

# The event types of the stock suricata.yaml.
PLAIN_TYPES = (
    "alert anomaly bittorrent-dht dcerpc dhcp dns doh2 files flow ftp http2 ike krb5 ldap mdns "
    "mqtt nfs pop3 quic rdp rfb sip smb smtp snmp ssh tftp websocket"
)
EXTENDED_TYPES = ("http", "tls")
# Suricata carries exception_policy over from the flow that had the memory before.
UNSTABLE_IN_FLOWS = ("reason", "exception_policy")

Events = Counter[tuple[str, str, str]]  # capture, event type, the event as JSON


def read_capture(path: Path) -> Iterator[tuple[int, int, bytes]]:
    """Link type, microseconds and frame."""
    with RawPcapReader(str(path)) as reader:
        meta: Any  # pcap and pcapng files each have their own kind
        for frame, meta in reader:
            if hasattr(meta, "tsresol"):
                ticks = (meta.tshigh or 0) << 32 | (meta.tslow or 0)
                yield meta.linktype, ticks * SECOND // meta.tsresol, frame
            else:
                micros = meta.usec // 1000 if reader.nano else meta.usec
                yield reader.linktype, meta.sec * SECOND + micros, frame


class Timeline:
    """A folder for `suricata -r`, with a file for each capture and link type."""

    def __init__(self, captures: list[Path], folder: Path) -> None:
        self.folder = folder
        self.packets = 0
        self._now = START
        self._starts: list[int] = []
        self._names: list[str] = []
        folder.mkdir()
        for capture in captures:
            by_link = defaultdict(list)
            for link, time, frame in read_capture(capture):
                by_link[link].append((time, frame))
            for link, packets in by_link.items():
                self._append(capture.name, link, packets)

    def capture_at(self, timestamp: str) -> str:
        time = datetime.fromisoformat(timestamp).timestamp() * SECOND
        return self._names[bisect_right(self._starts, time + PAUSE / 2) - 1]

    def _append(self, name: str, link: int, packets: list[tuple[int, bytes]]) -> None:
        self._now += PAUSE
        self._starts.append(self._now)
        self._names.append(name)
        path = self.folder / f"{len(self._names):06}.pcap"
        with path.open("wb") as file:
            file.write(FILE_HEADER[:16] + struct.pack("<II", 262144, link))
            previous = packets[0][0]
            for time, frame in packets:
                # Some captures leap by years, either way.
                self._now += max(-SECOND, min(time - previous, PAUSE))
                previous = time
                file.write(RECORD_HEADER.pack(*divmod(self._now, SECOND), len(frame), len(frame)))
                file.write(frame)
        self.packets += len(packets)
        os.utime(path, (START // SECOND + len(self._names),) * 2)  # Suricata reads by age


def comparable(event: Event) -> str:
    """Without what is random, or depends on when the flow manager came by."""
    event = {k: v for k, v in event.items() if k not in ("spillway", "flow_id", "parent_id")}
    if "pcap_cnt" not in event:  # logged as a flow ended
        del event["timestamp"]
    if event["event_type"] == "flow":
        event["flow"] = {k: v for k, v in event["flow"].items() if k not in UNSTABLE_IN_FLOWS}
    return json.dumps(event, sort_keys=True)


def collect(result: Result, timeline: Timeline) -> Events:
    events = [event for event in result.events() if event["event_type"] != "stats"]
    began = {e["flow_id"]: e["flow"]["start"] for e in events if e["event_type"] == "flow"}
    return Counter(
        (
            timeline.capture_at(began.get(event.get("flow_id")) or event["timestamp"]),
            event["event_type"],
            comparable(event),
        )
        for event in events
        if event["event_type"] != "spillway"
    )


def report(first: Events, second: Events, deferred: Events) -> int:
    """Prints the differences and a table, and returns how many are the plugin's."""
    columns = {
        "Stock": first,
        "Deferred": deferred,
        "Unstable in stock": (first - second) + (second - first),
        "Missing": (first & second) - deferred,
        "Extra": deferred - (first | second),
    }
    for title in "Unstable in stock", "Missing", "Extra":
        for capture, _, event in sorted(columns[title].elements()):
            print(f"{title}: {capture}: {event}")
    counts = [Counter(kind for _, kind, _ in events.elements()) for events in columns.values()]
    rows = [[kind, *(f"{c[kind]:,}" for c in counts)] for kind in sorted(counts[0] | counts[1])]
    rows.append(["all", *(f"{c.total():,}" for c in counts)])
    print(format_table(["Event type", *columns], rows))
    return columns["Missing"].total() + columns["Extra"].total()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--traces", type=Path, required=True, metavar="DIR")
    parser.add_argument("--rules", type=Path, metavar="FILE", help="besides Suricata's event rules")
    options = parser.parse_args()
    captures = sorted(p for p in options.traces.rglob("*") if p.suffix in (".pcap", ".pcapng"))
    if not captures:
        raise SpillwayError(f"{options.traces} holds no .pcap or .pcapng file")

    stock = Setup(
        rules=[*rules.event_rules(), *filter(None, [options.rules])],
        eve=[*PLAIN_TYPES.split(), *({kind: {"extended": True}} for kind in EXTENDED_TYPES)],
        settings={
            "vars.address-groups.HOME_NET": "[192.168.0.0/16,10.0.0.0/8,172.16.0.0/12]",
            # Many captures were taken before the card filled in the checksums.
            "pcap-file.checksum-checks": False,
            "stream.checksum-validation": False,
        },
    )
    with scratch_folder() as folder:
        timeline = Timeline(captures, folder / "captures")
        (spool := folder / "spool").mkdir()
        deferring = stock.with_plugin(None, **{"debug.defer": "all", "spool.directory": spool})
        results = [
            run_offline(setup, timeline.folder, folder / name)
            for name, setup in (("first", stock), ("second", stock), ("deferred", deferring))
        ]
        differences = report(*(collect(result, timeline) for result in results))
        read, stats = results[0].stats["decoder.pkts"], results[-1].stats
    deferred = stats["spillway.packets.deferred"]
    print(
        f"\n{len(captures):,} captures, {timeline.packets:,} packets; Suricata read {read:,}, and "
        f"{deferred:,} were deferred, in {stats['spillway.spool.bytes_written']:,} bytes on disk. "
        f"{differences:,} differences."
    )
    sys.exit(differences > 0 or deferred != read)


if __name__ == "__main__":
    with graceful_exit():
        main()
