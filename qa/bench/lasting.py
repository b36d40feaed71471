#!/usr/bin/env python3
"""Lasting loads, with the quota never lifted and all sensors side by side."""

import argparse
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from matplotlib.figure import Figure

from abreast import Abreast, add_options
from harness import Column, Run, say, stock_from
from spillway.arguments import positive
from spillway.cli import graceful_exit
from spillway.compare.contenders import Field
from spillway.sensor import Setup

TABLES = [
    Column("All alerts", "all", ".1%"),
    Column("Alerts raised by the end of the load", "under load", ".1%"),
    Column("Longest delay, s", "longest delay", ".0f"),
    Column("Head alerts", "head", ".1%"),
    Column("Head alerts within 1 s", "prompt", ".1%"),
    Column("Alerts other than markers", "own", ".1%"),
    Column("Their head alerts within 1 s", "own prompt", ".1%"),
    Column("Invented", "invented", ".0f"),
    Column("Kernel drops", "drops", ".1%"),
    Column("Discarded", "discarded", ".1%"),
    Column("Backlog halfway, MB", "halfway", ".0f"),
    Column("Backlog at the end, MB", "backlog", ".0f"),
    Column("CPU in scans", "scans", ".1%"),
    Column("Scan, over stock's time a packet", "scan cost", ".1%"),
    Column("CPU used", "busy", ".0%"),
]
LABELS = {
    "large-disk": "Spillway with a disk",
    "no-disk": "Spillway without a disk",
    "tuned": "Suricata, tuned",
    "stock": "Suricata",
}


def no_disk(field: Field) -> Setup:
    return replace(field, disk=False).setup("auto")


CONTENDERS: dict[str, Callable[[Field], Setup]] = {
    "stock": lambda field: field.setup("stock"),
    "stock-again": lambda field: field.setup("stock"),
    "tuned": lambda field: field.setup("tuned"),
    "no-disk": no_disk,
    "small-disk": lambda field: field.setup("auto").with_plugin(
        None, **{"spool.max-size": field.memory}
    ),
    "large-disk": lambda field: field.setup("auto"),
    "no-triage": lambda field: field.setup("no-triage"),
    "neither": lambda field: replace(field, disk=False).setup("no-triage"),
    "capture": lambda field: field.setup("capture-auto"),
    "capture-no-disk": lambda field: replace(field, disk=False).setup("capture-auto"),
    # A veth has one queue, so one worker gets every packet.
    "one-of-eight": lambda field: replace(
        no_disk(field), workers=8, interface={"cluster-type": "cluster_qm"}
    ),
}


def setups_of(names: Sequence[str], options: argparse.Namespace, disk: Path) -> dict[str, Setup]:
    stock, setups = stock_from(options, Setup()), {}
    for name in names:
        (disk / name).mkdir()
        setups[name] = CONTENDERS[name](
            Field(stock, options.memory, disk / name, True, "flow.elephant")
        )
    return setups


def plot(path: Path, options: argparse.Namespace, runs: Mapping[str, list[Run]]) -> None:
    figure = Figure(figsize=(8, 3.4), layout="constrained")
    panels = {"under load": "By the end of the load", "all": "Once the backlog has drained"}
    for axes, (key, title) in zip(figure.subplots(1, 2, sharey=True), panels.items(), strict=True):
        for name, label in LABELS.items():
            if name in runs:
                axes.plot(options.loads, [100 * run[key] for run in runs[name]], ".-", label=label)
        axes.set(xscale="log", ylim=(0, 104), title=title)
        axes.set_xticks(options.loads, [f"{load:g}x" for load in options.loads])
        axes.minorticks_off()
        axes.spines[["top", "right"]].set_visible(False)
    figure.axes[0].legend(frameon=False, loc="upper right")
    figure.supylabel("Alerts raised, %", size="medium")
    figure.supxlabel(
        f"Load, in times Suricata's capacity, lasting {options.seconds:g} s", size="medium"
    )
    figure.savefig(path, metadata={"Date": None, "Creator": None})


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add_options(parser)
    add("--loads", type=positive, nargs="+", default=[0.8, 1, 1.5, 2, 4, 8])
    add("--plot", type=Path, metavar="SVG", help="draw the alerts kept")
    add(
        "--contenders",
        nargs="+",
        choices=list(CONTENDERS)[1:],
        default=["tuned", "no-disk", "large-disk"],
        help="beside stock",
    )
    return parser.parse_args()


def main() -> None:
    options = parse_options()

    with graceful_exit(), TemporaryDirectory(dir=options.disk) as disk:
        setups = setups_of(["stock", *options.contenders], options, Path(disk))
        with Abreast(options, setups) as sensors:
            steps = sensors.prepare([(load, options.seconds) for load in options.loads])
            counted = []
            for load, step in zip(options.loads, steps, strict=True):
                counted.append(sensors.endure(step))
                say(f"{load:g}x: {counted[-1]}")
            runs = {
                name: [run | counts[name] for run, counts in zip(each, counted, strict=True)]
                for name, each in sensors.judge().items()
            }
    sensors.print(TABLES, [f"{load:g}x" for load in options.loads], runs)
    if options.plot:
        plot(options.plot, options, runs)


if __name__ == "__main__":
    main()
