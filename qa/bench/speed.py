#!/usr/bin/env python3
"""What Spillway itself costs. Each part measures its yardstick in the same run, by turns."""

import argparse
from collections.abc import Callable

import speed_core
import speed_idle
import speed_live
from harness import Column, Run, add_common_options, say, stock_from
from speed_bench import Bench
from spillway.cleanup import scratch_folder
from spillway.cli import graceful_exit
from spillway.sensor import Setup
from spillway.table import format_table

PARTS: dict[str, Callable[[Bench], Run]] = {
    "idle": speed_idle.instructions,
    "calm": speed_live.calm,
    "gate": speed_core.gate,
    "spool": speed_core.spool,
    "discard": speed_live.discarding,
    "drain": speed_live.draining,
    "memory": speed_live.memory,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_common_options(parser)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=[*PARTS])
    options = parser.parse_args()

    with graceful_exit(), scratch_folder() as scratch:
        bench = Bench(stock_from(options, Setup()), options, scratch)
        for name in options.parts:
            runs = []
            for _ in range(options.repeats):
                runs.append(PARTS[name](bench))
                say(runs[-1])
            rows = [[figure, Column(figure, figure, ".4g").cell(runs)] for figure in runs[0]]
            print(format_table([name, "Median (range)"], rows), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
