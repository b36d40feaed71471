"""The events for a job that no Suricata could inspect."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from spillway import times
from spillway.fleet import job
from spillway.inputs.eve import Event
from spillway.spool.block import DamagedError, Packet
from spillway.spool.key import Key

_GAPS_AN_EVENT = 64


def events(name: str, data: bytes, key: Key | None) -> Iterator[Event]:
    try:
        gaps = _gaps_by_hosts(job.flows(data, key))
    except DamagedError:
        gaps = _gaps_by_headers(name, data)
    yield _event(event="job_lost", job=name, packets=sum(gap["packets"] for gap in gaps))
    rest = iter(gaps)
    while some := list(islice(rest, _GAPS_AN_EVENT)):
        yield _event(event="gaps", run=name.rpartition("-")[0], gaps=some)


def _gaps_by_hosts(flows: list[job.Flow]) -> list[Event]:
    by_hosts: dict[tuple[str, str], list[Packet]] = defaultdict(list)
    for flow in flows:
        by_hosts[flow.hosts] += flow.packets[flow.context :]
    return [
        _gap("engine_fault", min(packets).timestamp, max(packets).timestamp, len(packets))
        | {"bytes": sum(len(each.data) for each in packets), "src_ip": client, "dest_ip": server}
        for (client, server), packets in by_hosts.items()
    ]


def _gaps_by_headers(name: str, data: bytes) -> list[Event]:
    """They cannot be trusted, so the times are those between which the job must have been made."""
    packets = size = 0
    with suppress(DamagedError):
        for header, _ in job.blocks(data):
            packets, size = packets + header.packets, size + header.size
    start = min(int(name.partition("-")[0]) * times.SECOND, times.now())
    return [_gap("disk_fault", start, times.now(), packets) | {"bytes": min(size, len(data))}]


def _gap(reason: str, start: int, end: int, packets: int) -> Event:
    span = {"start": times.for_eve(start), "end": times.for_eve(end)}
    return {"reason": reason, **span, "packets": packets}


def _event(**fields: object) -> Event:
    return {"timestamp": times.for_eve(times.now()), "event_type": "spillway", "spillway": fields}
