"""Finds one flow's packets by the slots' indexes."""

import struct
from collections.abc import Iterator
from itertools import takewhile

from spillway.archive.query import CommunityId, OfEvent
from spillway.archive.slots import ENTRY, Archive, Slot
from spillway.spool.block import Packet
from spillway.spool.merge import merge
from spillway.spool.segment import Block
from spillway.times import Span

_FIRST_MARK = 0xFFFFFF00  # such a page stands for no block
_KEY_IN_ENTRY = 8
_KEY_BEFORE_COMMUNITY = 12  # in a record


class Search:
    def __init__(self, archive: Archive, query: OfEvent | CommunityId, span: Span) -> None:
        self._archive, self._query, self._span = archive, query, span
        if isinstance(query, OfEvent):
            self.keys = {query.flow.key}
            self._clue, self._place = struct.pack("<I", query.flow.key), _KEY_IN_ENTRY
        else:
            self.keys = set()
            self._clue, self._place = query.start, 0
        self.blocks = [
            block
            for slot in archive.slots
            for block in self._blocks_in(slot)
            if span.overlaps(block.header.earliest, block.header.latest)
        ]

    def packets(self) -> Iterator[Packet]:
        found = merge(self.blocks, lambda block: self._archive.load(block, self.keys).packets)
        if isinstance(self._query, OfEvent):
            owned = (packet for packet in found if self._query.flow.may_own(packet.data))
            found = _connections_in(_opened_by_syn(owned), self._query.span)
        return (p for p in found if self._span.overlaps(p.timestamp, p.timestamp))

    def _blocks_in(self, slot: Slot) -> Iterator[Block]:
        if (index := self._archive.index(slot)) is None:
            yield from filter(self._holds_flow, self._archive.blocks(slot))
            return
        pages = set()
        for at in _places(index, self._clue):
            if at % ENTRY.size == self._place:
                _, key, page = ENTRY.unpack_from(index, at - self._place)
                self.keys.add(key)
                pages.add(page)
        for page in sorted(pages):
            if page < _FIRST_MARK and (block := self._archive.block_at(slot, page)):
                yield block

    def _holds_flow(self, block: Block) -> bool:
        data = self._archive.read(block) or b""
        at = data.find(self._clue)
        if at >= _KEY_BEFORE_COMMUNITY and isinstance(self._query, CommunityId):
            self.keys.update(
                struct.unpack_from("<I", data, place - _KEY_BEFORE_COMMUNITY)[0]
                for place in _places(data, self._clue)
                if place % 8 == 0
            )
        return at >= 0


def _places(data: bytes, clue: bytes) -> Iterator[int]:
    at = -1
    while (at := data.find(clue, at + 1)) >= 0:
        yield at


def _opened_by_syn(packets: Iterator[Packet]) -> Iterator[Packet]:
    """On reused ports, the gate takes the answer to a SYN for the start."""
    if not (before := next(packets, None)):
        return
    for packet in packets:
        answers = packet.opens and before.serial == 0 and not before.opens
        yield before._replace(opens=True) if answers else before
        before = packet._replace(opens=False, serial=1) if answers else packet
    yield before


def _connections_in(packets: Iterator[Packet], span: Span) -> Iterator[Packet]:
    """Ports are reused. It leaves out the connections that ended before the span or began after."""
    held: list[Packet] = []
    for packet in takewhile(lambda p: not p.opens or p.timestamp <= span.end, packets):
        if packet.opens and packet.timestamp <= span.start:
            held.clear()
        held.append(packet)
        if packet.timestamp > span.start:
            yield from held
            held.clear()
    yield from held
