"""Puts the packets of many blocks in order of time."""

import heapq
from collections.abc import Callable, Iterable, Iterator

from spillway.spool.block import Packet
from spillway.spool.segment import Block


def merge(blocks: Iterable[Block], load: Callable[[Block], list[Packet]]) -> Iterator[Packet]:
    """A block is in memory only from its first packet to its last, a few seconds of traffic."""
    heap: list[tuple[Packet, int, Iterator[Packet]]] = []

    def pop() -> Packet:
        packet, number, rest = heap[0]
        if following := next(rest, None):
            heapq.heapreplace(heap, (following, number, rest))
        else:
            heapq.heappop(heap)
        return packet

    for number, block in enumerate(sorted(blocks, key=_start_of)):
        while heap and heap[0][0][:2] < _start_of(block):
            yield pop()
        if loaded := load(block):
            rest = iter(sorted(loaded))
            heapq.heappush(heap, (next(rest), number, rest))
    while heap:
        yield pop()


def _start_of(block: Block) -> tuple[int, ...]:
    return block.first or (block.header.earliest,)
