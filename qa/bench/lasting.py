#!/usr/bin/env python3
"""Lasting loads around the engine's capacity, with the quota never lifted.

All sensors listen to one link at once, each with the same quota and memory, so a slow minute of the
machine's hits them alike. Two of them are stock, which shows how far equal sensors differ.
"""

import argparse
import time
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from harness import Column, Run, add_common_options, say, stock_from
from loads import Step, judge, prepare
from spillway.arguments import positive, size
from spillway.cleanup import scratch_folder
from spillway.cli import graceful_exit
from spillway.compare.contenders import Field
from spillway.lab import Lab, Sent
from spillway.measure import Testbed
from spillway.sensor import Sensor, Setup
from spillway.table import format_table
from spillway.traffic import Workload

TABLES = [
    Column("All alerts", "all", ".1%"),
    Column("Head alerts within 1 s", "prompt", ".1%"),
    Column("Invented", "invented", ".0f"),
    Column("Kernel drops", "drops", ".1%"),
    Column("Discarded", "discarded", ".1%"),
    Column("Backlog halfway, MB", "halfway", ".0f"),
    Column("Backlog at the end, MB", "backlog", ".0f"),
    Column("CPU used", "busy", ".0%"),
]


def contenders(stock: Setup, memory: int, disk: Path) -> dict[str, Setup]:
    def auto(name: str, **settings: object) -> Setup:
        (folder := disk / name).mkdir()
        return (
            Field(stock, memory, folder, name != "none", "")
            .setup("auto")
            .with_plugin(None, **settings)
        )

    unmodified = Field(stock, memory, disk, False, "").setup("stock")
    setups = {
        "stock": unmodified,
        "stock again": unmodified,
        "auto, no disk": auto("none"),
        "auto, small disk": auto("small", **{"spool.max-size": memory}),
        "auto, large disk": auto("large"),
    }
    return {
        name: replace(setup, interface={**setup.interface, "cluster-id": number})
        for number, (name, setup) in enumerate(setups.items(), 1)
    }


def counts(sensor: Sensor, packets: int) -> Run:
    discarded = sensor.status()["packets.discarded"] if sensor.setup.plugin else 0
    return {"drops": sensor.kernel_drops(packets), "discarded": discarded}


def endure(
    lab: Lab, sensors: dict[str, Sensor], step: Step, before: int
) -> tuple[Sent, dict[str, Run]]:
    """`before` is how many packets the sensors have been sent already."""
    runs: dict[str, Run] = {name: {} for name in sensors}
    earlier = {name: counts(sensor, before) for name, sensor in sensors.items()}
    halfway = time.monotonic() + step.phase.seconds / 2

    def note_backlog(figure: str) -> None:
        for name, sensor in sensors.items():
            if sensor.setup.plugin and figure not in runs[name]:
                runs[name][figure] = sensor.status()["bytes.backlog"] / 1e6

    def poll() -> None:
        if time.monotonic() > halfway:
            note_backlog("halfway")

    [sent] = lab.send(step.trace.path, [step.phase], poll=poll)
    note_backlog("backlog")
    for name, sensor in sensors.items():
        sensor.catch_up(600)
        for figure, count in counts(sensor, before + sent.packets).items():
            runs[name][figure] = (count - earlier[name][figure]) / sent.packets
    return sent, runs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_common_options(parser)
    parser.add_argument(
        "--loads", type=positive, nargs="+", default=[0.8, 1, 1.2, 1.4, 1.6, 1.8, 2]
    )
    parser.add_argument(
        "--memory", type=size, default=32 << 20, help="the spool's, or stock's ring's"
    )
    parser.set_defaults(seconds=60, quota=0.15)
    options = parser.parse_args()
    stock = stock_from(options, Setup())
    workload = Workload(seed=options.seed, captures=options.traces)

    with graceful_exit(), ExitStack() as stack:
        testbed = stack.enter_context(Testbed(stock, workload, options.quota))
        capacity = options.capacity or testbed.capacity(report=say)
        scratch = stack.enter_context(scratch_folder())
        steps = prepare(options, stock, workload, capacity, scratch)
        disk = Path(stack.enter_context(TemporaryDirectory(dir=options.disk)))
        sensors = {
            name: stack.enter_context(Sensor(setup, testbed.lab, scratch / name))
            for name, setup in contenders(stock, options.memory, disk).items()
        }
        for sensor in sensors.values():
            sensor.throttle(options.quota)
        done: list[tuple[Sent, dict[str, Run]]] = []
        for step in steps:
            done.append(endure(testbed.lab, sensors, step, sum(sent.packets for sent, _ in done)))
            say(f"{step.load:g}x: {done[-1][1]}")
        runs = {}
        for name, sensor in sensors.items():
            sensor.throttle(None)
            own = [(sent, each[name]) for sent, each in done]
            runs[name] = judge(sensor.setup, sensor.stop(), steps, own, options.quota)

    print(f"Capacity: {capacity:,.0f} packets a second with {options.quota:.0%} of a core")
    for table in TABLES:
        rows = [[name, *(table.cell([run]) for run in each)] for name, each in runs.items()]
        print(f"\n{format_table([table.title, *(f'{x:g}x' for x in options.loads)], rows)}")


if __name__ == "__main__":
    main()
