"""The command line of `spillway gaps`."""

import argparse
from ipaddress import IPv4Network, IPv6Network, ip_network
from pathlib import Path

from spillway.arguments import add_span_options, count, later


def _network(text: str) -> IPv4Network | IPv6Network:
    try:
        return ip_network(text.strip(), strict=False)
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not an address or a network") from None


def add_to(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(run=later("spillway.gaps.command"))
    add = parser.add_argument
    add("logs", type=Path, nargs="+", metavar="EVE", help="the sensor's logs, oldest first")
    add_span_options(parser)
    add("--host", type=_network, metavar="NET", help="only what names this address or network")
    add("--top", type=count, default=20, metavar="N", help="rows of a table (default: 20)")
    add("--json", action="store_true", dest="as_json", help="print JSON, with every row")
    add("--plot", type=Path, metavar="FILE", help="also draw it, as .svg, .png or .pdf")
