"""What the commands' parsers share. It loads nothing slow."""

import argparse
import math
import re
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

from spillway import times
from spillway.errors import SpillwayError

MODES = ("auto", "cutoff", "discard", "sample", "page")

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400}
_BYTES = {"": 1, "k": 1 << 10, "m": 1 << 20, "g": 1 << 30}


def positive(text: str) -> float:
    if not 0 < (number := float(text)) < math.inf:
        raise argparse.ArgumentTypeError(f"{text} is not a positive number")
    return number


def count(text: str) -> int:
    if (number := int(text)) < 1:
        raise argparse.ArgumentTypeError(f"{text} is less than 1")
    return number


def duration(text: str) -> float:
    if not (match := re.fullmatch(r"([0-9]{1,12}(?:\.[0-9]+)?)([smhd])", text)):
        raise argparse.ArgumentTypeError(f"{text!r} is not a time such as 90s, 10m, 12h or 7d")
    return float(match[1]) * _SECONDS[match[2]]


def moment(text: str) -> int:
    try:
        if text.strip()[-1:].isalpha() and text[:1].isdigit() and "-" not in text:
            return max(times.now() - round(duration(text) * times.SECOND), 0)
        return times.parse(text.strip())
    except (ValueError, OverflowError, argparse.ArgumentTypeError):
        raise argparse.ArgumentTypeError(
            f"{text!r} is not a time such as 2026-03-01T22:00, or 12h for so long ago"
        ) from None


def size(text: str) -> int:
    if not (match := re.fullmatch(r"([1-9][0-9]*) ?([kmg]?)i?b?", text.lower())):
        raise argparse.ArgumentTypeError(f"{text!r} is not a size such as 64kb or 2gb")
    return int(match[1]) * _BYTES[match[2]]


def setting(text: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"{text!r} is not KEY=VALUE")
    return key, value


def assignment(key: str, value: object) -> str:
    """For Suricata's --set."""
    return f"{key}={str(value).lower() if isinstance(value, bool) else value}"


def several(read: Callable[[str], Any]) -> Callable[[str], list[Any]]:
    """For a list with commas."""

    def values(text: str) -> list[Any]:
        return list(dict.fromkeys(read(item.strip()) for item in text.split(",")))

    return values


def later(module: str) -> Callable[..., None]:
    """The module's `run`, loaded on use: numpy and matplotlib take longer than `status` runs."""

    def run(**arguments: object) -> None:
        import_module(module).run(argparse.Namespace(**arguments))

    return run


def add_key_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--key-file", type=Path, metavar="FILE", help="spillway.spool.key-file")


def add_span_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--from",
        type=moment,
        default=0,
        dest="start",
        metavar="TIME",
        help="such as 2026-03-01T22:00, in local time, or 12h for so long ago",
    )
    add("--to", type=moment, default=times.NEVER, dest="end", metavar="TIME", help="likewise")


def span_of(options: argparse.Namespace) -> times.Span:
    if min(options.start, times.NEVER) > options.end:
        raise SpillwayError("--from is later than --to")
    return times.Span(options.start, options.end)


def add_sensor_options(parser: argparse.ArgumentParser, *, plugin: bool = True) -> None:
    add = parser.add_argument_group("your sensor").add_argument
    add(
        "--rules",
        type=Path,
        action="append",
        default=[],
        metavar="PATH",
        help="a file, folder or archive; may be repeated (default: those of --config)",
    )
    add("-c", "--config", type=Path, metavar="YAML", help="only its engine settings are used")
    add("--suricata", type=Path, metavar="FILE", help="default: $SURICATA, or the one on PATH")
    if plugin:
        add(
            "--plugin",
            type=Path,
            metavar="FILE",
            help="default: $SPILLWAY_PLUGIN, or the installed one",
        )
