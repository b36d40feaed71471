"""A helper's answer to some jobs of one sensor: a line about them, then their events, compressed.

To the sensor it is data from outside. Nothing of it is logged unless all of it is sound.
"""

import json
import zlib
from collections.abc import Iterable, Iterator
from enum import StrEnum
from io import BytesIO
from itertools import chain
from typing import Any, NamedTuple, NoReturn

from spillway.fleet import job
from spillway.fleet.options import NAME
from spillway.fleet.subjects import MAX_MESSAGE
from spillway.inputs.eve import Event
from spillway.offline.engine import line_of

MOST_JOBS = 16

_LARGEST = 128 << 20
_LARGEST_PACKED = MAX_MESSAGE - 4096
_LONGEST_LINE = 4 << 20
# The sensor's own tools believe these.
_NOT_OF_TRAFFIC = "spillway", "stats"


class Outcome(StrEnum):
    INSPECTED = "inspected"
    REFUSED = "refused"  # another helper may yet take it
    FAILED = "failed"  # none will


class Result(NamedTuple):
    helper: str
    jobs: list[str]
    outcome: Outcome
    reason: str = ""


class TooLargeError(ValueError):
    """The events do not fit one message."""


def pack(result: Result, events: Iterable[Event] = ()) -> bytes:
    packer, packed, size = zlib.compressobj(1), bytearray(), 0
    for line in map(line_of, chain([result._asdict()], events)):
        packed += packer.compress(line)
        size += len(line)
        if size > _LARGEST or len(line) > _LONGEST_LINE:
            raise TooLargeError("its events are too large for a result")
    packed += packer.flush()
    if len(packed) > _LARGEST_PACKED:
        raise TooLargeError("its events are too large for a result")
    return bytes(packed)


def unpack(data: bytes) -> tuple[Result, Iterator[Event]]:
    """It raises ValueError, and so may the iterator."""
    unpacker = zlib.decompressobj()
    try:
        text = BytesIO(unpacker.decompress(data, _LARGEST + 1))
    except zlib.error as error:
        raise ValueError("it is not compressed as a result is") from error
    if not unpacker.eof:
        raise ValueError(f"it is cut short, or holds over {_LARGEST >> 20} MB")
    match _parse(text.readline()):
        case {
            "helper": str(helper),
            "jobs": [*jobs],
            "outcome": outcome,
            "reason": str(reason),
        } if (
            NAME.fullmatch(helper)
            and all(isinstance(name, str) and job.NAME.fullmatch(name) for name in jobs)
            and 0 < len(set(jobs)) == len(jobs) <= MOST_JOBS
        ):
            return Result(helper, jobs, Outcome(outcome), reason), map(_event_of, text)
    raise ValueError("it does not name a helper and its jobs")


def _event_of(line: bytes) -> Event:
    match event := _parse(line):
        case {"event_type": str(kind), "timestamp": str()} if kind not in _NOT_OF_TRAFFIC:
            return dict(event)
    raise ValueError("a line is not an event about traffic")


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not JSON")


_decode = json.JSONDecoder(parse_constant=_refuse_constant).decode


def _parse(line: bytes) -> Any:
    if len(line) > _LONGEST_LINE:
        raise ValueError(f"a line is longer than {_LONGEST_LINE >> 20} MB")
    try:
        return _decode(line.decode(errors="surrogateescape"))
    except RecursionError:
        raise ValueError("a line is nested too deeply") from None
