#!/usr/bin/env python3
"""Adds a step, a SYN flood or an elephant to a live sensor's traffic, and times its event."""

import argparse
from collections.abc import Callable, Iterator
from datetime import datetime
from ipaddress import ip_address
from itertools import count
from pathlib import Path

from harness import add_common_options, stock_from
from spillway.cleanup import scratch_folder
from spillway.cli import graceful_exit
from spillway.lab import Lab, Phase
from spillway.sensor import Sensor, Setup
from spillway.table import format_table
from spillway.traffic import Workload, generate
from spillway.traffic.frames import TCP, UDP, Flow
from spillway.traffic.pcap import PcapFile
from spillway.traffic.trace import GrowingFile

BEFORE, DURING = Phase(8000, 20), Phase(16_000, 8)
CULPRIT, VICTIM = ip_address("198.18.250.1"), ip_address("198.19.250.1")


def step() -> Iterator[bytes]:
    for number in count():
        flow = Flow(
            UDP, (CULPRIT.packed, 20_000 + number), ((VICTIM + 1 + number % 200).packed, 443), 0
        )
        yield from (flow.client.datagram(bytes([size]) * 600) for size in range(50))


def flood() -> Iterator[bytes]:
    for number in count():
        source = (ip_address("198.18.128.0") + number % 30_000).packed, 1024 + number % 60_000
        yield next(iter(Flow(TCP, source, (VICTIM.packed, 8443), number).open()))


def elephant() -> Iterator[bytes]:
    flow = Flow(UDP, (CULPRIT.packed, 40_000), (VICTIM.packed, 4500), 0)
    return (flow.client.datagram(number.to_bytes(4) * 350) for number in count())


CASES: dict[str, tuple[Callable[[], Iterator[bytes]], str, int]] = {
    "A step": (step, str(CULPRIT), 443),
    "A SYN flood": (flood, str(VICTIM), 8443),
    "An elephant": (elephant, str(CULPRIT), 4500),
}


def mixed(background: Path, cause: Iterator[bytes]) -> Iterator[bytes]:
    for number, frame in enumerate(PcapFile(background)):
        yield frame
        if number >= BEFORE.packets:
            yield next(cause)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_common_options(parser)
    options = parser.parse_args()
    setup, rows = stock_from(options, Setup(ring_size=10_000)).with_plugin(), []
    with graceful_exit(), Lab() as lab, scratch_folder() as scratch:
        workload = Workload(seed=options.seed, captures=options.traces)
        background = generate(scratch / "background", BEFORE.packets + DURING.packets, workload)
        for name, (cause, host, port) in CASES.items():
            trace = GrowingFile(scratch / "trace", mixed(background.path, cause()))
            trace.grow(BEFORE.packets + DURING.packets)
            with Sensor(setup, lab, scratch / "run") as sensor:
                sensor.throttle(options.quota)
                onset = lab.send(trace.path, [BEFORE, DURING])[1].start
                sensor.throttle(None)
                events = sensor.stop().events("spillway")
            changes = [
                (datetime.fromisoformat(event["timestamp"]).timestamp() - onset, event["spillway"])
                for event in events
                if event["spillway"]["event"] == "traffic_change"
            ]
            since = [(t, change) for t, change in changes if t > 0]
            after, change = since[0] if since else (float("nan"), {})
            hosts = [each["ip"] for each in change.get("top_hosts", [])[:2]]
            ports = [each.get("port") for each in change.get("top_ports", [])[:2]]
            named = "yes" if host in hosts and port in ports else f"no: {hosts}, {ports}"
            rows.append([name, f"{after:.1f} s", named, str(sum(t <= 0 for t, _ in changes))])
    print(
        format_table(
            ["Cause", "Event after", "Host and port in the top two", "Alarms before"], rows
        )
    )


if __name__ == "__main__":
    main()
