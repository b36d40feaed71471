#!/usr/bin/env python3
"""Stops an overloaded sensor with a large backlog, starts it again, and replays what it saved."""

import argparse
import signal
import time
from collections import Counter
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from commands import engine_options, spillway
from harness import add_common_options, say, stock_from
from spillway import rules
from spillway.cli import graceful_exit
from spillway.lab import Phase
from spillway.measure import Testbed, alert_key
from spillway.sensor import Sensor, Setup
from spillway.table import format_table
from spillway.traffic import Workload

# Beside the markers' own rules, two kinds that need a flow's start.
STATEFUL = """
alert http any any -> any any (file.data; content:"spillway-marker-tcp-"; sid:9200001;)
alert http any any -> any any (http.method; content:"GET"; flowbits:set,get; noalert; sid:9200002;)
alert tcp any any -> any any (content:"spillway-marker-tcp-"; flowbits:isset,get; sid:9200003;)
"""
KINDS = {9200001: "file.data", 9200003: "flowbits"}
CASES: dict[str, dict[str, object]] = {
    "auto": {},
    "auto, no triage": {"triage.enabled": False},
    "page": {"mode": "page"},
}
HEADER = ("Case", "Saved", "Alerts", "Of stock", "Before", "After", "Extra", "Replay")


def measure(testbed: Testbed, phase: Phase, name: str, work: Path) -> list[list[str]]:
    (spool := work / "spool").mkdir(exist_ok=True)
    settings = {"spool.directory": spool, "drain-timeout": "0s", **CASES[name]}
    setup = testbed.stock.with_plugin(None, **settings)
    crossing = rules.cross_flow_sids(setup.rules)
    truth = Counter(alert.key for alert in testbed.truth(phase.packets))
    with Sensor(setup, testbed.lab, work / "first") as sensor:
        sensor.throttle(testbed.quota)
        testbed.lab.send(testbed.trace.path, [phase])
        time.sleep(1)
        sensor.send_signal(signal.SIGTERM)
        sensor.throttle(None)
        first = sensor.stop()
    with Sensor(setup, testbed.lab, work / "second") as sensor:
        start = time.monotonic()
        spillway(
            "replay", "--spool", spool, "--append", work / "second/eve.json", *engine_options(setup)
        )
        seconds = time.monotonic() - start
        second = sensor.stop()
    say({key: first.stats[key] for key in ("capture.kernel_drops", "spillway.packets.discarded")})
    before = Counter(map(alert_key, first.alerts))
    after = before + Counter(map(alert_key, second.alerts))
    rows = []
    for kind in "all", *KINDS.values():
        sids = {key.sid for key in truth + after if kind in ("all", KINDS.get(key.sid))} - crossing
        expected, early, found, extra = (
            sum(count for key, count in each.items() if key.sid in sids)
            for each in (truth, before & truth, after & truth, after - truth)
        )
        say(
            [key for key in (truth - after) + (after - truth) if key.sid in sids][:10]
            if kind == "all"
            else ""
        )
        saved = f"{first.stats['spillway.bytes.backlog'] / 1e6:.0f} MB"
        rows.append(
            [name, saved, kind, *map(str, (expected, early, found, extra)), f"{seconds:.0f} s"]
        )
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_common_options(parser)
    parser.add_argument("--load", type=float, default=4)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    options = parser.parse_args()
    with graceful_exit(), TemporaryDirectory(dir=options.disk) as folder:
        (own := Path(folder, "stateful.rules")).write_text(STATEFUL)
        stock = stock_from(options, Setup(rules=[rules.MARKERS, own], ring_size=10_000))
        workload = Workload(seed=options.seed, captures=options.traces)
        with Testbed(replace(stock, ring_size=None), workload, options.quota) as testbed:
            capacity = options.capacity or testbed.capacity(2, 2)
            testbed.stock = stock
            phase = Phase(options.load * capacity, options.seconds)
            rows = [
                row for name in options.cases for row in measure(testbed, phase, name, Path(folder))
            ]
    print(f"Capacity: {capacity:,.0f} packets a second\n\n{format_table(HEADER, rows)}")


if __name__ == "__main__":
    main()
