"""The command lines of `spillway replay` and `spillway hunt`."""

import argparse
from collections.abc import Callable
from pathlib import Path

from spillway.arguments import (
    add_key_option,
    add_sensor_options,
    add_span_options,
    later,
    setting,
    word,
)

SENSOR_LOG = Path("\0")  # what a bare --append stands for


def add_commands(add: Callable[[str, str], argparse.ArgumentParser]) -> None:
    parser = add("replay", "inspect the packets that earlier runs saved, and then remove them")
    parser.set_defaults(run=later("spillway.replay.command"))
    parser.add_argument("--spool", type=Path, metavar="DIR", help="default: that of --config")
    add_log_options(parser)
    add_engine_options(parser)

    parser = add("hunt", "run any rules over the archive")
    parser.set_defaults(run=later("spillway.archive.hunt"))
    parser.add_argument("--archive", type=Path, metavar="DIR", help="default: that of --config")
    parser.add_argument(
        "--out", type=Path, required=True, metavar="DIR", help="for eve.json and coverage.json"
    )
    parser.add_argument("--force", action="store_true", help="overwrite those")
    parser.add_argument("--all-events", action="store_true", help="log more than alerts")
    add_span_options(parser)
    add_engine_options(parser)


def add_log_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, metavar="DIR", help="add the events to DIR/eve.json")
    parser.add_argument(
        "--append",
        type=Path,
        nargs="?",
        const=SENSOR_LOG,
        metavar="EVE",
        help="add them to the sensor's own log (default: that of --config)",
    )


def add_engine_options(parser: argparse.ArgumentParser, priority: str = "idle") -> None:
    add_key_option(parser)
    parser.add_argument(
        "--priority",
        type=word,
        choices=("idle", "normal"),
        default=priority,
        help="default: %(default)s",
    )
    parser.add_argument(
        "--set",
        type=setting,
        action="append",
        default=[],
        metavar="KEY=VALUE",
        help="a setting for the Suricata that inspects them",
    )
    add_sensor_options(parser, plugin=False)
