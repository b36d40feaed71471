"""The ground truth: what the unmodified engine raises when it reads the packets from a file."""

import hashlib
import json
import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from spillway import paths, rules
from spillway.errors import SpillwayError
from spillway.measure.alerts import Alert, alert_key
from spillway.sensor import Event, Setup, run_offline
from spillway.sensor.config import DEFAULTS
from spillway.traffic.frames import Endpoint
from spillway.traffic.layers import after_ethernet, ip_layers
from spillway.traffic.markers import Planted
from spillway.traffic.pcap import PcapFile
from spillway.traffic.trace import GrowingFile


def ground_truth(
    setup: Setup, trace: GrowingFile, folder: Path, packets: int | None = None
) -> list[Alert]:
    """The alerts in the first `packets` of the trace, or in all of it."""
    setup = replace(setup, plugin=False, runmode="single", eve=("alert",))
    pcap = PcapFile(trace.path, packets)
    cached = paths.cache("truth") / f"{_fingerprint(setup, pcap)}.json"
    if not cached.exists():
        partial = cached.with_suffix(f".{os.getpid()}")
        partial.write_text(json.dumps(_inspect(setup, pcap, folder)))
        partial.replace(cached)
    return locate(json.loads(cached.read_text()), pcap, trace.markers)


def locate(events: Sequence[Event], pcap: PcapFile, markers: Planted) -> list[Alert]:
    """Gives each alert from a file a depth.

    That is its marker's if it has one. Otherwise it is the flow's payload before the packet that
    raised it, or the whole flow's if it was raised at the end.
    """
    alerts, others = [], []
    for event in events:
        key = alert_key(event)
        if (depth := markers.get((key.sid, key.first, key.second))) is None:
            others.append((key, event.get("pcap_cnt")))
        else:
            alerts.append(Alert(key, depth))
    if not others:
        return alerts

    before = dict.fromkeys((number for _, number in others), 0)
    sizes: Counter[tuple[Endpoint, ...]] = Counter()
    for number, frame in enumerate(pcap, 1):
        if layers := ip_layers(frame, after_ethernet(frame)):
            flow = tuple(sorted(layers[-1].endpoints(frame)))
            if number in before:
                before[number] = sizes[flow]
            sizes[flow] += layers[-1].payload_size(frame)
    return alerts + [
        Alert(key, before[packet] if packet else sizes[key.first, key.second])
        for key, packet in others
    ]


def _inspect(setup: Setup, pcap: PcapFile, folder: Path) -> list[Event]:
    folder.mkdir(parents=True, exist_ok=True)
    copy = folder / "packets.pcap"
    try:
        with copy.open("wb") as file:
            file.writelines(pcap.contents())
        result = run_offline(setup, copy, folder)
    finally:
        copy.unlink(missing_ok=True)
    if result.memcap_drops:
        raise SpillwayError(
            f"{result.memcap_drops} memcap drops spoil the ground truth; raise flow.memcap, "
            "stream.memcap and stream.reassembly.memcap with --set"
        )
    fields = ("src_ip", "src_port", "dest_ip", "dest_port", "proto", "pcap_cnt")
    return [
        {name: event[name] for name in fields if name in event}
        | {"alert": {"signature_id": event["alert"]["signature_id"]}}
        for event in result.alerts
    ]


def _fingerprint(setup: Setup, pcap: PcapFile) -> str:
    digest = hashlib.sha256()
    for piece in pcap.contents():
        digest.update(piece)
    program, config = (
        (setup.snort.binary, setup.snort.config)
        if setup.snort
        else map(paths.from_environment, ("SURICATA", "SURICATA_YAML"))
    )
    binary = program.stat()
    engine = {
        key: value for key, value in setup.settings.items() if not key.startswith("spillway.")
    }
    options = DEFAULTS | engine, setup.sections, setup.args, setup.env
    digest.update(repr((options, binary.st_size, binary.st_mtime_ns)).encode())
    digest.update(config.read_bytes())
    for path in setup.rules:
        digest.update(rules.read(path))
    return digest.hexdigest()
