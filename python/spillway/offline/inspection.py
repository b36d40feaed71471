"""Finds the events that a backlog adds to those that the live engine logged.

The engine reads the context alone, and then the context with the backlog. The first pass yields
what the live engine did, so the second is logged without it. Events are matched by flow, kind and
count, and not by time: the end of a head raises its alert as the flow ends, or with a later packet.
"""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator

from spillway import times
from spillway.flows import Flow
from spillway.inputs.eve import Event
from spillway.offline.engine import Engine
from spillway.spool.block import Packet
from spillway.spool.survey import Link

_AT_THE_END = "stream (flow timeout)"


def new_events(
    engine: Engine,
    link: Link,
    context: Iterator[Packet],
    whole: Iterator[Packet],
    was_left_open: Callable[[int], bool] = lambda _: False,
) -> Iterator[Event]:
    """`was_left_open` tells by a flow's key whether the live engine never came to end it."""
    before = engine.events(link, context)
    logged = Counter(_identity(event) for event in before if _was_logged(event, was_left_open))
    for event in engine.events(link, whole):
        if logged and logged[identity := _identity(event)] > 0:
            logged[identity] -= 1
        else:
            yield event


def annotated(event: Event, **origin: str) -> Event:
    now = times.now()
    delay = max(now - times.parse(event["timestamp"]), 0) // 1000
    event["spillway"] = {"inspected_at": times.for_eve(now), "delay_ms": delay, **origin}
    return event


def _identity(event: Event) -> Hashable:
    kind = event["event_type"]
    ends = frozenset((event.get(f"{end}_ip"), event.get(f"{end}_port")) for end in ("src", "dest"))
    details = event.get(kind) if isinstance(event.get(kind), dict) else {}
    names = [(details or {}).get(name) for name in ("gid", "signature_id", "event", "tx_id")]
    transaction = event.get("tx_id") if kind != "alert" else None
    return repr((kind, event.get("proto"), event.get("vlan"), transaction, names)), ends


def _was_logged(event: Event, was_left_open: Callable[[int], bool]) -> bool:
    if event.get("pkt_src") != _AT_THE_END and event["event_type"] not in ("flow", "netflow"):
        return True
    try:
        return not was_left_open(Flow.of_event(event).key)
    except (ValueError, LookupError, TypeError):
        return True
