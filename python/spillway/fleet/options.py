"""The command lines of `ship` and `assist`."""

import argparse
import re
import socket
from collections.abc import Callable
from pathlib import Path

from spillway.arguments import duration, later, size
from spillway.offline.options import add_engine_options, add_log_options

NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")


def add_commands(add: Callable[[str, str], argparse.ArgumentParser]) -> None:
    parser = add("ship", "send the sensor's outbox to helpers, and log what they find")
    parser.set_defaults(run=later("spillway.fleet.ship"))
    parser.add_argument("--outbox", type=Path, metavar="DIR", help="default: that of --config")
    add_log_options(parser)
    parser.add_argument(
        "--patience",
        type=duration,
        default="60s",
        metavar="TIME",
        help="then a job with no result is inspected here (default: %(default)s)",
    )
    parser.add_argument("--once", action="store_true", help="stop when the outbox is empty")
    _add_broker_options(parser, "without it, every job is inspected here")
    add_engine_options(parser)

    parser = add("assist", "inspect the jobs of sensors that have more than they can do")
    parser.set_defaults(run=later("spillway.fleet.assist"))
    parser.add_argument(
        "--stream-size",
        type=size,
        default="2gb",
        metavar="SIZE",
        help="for jobs, if the broker has no stream for them yet (default: %(default)s)",
    )
    parser.add_argument(
        "--ack-wait",
        type=duration,
        default="15s",
        metavar="TIME",
        help="likewise: a helper that is silent for so long loses its jobs (default: %(default)s)",
    )
    _add_broker_options(parser, None)
    add_engine_options(parser, "normal")


def _add_broker_options(parser: argparse.ArgumentParser, without: str | None) -> None:
    add = parser.add_argument_group("the broker").add_argument
    add(
        "--broker",
        required=not without,
        metavar="URL",
        help="tls://[USER@]HOST[:PORT], or nats:// on loopback" + f"; {without}" * bool(without),
    )
    add(
        "--name",
        type=_name,
        default=re.sub(r"[^A-Za-z0-9-]", "_", socket.gethostname().partition(".")[0]),
        help="of this machine, and of no other (default: %(default)s)",
    )
    add("--tls-ca", type=Path, metavar="PEM", help="who vouches for it (default: the system's)")
    add("--tls-cert", type=Path, metavar="PEM", help="this machine's certificate")
    add("--tls-key", type=Path, metavar="PEM", help="its key, unless that file holds it too")
    add("--password-file", type=Path, metavar="FILE", help="for USER, in place of a certificate")


def _name(text: str) -> str:
    if not NAME.fullmatch(text):
        raise argparse.ArgumentTypeError(f"{text!r} is not 1 to 64 letters, digits, - and _")
    return text
