"""The command line of `spillway tune`."""

import argparse
from typing import NamedTuple

from spillway import quantities
from spillway.arguments import (
    add_capture_option,
    add_sensor_options,
    count,
    later,
    period,
    several,
    size,
)

_CUTOFFS = "2kb,16kb,64kb,256kb,1mb"


class Burst(NamedTuple):
    amount: float
    relative: bool  # times capacity; otherwise bytes a second


def _burst(text: str) -> Burst:
    if times := quantities.read(text, quantities.LOAD):
        return Burst(times, relative=True)
    if bits := quantities.read(text, quantities.BITS_A_SECOND):
        return Burst(bits / 8, relative=False)
    raise argparse.ArgumentTypeError(f"{text!r} is not a load such as 3x, 800mbit or 5Gb/s")


def add_to(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(run=later("spillway.tune.advice"))
    add = parser.add_argument
    add_capture_option(add, required=True)
    add(
        "--cutoffs",
        **several(size),
        default=list(map(size, _CUTOFFS.split(","))),
        metavar="SIZE",
        help=f"default: {_CUTOFFS}",
    )
    add(
        "--burst",
        type=_burst,
        default="3x",
        help="a rate such as 5gbit, or times capacity (default: 3x)",
    )
    add("--for", type=period, default="60s", dest="lasting", metavar="TIME", help="default: 60s")
    add("--workers", type=count, default=1, metavar="N", help="of the sensor (default: 1)")
    add("--json", action="store_true", dest="as_json", help="print JSON")
    add_sensor_options(parser)
