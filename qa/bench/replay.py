#!/usr/bin/env python3
"""Checks that real captures give the same events and files however their packets wait.

Rules take long to load, so one Suricata reads all captures, moved in time to follow each other
with a pause that ends every flow. Stock Suricata runs twice: an event on which those two runs
disagree says nothing about the plugin, and is counted apart.
"""

import argparse
import json
import shutil
import sys
from collections import Counter
from pathlib import Path
from zlib import crc32

from spillway import rules
from spillway.cleanup import scratch_folder
from spillway.cli import graceful_exit
from spillway.errors import SpillwayError
from spillway.sensor import Event, Result, Setup, run_offline
from spillway.table import format_table
from timeline import Timeline, read_capture

PLAIN_TYPES = (
    "anomaly bittorrent-dht dcerpc dhcp dns doh2 flow frame ftp http2 ike krb5 ldap mdns mqtt "
    "netflow nfs pop3 quic rdp rfb sip smb smtp snmp ssh stats tftp websocket"
)
EVE_TYPES = [
    *PLAIN_TYPES.split(),
    *({kind: {"extended": True}} for kind in ("http", "tls")),
    {"alert": {"payload": True, "tagged-packets": True}},
    {"files": {"force-hash": ["sha256"]}},
]
OUTPUTS: dict[str, dict[str, object]] = {
    "eve-log": {"filename": "eve.json", "types": EVE_TYPES},
    "pcap-log": {"filename": "log.pcap", "limit": "4gb"},
    "file-store": {"version": 2, "dir": "files", "force-filestore": True},
}
TAILS = {"debug.defer": "tails"}
OVERLOAD = {"debug.engine-rate": 20, "max-delay": "24h"}
WAYS: dict[str, dict[str, object]] = {
    "Every packet": {"debug.defer": "all"},
    "Tails past 1 byte": {**TAILS, "cutoff": 1},
    "Tails past 200 bytes": {**TAILS, "cutoff": 200},
    "Tails past 4 kB": {**TAILS, "cutoff": "4kb"},
    "Tails past 5 packets": {**TAILS, "cutoff-packets": 5},
    "Overload in auto": OVERLOAD,
    "Overload in page": {**OVERLOAD, "mode": "page"},
}
# Suricata carries most of these over from the flow that had the memory before.
UNSTABLE = {"flow": ("reason", "exception_policy"), "netflow": ("min_ttl", "max_ttl")}

Events = Counter[tuple[str, str, str]]  # capture, event type, the event as JSON


def comparable(event: Event) -> str:
    """Without what is random, or depends on when the flow manager came by."""
    event = {k: v for k, v in event.items() if k not in ("spillway", "flow_id", "parent_id")}
    if "pcap_cnt" not in event:  # logged as a flow ended
        del event["timestamp"]
    event.pop("capture_file", None)
    for file in (*event.get("files", ()), event.get("fileinfo", {})):
        file.pop("file_id", None)  # it counts the files of all flows
    if (kind := event["event_type"]) in UNSTABLE:
        event[kind] = {k: v for k, v in event[kind].items() if k not in UNSTABLE[kind]}
    return json.dumps(event, sort_keys=True)


def collect(result: Result, timeline: Timeline) -> Events:
    events = [event for event in result.events() if event["event_type"] != "stats"]
    began = {e["flow_id"]: e["flow"]["start"] for e in events if e["event_type"] == "flow"}
    found = Counter(
        (
            timeline.capture_at(began.get(event.get("flow_id")) or event["timestamp"]),
            event["event_type"],
            comparable(event),
        )
        for event in events
        if event["event_type"] != "spillway"
    )
    found.update(("", "stored file", path.name) for path in result.folder.glob("files/??/*"))
    for path in result.folder.glob("log.pcap*"):
        for _, time, frame in read_capture(path):
            # Suricata logs its own pseudo packets too, with some fields left uninitialised.
            content = crc32(frame) if crc32(frame) in timeline.checksums else "made up"
            found["", "pcap-log frame", f"{time} {len(frame)} {content}"] += 1
    return found


def count_differences(way: str, sure: Events, possible: Events, found: Events) -> list[int]:
    """Prints each, and returns how many are missing and how many extra."""
    differences = {"missing": sure - found, "extra": found - possible}
    for title, events in differences.items():
        for capture, kind, event in sorted(events.elements()):
            print(f"{way}: {title} {kind}: {capture}: {event}")
    return [events.total() for events in differences.values()]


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
        sections={"outputs": [{name: {"enabled": True, **keys}} for name, keys in OUTPUTS.items()]},
        settings={
            "vars.address-groups.HOME_NET": "[192.168.0.0/16,10.0.0.0/8,172.16.0.0/12]",
            # Many captures were taken before the card filled in the checksums.
            "pcap-file.checksum-checks": False,
            "stream.checksum-validation": False,
            "app-layer.protocols.http.libhtp.default-config.randomize-inspection-sizes": False,
        },
    )
    with scratch_folder() as folder:
        timeline = Timeline(captures, folder / "captures")
        (spool := folder / "spool").mkdir()

        def run(setup: Setup) -> tuple[Events, Result]:
            shutil.rmtree(folder / "run", ignore_errors=True)
            result = run_offline(setup, timeline.folder, folder / "run")
            return collect(result, timeline), result

        first, second = run(stock)[0], run(stock)[0]
        rows = {}
        for way, settings in WAYS.items():
            ours = {**settings, "spool.directory": spool}
            found, result = run(stock.with_plugin(str(ours.pop("mode", "auto")), **ours))
            fates = (result.stats[f"spillway.packets.{n}"] for n in ("deferred", "discarded"))
            rows[way] = [*fates, *count_differences(way, first & second, first | second, found)]

    kinds = Counter(kind for _, kind, _ in first.elements())
    print(f"{len(captures):,} captures of {timeline.packets:,} packets. Stock Suricata wrote:")
    print(", ".join(f"{count:,} {kind}" for kind, count in kinds.most_common()))
    print(f"{(first - second).total():,} of those differ between two stock runs.\n")
    table = [[way, *(f"{count:,}" for count in row)] for way, row in rows.items()]
    print(format_table(["What waits", "Deferred", "Discarded", "Missing", "Extra"], table))
    sys.exit(any(row[0] == 0 or any(row[1:]) for row in rows.values()))


if __name__ == "__main__":
    with graceful_exit():
        main()
