#!/usr/bin/env python3
"""A day in miniature: bursts and calm, with the quota never lifted and all sensors side by side."""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

from abreast import Abreast, add_options
from harness import Column
from lasting import CONTENDERS, setups_of
from spillway.cli import graceful_exit
from spillway.table import format_table

# Times capacity, and seconds: a calm, and the burst that follows it.
DAY = [
    ((0.4, 50), (2, 20)),
    ((0.5, 70), (4, 8)),
    ((0.3, 70), (1.3, 50)),
    ((0.5, 60), (8, 3)),
    ((0.4, 70), (3, 15)),
    ((0.6, 60), (1.5, 30)),
    ((0.3, 94),),
]
COLUMNS = [
    Column("Alerts kept", "all", ".2%"),
    Column("Raised by the day's end", "under load", ".1%"),
    Column("Other than markers", "own", ".1%"),
    Column("Invented", "invented", ".0f"),
    Column("Within 1 s", "at once", ".1%"),
    Column("Median delay, s", "median delay", ".2f"),
    Column("99%, s", "99% delay", ".1f"),
    Column("Longest, s", "longest delay", ".0f"),
    Column("Kernel drops", "drops", ".1%"),
    Column("Discarded", "packets.discarded", ".1%"),
    Column("Peak backlog, MB", "backlog", ".0f"),
    Column("CPU used", "busy", ".0%"),
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_options(parser)
    parser.set_defaults(seconds=600)
    parser.add_argument(
        "--contenders",
        nargs="+",
        choices=list(CONTENDERS)[1:],
        default=["tuned", "no-disk", "large-disk"],
        help="beside stock",
    )
    options = parser.parse_args()
    loads = [load for pair in DAY for load in pair]
    scale = options.seconds / sum(seconds for _, seconds in loads)

    with (
        graceful_exit(),
        TemporaryDirectory(dir=options.disk) as disk,
        Abreast(options, setups_of(["stock", *options.contenders], options, Path(disk))) as sensors,
    ):
        counted = sensors.play([(load, seconds * scale) for load, seconds in loads])
        runs = {name: run | counted[name] for name, [run] in sensors.judge().items()}
    print(f"Capacity: {sensors.capacity:,.0f} packets a second with {options.quota:.0%} of a core")
    print(f"Alerts to find: {runs['stock']['expected']:,}\n")
    rows = [[name, *(column.cell([run]) for column in COLUMNS)] for name, run in runs.items()]
    print(format_table(["Sensor", *(column.title for column in COLUMNS)], rows))


if __name__ == "__main__":
    main()
