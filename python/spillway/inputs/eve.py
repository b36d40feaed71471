"""Streams the alerts of an EVE log."""

import codecs
import json
from collections.abc import Iterator
from ipaddress import ip_address
from pathlib import Path
from typing import Any, NamedTuple

from spillway.inputs.opening import note, opened, refuse

_LONGEST_LINE = 32 << 20


class LoggedAlert(NamedTuple):
    sid: int
    flow: str  # the same for both directions
    signature: str
    timestamp: str
    delay: float  # seconds that Spillway had it wait


def alerts(path: Path) -> Iterator[LoggedAlert]:
    """A line that is no event, as a crash leaves one, is skipped with a note."""
    events = damaged = first_damaged = 0
    with opened(path) as file:
        for number, raw in enumerate(iter(lambda: file.readline(_LONGEST_LINE), b""), 1):
            if number == 1 and raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
                raise refuse(path, "it is in UTF-16; convert it to UTF-8")
            line = raw.removeprefix(codecs.BOM_UTF8).strip(b" \t\r\n\0")
            try:
                alert = _read(line) if line else None
            except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
                damaged += 1
                first_damaged = first_damaged or number
                continue
            events += bool(line)
            if alert:
                yield alert
    if damaged > max(events, 1) or (damaged and not events):
        raise refuse(path, f"line {first_damaged} is not an EVE event: a JSON object on one line")
    if damaged:
        note(path, f"skipped {damaged} damaged line(s), the first at line {first_damaged}")


def _read(line: bytes) -> LoggedAlert | None:
    # Most events are no alerts, and parsing them would take most of the time.
    if b'"alert"' not in line and b'"event_type"' in line and line.endswith(b"}"):
        return None
    event = json.loads(line.decode(errors="replace"))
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


def _endpoint(event: dict[str, Any], end: str) -> str:
    address = event.get(f"{end}_ip") or ""
    # A sensor may or may not compress IPv6 addresses.
    return f"{ip_address(address) if ':' in address else address} {event.get(f'{end}_port', 0)}"
