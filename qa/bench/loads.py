#!/usr/bin/env python3
"""Every mode against stock and tuned stock, with equal CPU and memory, over a range of loads.

Loading the rules takes longer than a load lasts, so one sensor takes all the loads in turn. Each
load has traffic of its own, and begins once the sensor has recovered from the one before.
"""

import argparse
import time
from collections import Counter, defaultdict
from contextlib import ExitStack
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from harness import Column, Run, add_common_options, say, stock_from
from spillway import rules
from spillway.arguments import MODES, positive, size
from spillway.cleanup import scratch_folder
from spillway.cli import graceful_exit
from spillway.compare.contenders import Field
from spillway.compare.options import CAPTURE_MODES, UNMODIFIED
from spillway.lab import Lab, Phase, Sent
from spillway.measure import Alert, Testbed, alert_key, ground_truth, score
from spillway.measure.alerts import Key
from spillway.sensor import Result, Sensor, Setup
from spillway.table import format_table
from spillway.traffic import Trace, Workload, generate

# The quota stays for this long after the traffic, so that it bears on every prompt alert.
PROMPT = 1.0
TABLES = [
    Column("All alerts", "all", ".1%"),
    Column("Head alerts", "head", ".1%"),
    Column("Head alerts within 1 s", "prompt", ".1%"),
    Column("Invented", "invented", ".0f"),
    Column("Alerts missed", "missed", ".0f"),
    Column("Kernel drops", "drops", ".1%"),
    Column("Discarded", "discarded", ".1%"),
    Column("CPU used", "busy", ".0%"),
    Column("Load sent", "load", ".1f"),
]


@dataclass(frozen=True)
class Step:
    load: float
    phase: Phase
    trace: Trace
    truth: list[Alert]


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
        [sent] = lab.send(step.trace.path, [step.phase])
        time.sleep(PROMPT)
        recover(sensor)
        packets += sent.packets
        before = drops, discarded
        drops = sensor.kernel_drops(packets)
        discarded = sensor.status()["packets.discarded"] if sensor.setup.plugin else 0
        run = {
            "drops": (drops - before[0]) / sent.packets,
            "discarded": (discarded - before[1]) / sent.packets,
            "load": step.load * sent.rate / step.phase.rate,
        }
        done.append((sent, run))
    return done


def alerts_by_step(
    result: Result, steps: list[Step], starts: list[float]
) -> list[list[tuple[Key, float]]]:
    """An alert belongs to the latest step that had begun and should raise it, or else had begun."""
    expected = [{alert.key for alert in step.truth} for step in steps]
    raised = defaultdict(list)
    for event, delay in zip(result.alerts, result.alert_delays, strict=True):
        key, at = alert_key(event), datetime.fromisoformat(event["timestamp"]).timestamp()
        latest = sum(start <= at for start in starts[1:])
        owners = (number for number in range(latest, -1, -1) if key in expected[number])
        raised[next(owners, latest)].append((key, delay))
    return [raised[number] for number in range(len(steps))]


def compete(setup: Setup, lab: Lab, steps: list[Step], quota: float) -> list[Run]:
    with scratch_folder() as folder:
        with Sensor(setup, lab, folder) as sensor:
            done = climb(sensor, lab, steps, quota)
            result = sensor.stop()
        return judge(setup, result, steps, done, quota)


def judge(
    setup: Setup, result: Result, steps: list[Step], done: list[tuple[Sent, Run]], quota: float
) -> list[Run]:
    raised = alerts_by_step(result, steps, [sent.start for sent, _ in done])
    cross_flow = rules.cross_flow_sids(setup.rules)
    for step, (sent, run), alerts in zip(steps, done, raised, strict=True):
        marks = score(step.truth, alerts, cross_flow)
        run |= {
            "all": marks.all.share(),
            "head": marks.head.share(),
            "prompt": marks.head.share(within=PROMPT),
            "invented": len(marks.invented),
            "missed": len(marks.all.missed),
            "most missed": Counter(alert.key.sid for alert in marks.all.missed).most_common(2),
            "busy": result.cpu_between(sent.start, sent.end) / quota / (sent.end - sent.start),
        }
    return [run for _, run in done]


def prepare(
    options: argparse.Namespace, stock: Setup, workload: Workload, capacity: float, scratch: Path
) -> list[Step]:
    steps = []
    for number, load in enumerate(options.loads, 1):
        phase = Phase(load * capacity, options.seconds)
        own = replace(workload, seed=1000 * options.seed + number)
        trace = generate(scratch / f"{number}.pcap", phase.packets, own)
        steps.append(Step(load, phase, trace, ground_truth(stock, trace, scratch / "truth")))
    return steps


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
        steps = prepare(options, stock, workload, capacity, scratch)

        disk = Path(stack.enter_context(TemporaryDirectory(dir=options.disk)))
        field = Field(stock, options.memory, disk, not options.no_disk, "flow.elephant")
        for _ in range(options.repeats):  # outermost, so that drift hits all alike
            for name in options.contenders:
                each = compete(field.setup(name), testbed.lab, steps, options.quota)
                for step, run in zip(steps, each, strict=True):
                    runs[name, step.load].append(run)
                    say(f"{name} {step.load:g}x: {run}")

    print(f"Capacity: {capacity:,.0f} packets a second with {options.quota:.0%} of a core")
    for table in TABLES:
        rows = [
            [name, *(table.cell(runs[name, load]) for load in options.loads)]
            for name in options.contenders
        ]
        print(f"\n{format_table([table.title, *(f'{x:g}x' for x in options.loads)], rows)}")


if __name__ == "__main__":
    main()
