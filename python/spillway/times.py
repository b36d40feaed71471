"""Times as microseconds since the epoch, and as text."""

from datetime import UTC, datetime, timedelta
from typing import NamedTuple

SECOND = 1_000_000
NEVER = 10**17

_EPOCH = datetime.fromtimestamp(0, UTC)
_TICK = timedelta(microseconds=1)


class Span(NamedTuple):
    """Both ends count."""

    start: int = 0
    end: int = NEVER

    def overlaps(self, start: int, end: int) -> bool:
        return start <= self.end and end >= self.start


def now() -> int:
    return (datetime.now(UTC) - _EPOCH) // _TICK


def parse(text: str) -> int:
    """ISO 8601, as in EVE. Without a zone it is local time."""
    return (datetime.fromisoformat(text).astimezone() - _EPOCH) // _TICK


def iso(time: int) -> str | None:
    try:
        return (_EPOCH + time * _TICK).isoformat(timespec="microseconds")
    except OverflowError:
        return None


def brief(time: int) -> str:
    return f"{text[:19]}Z" if (text := iso(time)) else ""


def for_eve(time: int) -> str:
    """In local time, as Suricata writes it."""
    return (_EPOCH + time * _TICK).astimezone().strftime("%Y-%m-%dT%H:%M:%S.%f%z")
