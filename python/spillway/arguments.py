"""What the commands' parsers share. It loads nothing slow."""

import argparse
import io
import sys
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any

from spillway import quantities, times
from spillway.errors import SpillwayError

MODES = ("auto", "cutoff", "discard", "sample", "page")

LONGEST_RUN = 3600  # seconds
LAB_PACKAGES = "jinja2", "matplotlib", "numpy"
_WHERE_FROM = {
    **{name: f"suricata-spillway[lab], or python3-{name}" for name in LAB_PACKAGES},
    "nats": 'nats-py, as install.md says under "The command"',
}


def _is_not(text: str, expected: str) -> argparse.ArgumentTypeError:
    return argparse.ArgumentTypeError(f"{text!r} is not {expected}")


def positive(text: str) -> float:
    if not (number := quantities.read(text, quantities.PLAIN)):
        raise _is_not(text, "a positive number")
    return number


def count(text: str) -> int:
    if not (number := quantities.read(text, quantities.PLAIN)) or number % 1:
        raise _is_not(text, "a whole number of at least 1")
    return int(number)


def load(text: str) -> float:
    if not (number := quantities.read(text, quantities.LOAD)):
        raise _is_not(text, "a load such as 2 or 0.5x")
    return number


def size(text: str) -> int:
    if not (number := int(quantities.read(text, quantities.BYTES) or 0)):
        raise _is_not(text, "a size such as 64kb or 2gb")
    return number


def duration(text: str) -> float:
    if (seconds := quantities.read(text, quantities.SECONDS)) is None:
        raise _is_not(text, "a time such as 90s, 10m, 12h or 7d")
    return seconds


def period(text: str) -> float:
    """A duration that cannot be zero."""
    if not (seconds := duration(text)):
        raise _is_not(text, "a time above zero")
    return seconds


def run_length(text: str) -> float:
    """Of the traffic in the lab, all of which is written to a file first."""
    if (seconds := period(text)) > LONGEST_RUN:
        raise argparse.ArgumentTypeError(f"{text} is too long: a run lasts at most 1h")
    return seconds


def moment(text: str) -> int:
    with suppress(ValueError, OverflowError):
        return times.parse(text.strip().upper())
    # A bare number could as well be a year, or seconds since 1970.
    if text.strip()[-1:].isalpha():
        with suppress(argparse.ArgumentTypeError):
            return max(times.now() - round(duration(text) * times.SECOND), 0)
    raise _is_not(text, "a time such as 2026-03-01T22:00, or 12h for so long ago")


def word(text: str) -> str:
    """For an option with `choices`."""
    return text.strip().lower()


def setting(text: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"{text!r} is not KEY=VALUE")
    return key.strip(), value.strip()


def assignment(key: str, value: object) -> str:
    """For Suricata's --set."""
    return f"{key}={str(value).lower() if isinstance(value, bool) else value}"


def several(read: Callable[[str], Any]) -> dict[str, Any]:
    """Keywords for an option that takes a list: with commas, as several words, or repeated."""

    class Extend(argparse.Action):
        def __call__(self, _: object, options: object, words: Any, flag: object = None) -> None:
            earlier = getattr(options, self.dest)
            items = [item for text in words for item in text.split(",") if item.strip()]
            try:
                values = [read(item.strip()) for item in items or [""]]
            except argparse.ArgumentTypeError as error:
                raise argparse.ArgumentError(self, str(error)) from None
            kept = [] if earlier is self.default else earlier
            setattr(options, self.dest, list(dict.fromkeys([*kept, *values])))

    return {"action": Extend, "nargs": "+"}


def later(module: str) -> Callable[..., None]:
    """The module's `run`, loaded on use: numpy and matplotlib take longer than `status` runs."""

    def run(**arguments: object) -> None:
        if isinstance(sys.stdout, io.TextIOWrapper):  # a rule's message may not fit the locale
            sys.stdout.reconfigure(errors="backslashreplace")
        try:
            import_module(module).run(argparse.Namespace(**arguments))
        except ModuleNotFoundError as error:
            package = str(error.name).partition(".")[0]
            if package not in _WHERE_FROM:
                raise
            raise SpillwayError(f"this needs {package}; install {_WHERE_FROM[package]}") from error

    return run


def add_capture_option(add: Callable[..., object], *, required: bool) -> None:
    add(
        "--pcap",
        type=Path,
        nargs="+",
        action="extend",
        required=required,
        metavar="PATH",
        help="captures, or folders or archives of them; - for stdin"
        + ("" if required else " (default: generate traffic)"),
    )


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
        nargs="+",
        action="extend",
        default=[],
        metavar="PATH",
        help="files, folders or archives (default: those of --config)",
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
