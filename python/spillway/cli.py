"""The `spillway` command."""

import argparse
import math
import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from spillway import __version__
from spillway.errors import SpillwayError
from spillway.spool import options as spool_options

MODES = ("auto", "cutoff", "discard", "sample", "page")


def positive(text: str) -> float:
    if not 0 < (number := float(text)) < math.inf:
        raise argparse.ArgumentTypeError(f"{text} is not a positive number")
    return number


@contextmanager
def graceful_exit() -> Iterator[None]:
    """Makes signals unwind the stack, and expected failures end in a message."""
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        yield
    except SpillwayError as error:
        sys.exit(f"error: {error}")
    except OSError as error:
        cause = f"{error.filename}: {error.strerror}" if error.filename else error
        sys.exit(f"error: {cause}")
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)


def _demo(mode: str | None, load: float, seconds: float, seed: int) -> None:
    # The lab needs numpy and scapy, which take far longer to load than `spool` takes to run.
    from spillway import demo

    demo.run(mode, load, seconds, seed)


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(
        prog="spillway",
        description="Measure what Suricata detects under overload, and manage the spool.",
    )
    parser.add_argument("--version", action="version", version=f"spillway {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    summary = "overload Suricata in a private lab, with and without Spillway (needs root)"
    command = commands.add_parser("demo", help=summary, description=summary)
    command.add_argument("--mode", choices=MODES, help="default: the plugin's own")
    command.add_argument("--load", type=positive, default=2, help="times capacity (default: 2)")
    command.add_argument("--seconds", type=positive, default=10, help="of each run (default: 10)")
    command.add_argument("--seed", type=int, default=1, help="of the traffic (default: 1)")
    command.set_defaults(run=_demo)

    summary = "list, export or remove the packets in a spool folder"
    spool_options.add_to(commands.add_parser("spool", help=summary, description=summary))

    arguments = vars(parser.parse_args(argv))
    with graceful_exit():
        arguments.pop("run")(**arguments)
