"""What the benchmarks share: options, interleaved repeats, medians, the table and the JSON.

A benchmark is a list of cases and a list of columns, handed to `main`.
"""

import argparse
import json
import math
import os
import platform
import sys
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from spillway.arguments import positive, setting
from spillway.cli import graceful_exit
from spillway.lab import Phase
from spillway.measure import Testbed, Trial
from spillway.sensor import Setup
from spillway.table import format_table
from spillway.traffic import Workload

Run = dict[str, Any]

STOCK = "stock"


@dataclass(frozen=True)
class Case:
    """One row of the table."""

    scenario: str
    mode: str  # Spillway's, or STOCK
    loads: Sequence[float]  # times capacity, one phase each
    seconds: float | None = None  # of each phase, if not --seconds
    settings: Mapping[str, object] = field(default_factory=dict)  # not for the ground truth
    ring_size: int | None = None
    measure: Callable[[Trial], Run] | None = None  # figures beyond the usual
    disk: bool = False  # give Spillway an empty spool folder
    options: Mapping[str, Any] = field(default_factory=dict)  # other fields of the Setup
    throttled_drain: float = math.inf  # seconds after the traffic that the quota stays
    early: bool = False  # send while the rules load
    costly: float = 0  # share of packets added to the workload, after capacity is measured

    @property
    def name(self) -> str:
        return f"{self.scenario}/{self.mode}"

    def setup(self, stock: Setup) -> Setup:
        setup = replace(
            stock,
            settings={**stock.settings, **self.settings},
            ring_size=self.ring_size or stock.ring_size,
            **self.options,
        )
        return setup if self.mode == STOCK else setup.with_plugin(self.mode)


class Column(NamedTuple):
    title: str
    figure: str
    style: str

    def cell(self, runs: Sequence[Run]) -> str:
        """The median, and the range if the runs differ."""
        values = [
            run[self.figure] for run in runs if not math.isnan(run.get(self.figure, math.nan))
        ]
        if not values:
            return ""
        low, middle, high = (format(pick(values), self.style) for pick in (min, median, max))
        return middle if low == high else f"{middle} ({low}-{high})"


def figures(trial: Trial) -> Run:
    score = trial.score
    return {
        "head": score.head.share(),
        "head_within_1s": score.head.share(within=1),
        "head_within_2s": score.head.share(within=2),
        "all": score.all.share(),
        "expected_head": score.head.expected,
        "expected": score.all.expected,
        "missed": len(score.all.missed),
        "invented": len(score.invented),
        "cross_flow": score.cross_flow.share(),
        "cross_flow_extra": len(score.cross_flow_extra),
        "longest_delay": max(score.all.delays, default=math.nan),
        "kernel_drops": trial.kernel_drops,
        "discarded": trial.discarded,
        "memcap_drops": trial.result.memcap_drops,
        "busy": trial.busy,
        "peak_rss": trial.result.peak_rss,
        "packets": trial.packets,
        "pace": trial.pace,
        "missed_head_sids": Counter(alert.key.sid for alert in score.head.missed),
        "invented_sids": Counter(key.sid for key in score.invented),
    }


def stock_from(options: argparse.Namespace, base: Setup) -> Setup:
    # Real captures have no one home side, so let every rule see every direction.
    nets = {f"vars.address-groups.{net}": "any" for net in ("HOME_NET", "EXTERNAL_NET")}
    return replace(
        base,
        rules=[*base.rules, *options.rules],
        settings={**nets, **base.settings, **dict(options.set)},
        ring_size=options.ring_size or base.ring_size,
    )


def main(
    description: str | None,
    cases: Sequence[Case],
    *tables: Sequence[Column],
    stock: Setup | None = None,
    workload: Workload | None = None,
    brief: bool = False,
) -> None:
    """The options add to `stock` and `workload`, which all cases and the ground truth share.

    With `brief` it takes fewer probes of capacity, and by default one shorter run of each case.
    """
    options = _parse_options(description, cases, brief)
    stock = stock_from(options, stock or Setup())
    workload = replace(workload or Workload(), seed=options.seed, captures=options.traces)
    runs: dict[str, list[Run]] = {case.name: [] for case in options.cases}

    with graceful_exit(), ExitStack() as stack:
        testbeds = {
            costly: stack.enter_context(
                Testbed(
                    stock,
                    replace(workload, costly=costly),
                    options.quota,
                    options.keep and options.keep / f"costly-{costly:g}",
                )
            )
            for costly in {0, *(case.costly for case in options.cases)}
        }
        testbed = testbeds[0]
        probes = (3, 3) if brief else (4, 5)  # seconds of each, and how many
        capacity = options.capacity or testbed.capacity(*probes, report=say)
        say(f"capacity: {capacity:.0f} packets a second")
        for _ in range(options.repeats):  # outermost, so that drift hits all cases alike
            for case in options.cases:
                runs[case.name].append(_run(testbeds[case.costly], case, capacity, options))
                if options.out:
                    _save(options.out, testbed, capacity, runs)

    print(f"Capacity: {capacity:,.0f} packets a second with {options.quota:.0%} of a core")
    for columns in tables:
        rows = [[name, *(column.cell(runs[name]) for column in columns)] for name in runs]
        if rows := [row for row in rows if any(row[1:])]:
            print(f"\n{format_table(['Case', *(column.title for column in columns)], rows)}")


def _run(testbed: Testbed, case: Case, capacity: float, options: argparse.Namespace) -> Run:
    phases = [Phase(load * capacity, case.seconds or options.seconds) for load in case.loads]
    setup = case.setup(testbed.stock)
    with TemporaryDirectory(prefix="spillway-", dir=options.disk) as spool:
        if case.disk:
            setup = replace(setup, settings={**setup.settings, "spillway.spool.directory": spool})
        trial = testbed.trial(setup, phases, early=case.early, throttled_drain=case.throttled_drain)
    run = figures(trial) | (case.measure(trial) if case.measure else {})
    summary = "head {head:.2%}, all {all:.2%}, {invented} invented, drops {kernel_drops:.2%}"
    say(f"{case.name}: {summary.format_map(run)}, busy {trial.busy:.0%}")
    if trial.pace < 0.97:
        say(f"  warning: the sender reached only {trial.pace:.0%} of the rate")
    if not trial.caught_up:
        say("  warning: the sensor was stopped before it had caught up")
    if trial.result.memcap_drops:
        say(f"  warning: {trial.result.memcap_drops} memcap drops")
    return run


def _save(path: Path, testbed: Testbed, capacity: float, runs: Mapping[str, list[Run]]) -> None:
    report = {
        "command": sys.argv,
        "machine": {"kernel": platform.release(), "cores": os.cpu_count()},
        "workload": vars(testbed.workload),
        "quota": testbed.quota,
        "capacity": capacity,
        "runs": runs,
    }
    # JSON has no NaN or infinity; they become null.
    strict = json.loads(json.dumps(report, default=str), parse_constant=lambda _: None)
    path.write_text(json.dumps(strict, indent=1) + "\n")


def add_common_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--rules", type=Path, action="append", default=[], help="more rules, plain or .xz")
    add("--traces", type=Path, help="a folder of captures to mix in")
    add("--repeats", type=int, default=3)
    add("--seconds", type=positive, default=10, help="of each phase")
    add("--seed", type=int, default=1)
    add("--quota", type=positive, default=0.25, help="the sensor's share of a core")
    add("--capacity", type=positive, help="packets a second, to skip measuring it")
    add("--ring-size", type=int, help="af-packet frames, for all cases")
    add("--set", type=setting, action="append", default=[], metavar="KEY=VALUE")
    add("--disk", type=Path, default=Path("/var/tmp"), metavar="DIR", help="for the spool")


def _parse_options(
    description: str | None, cases: Sequence[Case], brief: bool
) -> argparse.Namespace:
    names = " ".join(case.name for case in cases)
    parser = argparse.ArgumentParser(description=description, epilog=f"cases: {names}")
    add = parser.add_argument
    add_common_options(parser)
    if brief:
        parser.set_defaults(repeats=1, seconds=8)
    add("--cases", nargs="+", default=["*"], metavar="PATTERN", help="such as '2x/*'")
    add("--keep", type=Path, metavar="DIR", help="keep Suricata's logs here")
    add("--out", type=Path, metavar="JSON", help="write every run's figures here")
    options = parser.parse_args()
    patterns = options.cases
    options.cases = [c for c in cases if any(fnmatchcase(c.name, pattern) for pattern in patterns)]
    if not options.cases:
        parser.error(f"no such case; there are: {names}")
    return options


def say(message: object) -> None:
    print(message, file=sys.stderr)
