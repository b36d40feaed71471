#!/usr/bin/env python3
"""The capture module's four workers: a skewed hash with and without balancing, and parking.

The two sensors of each pair listen to one link at once, with no CPU quota.
"""

import argparse
import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from harness import Column, Run, add_common_options, say, stock_from
from spillway.arguments import positive
from spillway.cleanup import scratch_folder
from spillway.cli import graceful_exit
from spillway.lab import Lab, Phase
from spillway.measure.alerts import alert_key
from spillway.rules import cross_flow_sids
from spillway.sensor import Sensor, Setup
from spillway.table import format_table
from spillway.traffic import Trace, Workload

WORKERS = 4
SKEW = {"debug.skew": 0.7}
STATS_LAG = 4.5  # seconds until a worker's own counters are sure to show
LOW_LOAD = 0.1  # of --rate

SPREAD = [
    Column("First worker's packets", "first", ".1%"),
    Column("Furthest from even: CPU", "uneven_cpu", ".1%"),
    Column("packets", "uneven_packets", ".1%"),
    Column("Flows steered", "steered", ".1%"),
    Column("Capture's CPU a packet (us)", "capture_cpu", ".2f"),
]
PARKING = [
    Column("Most workers active", "active", ".0f"),
    Column("Workers' wake-ups a second", "wakeups", ".0f"),
    Column("Workers' CPU (s)", "workers_cpu", ".3f"),
    Column("All CPU (s)", "cpu", ".3f"),
]


class Reading(NamedTuple):
    cpu: dict[str, float]  # seconds, by the thread's name
    status: Run
    packets: list[int]  # of each worker


def read(sensor: Sensor) -> Reading:
    cpu = {
        (task / "comm").read_text() + task.name: int((task / "schedstat").read_text().split()[0])
        / 1e9
        for task in Path(f"/proc/{sensor.pid}/task").iterdir()
    }
    counters = sorted(sensor.counters().items())
    packets = [count for name, count in counters if name.endswith(".decoder.pkts")]
    return Reading(cpu, sensor.status(), packets or [0] * WORKERS)


def unevenness(shares: Sequence[float]) -> float:
    mean = sum(shares) / len(shares)
    return max(abs(share / mean - 1) for share in shares)


def figures(before: Reading, after: Reading, seconds: float) -> Run:
    def cpu(prefix: str) -> list[float]:
        return [
            used - before.cpu[name] for name, used in after.cpu.items() if name.startswith(prefix)
        ]

    def grown(counter: str) -> int:
        return int(after.status[counter] - before.status[counter])

    packets = [late - early for early, late in zip(before.packets, after.packets, strict=True)]
    return {
        "first": packets[0] / sum(packets),
        "uneven_cpu": unevenness(cpu("W#")),
        "uneven_packets": unevenness(packets),
        "steered": grown("flows.steered") / grown("flows.seen"),
        "capture_cpu": sum(cpu("RX#")) / grown("packets.seen") * 1e6,
        "wakeups": grown("workers.wakeups") / seconds,
        "workers_cpu": sum(cpu("W#")),
        "cpu": sum(cpu("")),
    }


@contextmanager
def listening(
    stock: Setup, settings: Mapping[str, Mapping[str, object]], lab: Lab, folder: Path
) -> Iterator[dict[str, Sensor]]:
    with ExitStack() as stack:
        sensors = {}
        for number, (name, ours) in enumerate(settings.items(), 1):
            setup = replace(stock, interface={"cluster-id": number}).with_plugin("auto", **ours)
            sensors[name] = stack.enter_context(Sensor(setup, lab, folder / name))
        yield sensors


def send(
    sensors: Mapping[str, Sensor], lab: Lab, trace: Trace, phase: Phase, repeat: int
) -> dict[str, Run]:
    before = {name: read(sensor) for name, sensor in sensors.items()}
    active = dict.fromkeys(sensors, 0)

    def poll() -> None:
        for name, sensor in sensors.items():
            active[name] = max(active[name], sensor.status()["workers.active"])

    start = time.monotonic()
    lab.send(trace.path, [phase], first=repeat * phase.packets, poll=poll)
    after = {name: read(sensor) for name, sensor in sensors.items()}
    seconds = time.monotonic() - start
    time.sleep(STATS_LAG)
    return {
        name: figures(before[name], after[name]._replace(packets=read(sensor).packets), seconds)
        | {"active": active[name]}
        for name, sensor in sensors.items()
    }


def check(sensors: Mapping[str, Sensor], stock: Setup) -> str:
    """Stops a pair of sensors, and compares what they found."""
    results = [sensor.stop() for sensor in sensors.values()]
    apart = cross_flow_sids(stock.rules)
    first, second = (
        Counter(key for key in map(alert_key, result.alerts) if key.sid not in apart)
        for result in results
    )
    drops, misled = (
        sum(result.stats[counter] for result in results)
        for counter in ("capture.kernel_drops", "tcp.pkt_on_wrong_thread")
    )
    return (
        f"{first.total()} alerts, {((first - second) + (second - first)).total()} differing; "
        f"{drops} kernel drops; {misled} packets on the wrong thread"
    )


def compare(
    options: argparse.Namespace,
    phase: Phase,
    settings: Mapping[str, Mapping[str, object]],
    columns: Sequence[Column],
) -> str:
    stock = stock_from(
        options, Setup(capture="spillway", workers=WORKERS, thread_stats=True, ring_size=10_000)
    )
    runs: dict[str, list[Run]] = {name: [] for name in settings}
    with Lab() as lab, scratch_folder() as folder:
        trace = Trace(folder / "trace.pcap", Workload(seed=options.seed, captures=options.traces))
        trace.grow(options.repeats * phase.packets)
        with listening(stock, settings, lab, folder) as sensors:
            for repeat in range(options.repeats):
                for name, run in send(sensors, lab, trace, phase, repeat).items():
                    runs[name].append(run)
                    say(f"{name}: {', '.join(column.cell([run]) for column in columns)}")
            checks = check(sensors, stock)
    rows = [[name, *(column.cell(each) for column in columns)] for name, each in runs.items()]
    title = f"{phase.rate:,.0f} packets a second for {phase.seconds:g} s"
    return f"{format_table([title, *(column.title for column in columns)], rows)}\n{checks}\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_common_options(parser)
    parser.add_argument("--rate", type=positive, default=20_000, help="packets a second")
    parser.set_defaults(seconds=15)
    options = parser.parse_args()
    skewed = {"hash": {**SKEW, "capture.balance": False}, "balanced": SKEW}
    parking = {"awake": {"capture.park": False}, "parked": {"capture.park": True}}
    low = Phase(LOW_LOAD * options.rate, options.seconds / 3)

    with graceful_exit():
        print(compare(options, Phase(options.rate, options.seconds), skewed, SPREAD))
        print(compare(options, low, parking, PARKING))


if __name__ == "__main__":
    main()
