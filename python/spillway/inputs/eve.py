"""Streams the events of an EVE log."""

import json
from collections.abc import Callable, Iterator, Sequence
from ipaddress import ip_address
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from spillway.inputs.opening import note, opened_text, refuse

_LONGEST_LINE = 32 << 20

Event = dict[str, Any]
T = TypeVar("T")


class LoggedAlert(NamedTuple):
    sid: int
    flow: str  # the same for both directions
    signature: str
    timestamp: str
    delay: float  # seconds that Spillway had it wait


def alerts(path: Path) -> Iterator[LoggedAlert]:
    return read(path, ['"alert"'], _alert_of)


def read(path: Path, clues: Sequence[str], convert: Callable[[Event], T | None]) -> Iterator[T]:
    """Converts the events whose lines have a clue. A torn or odd one is skipped with a note."""
    events = damaged = first_damaged = 0
    with opened_text(path, "replace", may_be_cut=True) as file:
        for number, raw in enumerate(iter(lambda: file.readline(_LONGEST_LINE), ""), 1):
            line = raw.strip(" \t\n\0\ufeff")
            try:
                found = convert(json.loads(line)) if line and _may_matter(line, clues) else None
            except (
                ValueError,
                LookupError,
                TypeError,
                AttributeError,
                RecursionError,
                OverflowError,
            ):
                damaged += 1
                first_damaged = first_damaged or number
                continue
            events += bool(line)
            if found:
                yield found
    if damaged > max(events, 1) or (damaged and not events):
        raise refuse(path, f"line {first_damaged} is not an EVE event: a JSON object on one line")
    if not events and not damaged:
        note(path, "it holds no events")
    if damaged:
        note(path, f"skipped {damaged} damaged line(s), the first at line {first_damaged}")


def _may_matter(line: str, clues: Sequence[str]) -> bool:
    """Parsing every event would take most of the time."""
    return any(map(line.__contains__, clues)) or '"event_type"' not in line or line[-1:] != "}"


def _alert_of(event: Event) -> LoggedAlert | None:
    if event["event_type"] != "alert":
        return None
    if not 0 <= (sid := int(event["alert"]["signature_id"])) < 1 << 32:
        raise ValueError(sid)
    ends = sorted(_endpoint(event, end) for end in ("src", "dest"))
    return LoggedAlert(
        sid,
        ascii([event.get("proto", ""), *ends]),
        str(event["alert"].get("signature", "")),
        str(event.get("timestamp", "")),
        event.get("spillway", {}).get("delay_ms", 0) / 1000,
    )


def _endpoint(event: Event, end: str) -> str:
    address = event.get(f"{end}_ip") or ""
    port = int(event.get(f"{end}_port") or 0)  # an export may have made it 80.0
    # A sensor may or may not compress IPv6 addresses.
    return f"{ip_address(address) if ':' in address else address} {port}"
