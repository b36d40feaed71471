"""The command line of `spillway doctor`."""

import argparse
from pathlib import Path

from spillway.arguments import later
from spillway.live.options import add_socket_option


def add_to(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "exit status: 1 if a check fails, otherwise 0"
    parser.set_defaults(run=later("spillway.doctor.command"))
    add = parser.add_argument
    add("-c", "--config", type=Path, metavar="YAML", help="default: Suricata's own")
    add("--suricata", type=Path, metavar="FILE", help="default: $SURICATA, or the one on PATH")
    add(
        "-i",
        "--interface",
        action="append",
        default=[],
        metavar="NAME",
        help="may be repeated (default: those under af-packet)",
    )
    add_socket_option(parser)
