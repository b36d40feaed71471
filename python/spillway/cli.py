"""The `spillway` command."""

import argparse
import os
import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from spillway import __version__
from spillway.archive import options as archive_options
from spillway.arguments import MODES, later, load, run_length, word
from spillway.compare import options as compare_options
from spillway.doctor import options as doctor_options
from spillway.errors import SpillwayError
from spillway.fleet import options as fleet_options
from spillway.gaps import options as gaps_options
from spillway.live import options as live_options
from spillway.offline import options as offline_options
from spillway.spool import options as spool_options
from spillway.tune import options as tune_options


@contextmanager
def graceful_exit() -> Iterator[None]:
    """Makes signals unwind the stack, and expected failures end in a message."""
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts deaf to it
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        yield
    except SpillwayError as error:
        sys.exit(f"error: {error}")
    except BrokenPipeError:  # as under `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(128 + signal.SIGPIPE)
    except OSError as error:
        cause = f"{error.filename}: {error.strerror}" if error.filename else error
        sys.exit(f"error: {cause}")
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="spillway",
        description="Measure what Suricata detects under overload, and look after a sensor.",
    )
    parser.add_argument("--version", action="version", version=f"spillway {__version__}")
    commands = parser.add_subparsers(title="commands", required=True, metavar="COMMAND")

    def add(name: str, summary: str) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=summary, description=summary)

    compare_options.add_to(add("compare", "count the alerts kept with and without Spillway"))
    tune_options.add_to(add("tune", "show what each cutoff would save and lose; size the spool"))
    doctor_options.add_to(add("doctor", "check an installation, and say how to mend it"))
    live_options.add_commands(add)
    spool_options.add_to(add("spool", "list, export or remove the packets in a spool folder"))
    offline_options.add_commands(add)
    fleet_options.add_commands(add)
    archive_options.add_commands(add)
    gaps_options.add_to(add("gaps", "say what was not inspected, when, why and for which hosts"))

    command = add("demo", "overload Suricata in a private lab, with and without Spillway (as root)")
    command.add_argument("--mode", type=word, choices=MODES, help="default: the plugin's own")
    command.add_argument("--load", type=load, default=2, help="times capacity (default: 2)")
    command.add_argument(
        "--seconds", type=run_length, help="of each run (default: 10, or 20 with helpers)"
    )
    command.add_argument(
        "--helpers", type=int, choices=range(1, 5), help="also run with so many helpers"
    )
    command.add_argument("--seed", type=int, default=1, help="of the traffic (default: 1)")
    command.set_defaults(run=later("spillway.demo"))
    return parser


def main(argv: Sequence[str] | None = None) -> None:
    arguments = vars(build_parser().parse_args(argv))
    with graceful_exit():
        arguments.pop("run")(**arguments)
