"""A job: whole flows, each with the context of what the sensor's engine has had of it."""

import re
from collections.abc import Iterable, Iterator
from ipaddress import ip_address
from itertools import chain, groupby, islice
from typing import NamedTuple

from spillway import times
from spillway.spool import block
from spillway.spool.block import DamagedError, Header, NoteKind, Packet
from spillway.spool.folder import RUN
from spillway.spool.key import Key

NAME = re.compile(rf"{RUN.pattern}-[0-9]{{8,20}}")

_MOST_BLOCKS = 8
_HOSTS_SIZE = 33
# Far less than any timeout of Suricata's, which goes by the time of the packet in hand.
_STRETCH = 2 * times.SECOND


class Flow(NamedTuple):
    packets: list[Packet]
    context: int  # so many of those
    raw_hosts: bytes

    @property
    def hosts(self) -> tuple[str, str]:
        """The client first."""
        size = 16 if self.raw_hosts[-1] == 6 else 4
        client, server = (str(ip_address(self.raw_hosts[at : at + size])) for at in (0, 16))
        return client, server


def blocks(data: bytes) -> Iterator[tuple[Header, bytes]]:
    at = 0
    for _ in range(_MOST_BLOCKS):
        header = block.parse_header(data[at : at + block.HEADER.size])
        yield header, data[at : at + header.end]
        if (at := at + header.extent) >= len(data):
            return
    raise DamagedError(f"it has more than {_MOST_BLOCKS} blocks")


def flows(data: bytes, key: Key | None) -> list[Flow]:
    parts = [block.unpack(header, block.decode(header, raw, key)) for header, raw in blocks(data)]
    packets = chain.from_iterable(part.packets for part in parts)
    found = []
    for note in chain.from_iterable(part.notes for part in parts):
        own = list(islice(packets, note.offsets.stop))
        whole = len(own) == note.offsets.stop and note.offsets
        if note.kind != NoteKind.FLOW or len(note.body) != _HOSTS_SIZE or not whole:
            raise DamagedError("a flow is not whole")
        found.append(Flow(own, note.offsets.start, note.body))
    if next(packets, None) or not found:
        raise DamagedError("its packets are not in flows")
    return found


def in_order(flows: Iterable[list[Packet]]) -> Iterator[Packet]:
    """Flow by flow, which the engine is faster at, but never far from the order of time."""
    stretches = [stretch for packets in flows if packets for stretch in _stretches(packets)]
    stretches.sort(key=lambda stretch: stretch[0])
    return chain.from_iterable(packets for _, packets in stretches)


def _stretches(packets: list[Packet]) -> Iterator[tuple[int, list[Packet]]]:
    """Each with a time that never falls, even if the sensor's clock was set back."""
    start = time = packets[0].timestamp
    if packets[-1].timestamp - start < _STRETCH:
        yield start, packets
        return
    for _, group in groupby(packets, lambda packet: (packet.timestamp - start) // _STRETCH):
        stretch = list(group)
        time = max(time, stretch[0].timestamp)
        yield time, stretch
