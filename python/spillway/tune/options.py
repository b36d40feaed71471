"""The command line of `spillway tune`."""

import argparse
import re
from pathlib import Path
from typing import NamedTuple

from spillway.arguments import add_sensor_options, count, duration, later, several, size

_BYTES_A_SECOND = {"m": 1e6 / 8, "g": 1e9 / 8}


class Burst(NamedTuple):
    amount: float
    relative: bool  # times capacity; otherwise bytes a second


def _burst(text: str) -> Burst:
    match = re.fullmatch(r"([0-9]*\.?[0-9]+) ?(?:x|([mg])(?:bit(?:/s)?|bps))", text.lower())
    if not match or not float(match[1]):
        raise argparse.ArgumentTypeError(f"{text!r} is not a load such as 3x, 800mbit or 5gbit")
    return Burst(float(match[1]) * _BYTES_A_SECOND.get(match[2], 1), not match[2])


def add_to(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(run=later("spillway.tune.advice"))
    add = parser.add_argument
    add("--pcap", type=Path, required=True, metavar="PATH", help="a capture, or a folder of them")
    add(
        "--cutoffs",
        type=several(size),
        default="2kb,16kb,64kb,256kb,1mb",
        metavar="LIST",
        help="default: %(default)s",
    )
    add(
        "--burst",
        type=_burst,
        default="3x",
        help="a rate such as 5gbit, or times capacity (default: 3x)",
    )
    add("--for", type=duration, default="60s", dest="lasting", metavar="TIME", help="default: 60s")
    add("--workers", type=count, default=1, metavar="N", help="of the sensor (default: 1)")
    add("--json", action="store_true", dest="as_json", help="print JSON")
    add_sensor_options(parser)
