#!/usr/bin/env python3
"""A lasting load with and without helpers, with no quota ever lifted, and what a gigabyte costs.

The sensor's own cost is taken in the capture module, where the gate has a thread to itself.
"""

import argparse
from dataclasses import replace
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory

from harness import Column, Run, add_common_options, figures, say, stock_from
from spillway.arguments import count, positive, size
from spillway.cli import graceful_exit
from spillway.lab import Phase
from spillway.measure import Testbed, Trial
from spillway.measure.fleet import Fleet
from spillway.sensor import Setup
from spillway.table import format_table
from spillway.traffic import Workload

CASES = "stock", "alone", "helped", "capture-helped", "capture-helped-no-triage"
TABLES = [
    [
        Column("All alerts", "all", ".2%"),
        Column("Missed", "missed", ".0f"),
        Column("Invented", "invented", ".0f"),
        Column("Kernel drops", "kernel_drops", ".1%"),
        Column("By helpers", "elsewhere", ".0%"),
        *(Column(f"Backlog in part {part}, MB", f"backlog {part}", ".0f") for part in (1, 2, 3, 4)),
        Column("Longest delay, s", "longest_delay", ".0f"),
    ],
    [
        Column("Stock, s/GB", "stock cost", ".1f"),
        Column("Capture and gate", "gate", ".2f"),
        Column("Outbox", "outbox", ".2f"),
        Column("ship", "ship", ".2f"),
        Column("Those three over stock", "over stock", ".0%"),
        Column("Broker", "broker", ".1f"),
        Column("Helpers", "helpers", ".1f"),
    ],
]


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add_common_options(parser)
    parser.set_defaults(seconds=60, repeats=1)
    parser.add_argument("--load", type=positive, default=2.5)
    parser.add_argument("--helpers", type=count, default=2)
    parser.add_argument("--largest", type=size, default=Workload.largest, help="flow, as in 32kb")
    parser.add_argument("--cases", nargs="+", choices=CASES[1:], default=CASES[1:])
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep the logs here")
    return parser.parse_args()


def setup_of(case: str, stock: Setup, folder: Path) -> Setup:
    if case == "stock":
        return stock
    settings: dict[str, object] = {"triage.enabled": "no-triage" not in case}
    for name in ["spool", "outbox"] if "helped" in case else ["spool"]:
        (folder / name).mkdir()
        settings[f"{name}.directory"] = folder / name
    front_end = replace(stock, capture="spillway") if "capture" in case else stock
    return front_end.with_plugin("auto", **settings)


def backlog(trial: Trial) -> Run:
    """Its mean in each quarter of the traffic."""
    start, step = trial.sent[0].start, (trial.sent[0].end - trial.sent[0].start) / 100
    samples = [trial.backlog_at(start + number * step) / 2**20 for number in range(100)]
    return {f"backlog {part + 1}": mean(samples[25 * part :][:25]) for part in range(4)}


def costs(trial: Trial, fleet: Fleet, stock_cost: float) -> Run:
    """CPU seconds for each GB of frames."""
    stats, cpu = trial.result.stats, fleet.cpu
    shipped = max(stats["spillway.bytes.inspected_elsewhere"], 1) / 1e9
    run = {name: cpu[name] / shipped for name in ("ship", "broker", "helpers")}
    run["outbox"] = (cpu["SpillwayOutbox"] + cpu["SpillwayDisk"]) / shipped
    if gate := sum(seconds for name, seconds in cpu.items() if name.startswith("RX#")):
        run["gate"] = gate / (stats["spillway.bytes.seen"] / 1e9)
        run["over stock"] = (run["gate"] + run["outbox"] + run["ship"]) / stock_cost
    return run | {"elsewhere": trial.share_of_packets("spillway.packets.inspected_elsewhere")}


def cost_of_stock(trial: Trial) -> float:
    """Of an engine that sees whole flows, so at a load that it sustains."""
    seconds = trial.result.cpu_between(trial.sent[0].start, trial.finished)
    return float(seconds / (trial.result.stats["decoder.bytes"] / 1e9))


def main() -> None:
    options = parse_options()
    stock = stock_from(options, Setup(ring_size=10_000))
    workload = Workload(seed=options.seed, captures=options.traces, largest=options.largest)
    runs: dict[str, list[Run]] = {case: [] for case in ("stock", *options.cases)}
    probed = replace(stock, ring_size=None)  # a large ring would hide the capacity

    with graceful_exit(), Testbed(probed, workload, options.quota, options.keep) as testbed:
        capacity = options.capacity or testbed.capacity(report=say)
        for _ in range(options.repeats):
            stock_cost = cost_of_stock(testbed.trial(stock, [Phase(0.9 * capacity, 15)]))
            for case, own in runs.items():
                fleet = Fleet(options.helpers) if "helped" in case else None
                with TemporaryDirectory(prefix="spillway-", dir=options.disk) as folder:
                    setup = setup_of(case, stock, Path(folder))
                    phase = Phase(options.load * capacity, options.seconds)
                    trial = testbed.trial(setup, [phase], fleet=fleet)
                run = figures(trial) | (backlog(trial) if setup.plugin else {})
                run |= costs(trial, fleet, stock_cost) if fleet else {}
                own.append(run | ({} if setup.plugin else {"stock cost": stock_cost}))
                say(f"{case}: {own[-1]}")

    print(f"Capacity: {capacity:,.0f} packets a second with {options.quota:.0%} of a core")
    for columns in TABLES:
        rows = [[case, *(column.cell(own) for column in columns)] for case, own in runs.items()]
        header = ["Case", *(column.title for column in columns)]
        print(f"\n{format_table(header, [row for row in rows if any(row[1:])])}")


if __name__ == "__main__":
    main()
