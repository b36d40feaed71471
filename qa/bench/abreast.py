"""Sensors that listen to one link at once, each under a CPU quota that is never lifted.

A slow minute of the machine's thus hits them alike. They have Suricata's stock memcaps.
"""

import argparse
import math
import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from itertools import count
from statistics import median
from typing import Self

from harness import Column, Run, add_common_options, say, stock_from
from spillway.arguments import size
from spillway.cleanup import scratch_folder
from spillway.errors import SpillwayError
from spillway.lab import Lab, Phase, Sent
from spillway.sensor import Sensor, Setup
from spillway.table import format_table
from spillway.traffic import Workload
from steps import Step, judge, prepare

STOCK_MEMCAPS = {
    "flow.memcap": "128mb",
    "stream.memcap": "64mb",
    "stream.reassembly.memcap": "256mb",
}
BURST = Phase(100_000, 0.4)  # which the stock sensor's ring holds
BURSTS = 5
LONGEST_DRAIN = 600  # seconds
POLLS_A_READING = 20  # each answer costs the sensor some of its quota
COUNTERS = "packets.discarded", "triage.packets_scanned", "triage.scan_time_us"


def add_options(parser: argparse.ArgumentParser) -> None:
    add_common_options(parser)
    parser.add_argument(
        "--memory", type=size, default=32 << 20, help="the spool's, or added to stock's ring"
    )
    parser.set_defaults(seconds=60, quota=0.15)


class Abreast:
    """A context manager. One of the setups must be named "stock"."""

    def __init__(self, options: argparse.Namespace, setups: Mapping[str, Setup]) -> None:
        self._options = options
        self._setups = setups
        self._steps: list[Step] = []
        self._sends: list[Sent] = []
        self._prepared = 0

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            self._lab = stack.enter_context(Lab())
            self._scratch = stack.enter_context(scratch_folder())
            self.sensors = {}
            for number, (name, setup) in enumerate(self._setups.items(), 1):
                own = replace(
                    setup,
                    settings={**STOCK_MEMCAPS, **setup.settings},
                    interface={**setup.interface, "cluster-id": number},
                )
                sensor = stack.enter_context(Sensor(own, self._lab, self._scratch / name))
                sensor.throttle(self._options.quota)
                self.sensors[name] = sensor
            self.capacity = self._warm_up()
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def _prepare(self, phases: Sequence[Phase]) -> list[Step]:
        options = self._options
        workload = Workload(seed=options.seed, captures=options.traces)
        first, self._prepared = self._prepared, self._prepared + len(phases)
        return prepare(stock_from(options, Setup()), workload, phases, self._scratch, first)

    def _warm_up(self) -> float:
        """Returns stock's rate while its ring is not empty, with the others at work beside it."""
        [step] = self._prepare([Phase(BURST.rate, BURSTS * BURST.seconds)])
        stock, rates, sends = self.sensors["stock"], [], []
        for burst in range(BURSTS):
            before = stock.cpu_seconds()
            sends += self._lab.send(step.pcap, [BURST], first=burst * BURST.packets)
            stock.catch_up()
            rates.append(self._options.quota * BURST.packets / (stock.cpu_seconds() - before))
            self.catch_up()
        self._steps.append(step)
        self._sends.append(sends[0]._replace(packets=step.phase.packets))
        if stock.kernel_drops(step.phase.packets):
            raise SpillwayError("stock's ring did not hold the bursts that measure its rate")
        say(f"stock's rate in each burst: {[round(rate) for rate in rates]}")
        return float(self._options.capacity or median(rates))

    def prepare(self, loads: Sequence[tuple[float, float]]) -> list[Step]:
        """Each is a multiple of capacity, and seconds."""
        return self._prepare([Phase(load * self.capacity, seconds) for load, seconds in loads])

    def _totals(self) -> dict[str, Run]:
        packets = sum(sent.packets for sent in self._sends)
        return {
            name: {"drops": sensor.kernel_drops(packets)}
            | {key: sensor.status()[key] if sensor.setup.plugin else 0 for key in COUNTERS}
            for name, sensor in self.sensors.items()
        }

    def _backlogs(self) -> dict[str, float]:
        ours = {name: sensor for name, sensor in self.sensors.items() if sensor.setup.plugin}
        return {name: sensor.status()["bytes.backlog"] / 1e6 for name, sensor in ours.items()}

    def send(self, step: Step) -> dict[str, Run]:
        """Returns each sensor's backlog, halfway and at the end."""
        middle = time.monotonic() + step.phase.seconds / 2
        halfway: dict[str, float] = {}

        def poll() -> None:
            if not halfway and time.monotonic() > middle:
                halfway.update(self._backlogs())

        self._sends += self._lab.send(step.pcap, [step.phase], poll=poll)
        self._steps.append(step)
        end = self._backlogs()
        return {name: {"halfway": halfway[name], "backlog": end[name]} for name in halfway}

    def play(self, loads: Sequence[tuple[float, float]]) -> dict[str, Run]:
        """Sends them without a pause, as one step whose flows go on from load to load."""
        phases = [Phase(load * self.capacity, seconds) for load, seconds in loads]
        packets, seconds = sum(p.packets for p in phases), sum(p.seconds for p in phases)
        [step] = self._prepare([Phase(packets / seconds, seconds)])
        before, peaks = self._totals(), self._backlogs()
        calls = count()

        def poll() -> None:
            if next(calls) % POLLS_A_READING == 0:
                peaks.update({name: max(mb, peaks[name]) for name, mb in self._backlogs().items()})

        sends = self._lab.send(step.pcap, phases, poll=poll)
        sent = sum(each.packets for each in sends)
        self._sends.append(sends[0]._replace(end=sends[-1].end, packets=sent))
        self._steps.append(step)
        self.catch_up()
        return {
            name: {
                key: (after[key] - before[name][key]) / sent
                for key in ("drops", "packets.discarded")
            }
            | {"backlog": peaks.get(name, math.nan)}
            for name, after in self._totals().items()
        }

    def catch_up(self) -> None:
        for name, sensor in self.sensors.items():
            if not sensor.catch_up(LONGEST_DRAIN):
                raise SpillwayError(f"{name} did not catch up within {LONGEST_DRAIN} s")

    def endure(self, step: Step) -> dict[str, Run]:
        """Sends it, and waits for the drain. Also returns what the counters say of it."""
        before, backlogs = self._totals(), self.send(step)
        self.catch_up()
        quota, runs = self._options.quota, {}
        for name, after in self._totals().items():
            drops, discarded, scanned, scan_us = (after[key] - before[name][key] for key in after)
            runs[name] = backlogs.get(name, {}) | {
                "drops": drops / step.phase.packets,
                "discarded": discarded / step.phase.packets,
                "scans": scan_us / 1e6 / quota / step.phase.seconds,
                "scan cost": scan_us / 1e6 / (scanned or math.nan) / (quota / self.capacity),
            }
        return runs

    def judge(self) -> dict[str, list[Run]]:
        """Stops the sensors, and scores the alerts of each step."""
        runs = {}
        for name, sensor in self.sensors.items():
            sensor.throttle(None)
            result, quota = sensor.stop(), self._options.quota
            runs[name] = judge(sensor.setup, result, self._steps, self._sends, quota)[1:]
        return runs

    def print(
        self, tables: Sequence[Column], headings: Sequence[str], runs: Mapping[str, list[Run]]
    ) -> None:
        quota = self._options.quota
        print(f"Capacity: {self.capacity:,.0f} packets a second with {quota:.0%} of a core")
        for table in tables:
            rows = [[name, *(table.cell([run]) for run in each)] for name, each in runs.items()]
            print(f"\n{format_table([table.title, *headings], rows)}")
