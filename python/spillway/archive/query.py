"""What an operator asks the archive for: an EVE line, a Community ID or a filter."""

import base64
import json
import re
import sys
from typing import NamedTuple

from spillway import times
from spillway.errors import SpillwayError
from spillway.flows import Flow
from spillway.text import printable

_LONGEST = 32 << 20
_COMMUNITY_ID = re.compile(r"1:[A-Za-z0-9+/]{27}=")


class OfEvent(NamedTuple):
    flow: Flow
    span: times.Span  # in which the flow was alive; by it, others on the same ports are left out


class CommunityId(NamedTuple):
    start: bytes  # of the hash, as far as the archive has it


Query = OfEvent | CommunityId | str


def parse(text: str) -> Query:
    """A lone dash stands for standard input."""
    if text == "-":
        if len(data := sys.stdin.buffer.read(_LONGEST + 1)) > _LONGEST:
            raise SpillwayError(f"the query is over {_LONGEST >> 20} MB; give one EVE line")
        text = data.decode(json.detect_encoding(data), errors="replace")
    text = text.removeprefix("\ufeff").strip()
    if not text:
        raise SpillwayError("the query is empty")
    if text.startswith("{"):
        return _of_event(text)
    # As jq prints it, or as it stands in the log.
    bare = text.strip('"').replace("\\/", "/")
    if _COMMUNITY_ID.fullmatch(bare):
        return CommunityId(base64.b64decode(bare[2:])[:8])
    if re.fullmatch(r"1:[^:\s]*", bare):
        raise SpillwayError(f"{printable(bare[:60])} is not a whole Community ID")
    return text


def _of_event(text: str) -> OfEvent:
    try:
        event = json.loads(text)
    except (ValueError, RecursionError) as error:
        cause = "there is more than one" if "Extra data" in str(error) else error
        raise SpillwayError(f"the query is not one EVE event: {cause}") from error
    try:
        counts = event.get("flow") or event.get("netflow") or {}
        # A flow record's own timestamp is when it was logged.
        texts = [counts.get("start"), counts.get("end") or event.get("timestamp")]
        moments = [times.parse(each) for each in texts if each]
        return OfEvent(
            Flow.of_event(event),
            times.Span(min(moments, default=0), max(moments, default=times.NEVER)),
        )
    except KeyError as error:
        raise SpillwayError(f"the event names no flow: it has no {error}") from error
    except (ValueError, TypeError, AttributeError, OverflowError) as error:
        raise SpillwayError(printable(f"the event names no flow: {str(error)[:200]}")) from error
