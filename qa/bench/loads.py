#!/usr/bin/env python3
"""Every mode against stock and tuned stock, with equal CPU and memory, over a range of loads.

Loading the rules takes longer than a load lasts, so one sensor takes all the loads in turn. Each
load has traffic of its own, and begins once the sensor has recovered from the one before.
"""

import argparse
import time
from collections import defaultdict
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

from harness import Column, Run, add_common_options, say, stock_from
from spillway.arguments import MODES, positive, size
from spillway.cleanup import scratch_folder
from spillway.cli import graceful_exit
from spillway.compare.contenders import Field
from spillway.compare.options import CAPTURE_MODES, UNMODIFIED
from spillway.lab import Lab, Phase, Sent
from spillway.measure import Testbed
from spillway.sensor import Sensor, Setup
from spillway.table import format_table
from spillway.traffic import Workload
from steps import PROMPT, Step, judge, prepare

TABLES = [
    Column("All alerts", "all", ".1%"),
    Column("Head alerts", "head", ".1%"),
    Column("Head alerts within 1 s", "prompt", ".1%"),
    Column("Invented", "invented", ".0f"),
    Column("Alerts missed", "missed", ".0f"),
    Column("Kernel drops", "drops", ".1%"),
    Column("Discarded", "discarded", ".1%"),
    Column("CPU used", "busy", ".0%"),
    Column("Share of the load sent", "pace", ".0%"),
]


def recover(sensor: Sensor) -> None:
    sensor.throttle(None)
    sensor.catch_up(300)
    deadline = time.monotonic() + 10
    while sensor.setup.plugin and sensor.status()["step"] > 1 and time.monotonic() < deadline:
        time.sleep(0.1)


def climb(sensor: Sensor, lab: Lab, steps: list[Step], quota: float) -> list[tuple[Sent, Run]]:
    done = []
    packets = drops = discarded = 0
    for step in steps:
        sensor.throttle(quota)
        [sent] = lab.send(step.pcap, [step.phase])
        time.sleep(PROMPT)  # so that the quota bears on every prompt alert
        recover(sensor)
        packets += sent.packets
        before = drops, discarded
        drops = sensor.kernel_drops(packets)
        discarded = sensor.status()["packets.discarded"] if sensor.setup.plugin else 0
        run = {
            "drops": (drops - before[0]) / sent.packets,
            "discarded": (discarded - before[1]) / sent.packets,
            "pace": sent.rate / step.phase.rate,
        }
        done.append((sent, run))
    return done


def compete(setup: Setup, lab: Lab, steps: list[Step], quota: float) -> list[Run]:
    with scratch_folder() as folder:
        with Sensor(setup, lab, folder) as sensor:
            done = climb(sensor, lab, steps, quota)
            result = sensor.stop()
        judged = judge(setup, result, steps, [sent for sent, _ in done], quota)
    return [run | more for (_, run), more in zip(done, judged, strict=True)]


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add_common_options(parser)
    add("--loads", type=positive, nargs="+", default=[0.5, 1, 2, 4, 8])
    add(
        "--contenders",
        nargs="+",
        choices=[*UNMODIFIED, *MODES, *CAPTURE_MODES],
        default=["stock", "tuned", *MODES, "capture-auto"],
    )
    add("--memory", type=size, default=32 << 20, help="the spool's, or added to stock's ring")
    add("--no-disk", action="store_true")
    add("--largest", type=size, default=Workload.largest, help="flow, as in 2kb")
    return parser.parse_args()


def main() -> None:
    options = parse_options()
    stock = stock_from(options, Setup())
    workload = Workload(seed=options.seed, captures=options.traces, largest=options.largest)
    runs: defaultdict[tuple[str, float], list[Run]] = defaultdict(list)

    with graceful_exit(), ExitStack() as stack:
        testbed = stack.enter_context(Testbed(stock, workload, options.quota))
        capacity = options.capacity or testbed.capacity(report=say)
        scratch = stack.enter_context(scratch_folder())
        phases = [Phase(load * capacity, options.seconds) for load in options.loads]
        steps = prepare(stock, workload, phases, scratch)

        disk = Path(stack.enter_context(TemporaryDirectory(dir=options.disk)))
        field = Field(stock, options.memory, disk, not options.no_disk, "flow.elephant")
        for _ in range(options.repeats):  # outermost, so that drift hits all alike
            for name in options.contenders:
                each = compete(field.setup(name), testbed.lab, steps, options.quota)
                for load, run in zip(options.loads, each, strict=True):
                    runs[name, load].append(run)
                    say(f"{name} {load:g}x: {run}")

    print(f"Capacity: {capacity:,.0f} packets a second with {options.quota:.0%} of a core")
    for table in TABLES:
        rows = [
            [name, *(table.cell(runs[name, load]) for load in options.loads)]
            for name in options.contenders
        ]
        print(f"\n{format_table([table.title, *(f'{x:g}x' for x in options.loads)], rows)}")


if __name__ == "__main__":
    main()
