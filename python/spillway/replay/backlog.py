"""One run's saved packets, with the context that their flows need."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import groupby
from typing import NamedTuple

from spillway.offline import settings
from spillway.spool.block import Packet
from spillway.spool.folder import Run
from spillway.spool.merge import merge
from spillway.spool.segment import Block
from spillway.spool.survey import Link, Survey

_SERIALS = 1 << 16


@dataclass(slots=True)
class _Flow:
    """Where its backlog begins and ends, and what is at hand of the packets before that."""

    first: Packet
    last: Packet
    packets: int = 0
    has_start: bool = False
    context: set[int] = field(default_factory=set)  # serials

    @property
    def is_joined(self) -> bool:
        """The context reaches up to the backlog."""
        return self.first.opens or (self.first.serial - 1) % _SERIALS in self.context

    @property
    def has_hole(self) -> bool:
        before = sum(serial < self.first.serial for serial in self.context)
        missing = (self.last.serial + 1 - before - self.packets) % _SERIALS
        return self.has_start and missing != 0


class Part(NamedTuple):
    """The flows that one pass of the engine takes."""

    lacking: bool  # their start, or packets after it
    link: Link


class Backlog:
    def __init__(self, run: Run, survey: Survey) -> None:
        self._flows: dict[int, _Flow] = {}
        self._host_flags = 0
        self.survey = survey
        survey.add(run, self._note_backlog)
        context = {}
        for block in survey.context:
            packets = survey.load(block, self._flows)
            self._note_context(packets)
            context[block] = {(each.key, each.interface, each.link_type) for each in packets}
        self._holed = {key for key, flow in self._flows.items() if flow.has_hole}
        self._lacking = self._holed | {k for k, flow in self._flows.items() if not flow.has_start}
        self._context = {
            block: {Part(key in self._lacking, (name, kind)) for key, name, kind in flows}
            for block, flows in context.items()
        }

    @property
    def settings(self) -> dict[str, object]:
        return settings.for_frames(self._host_flags)

    @property
    def parts(self) -> list[Part]:
        kinds = (False, True) if self._lacking else (False,)
        return [Part(lacking, link) for lacking in kinds for link in sorted(self.survey.links)]

    @property
    def packets(self) -> int:
        return sum(summary.packets for summary in self.survey.backlog)

    @property
    def size(self) -> int:
        """Of the blocks that all passes read."""
        blocks = [
            block
            for part in self.parts
            for whole in (False, True)
            for block in self._blocks(part, whole)
        ]
        return sum(block.header.end for block in blocks)

    @property
    def flows_without_start(self) -> int:
        return sum(not flow.has_start for flow in self._flows.values())

    @property
    def flows_with_hole(self) -> int:
        return len(self._holed)

    def was_left_open(self, key: int) -> bool:
        """Whether a crash kept the live engine from finishing what the flow's context holds."""
        return not self.survey.stopped and key in self._flows and self._flows[key].is_joined

    def stream(
        self, part: Part, whole: bool, on_block: Callable[[int], object]
    ) -> Iterator[Packet]:
        """The context in order of time and, if `whole`, the backlog among it."""

        def load(block: Block) -> list[Packet]:
            on_block(block.header.end)
            keys = (
                self._lacking if part.lacking else self._flows if block in self._context else None
            )
            packets = self.survey.load(block, keys)
            return [p for p in packets if self._is_in(p, part) and not self._is_left_out(p)]

        # Context may have been written twice, and after a crash a packet can be in both.
        return (packet for packet, _ in groupby(merge(self._blocks(part, whole), load)))

    def _blocks(self, part: Part, whole: bool) -> list[Block]:
        waiting = [each.block for each in self.survey.backlog if whole and part.link in each.links]
        return [block for block, parts in self._context.items() if part in parts] + waiting

    def _is_in(self, packet: Packet, part: Part) -> bool:
        return packet.link_type == part.link[1] and (packet.key in self._lacking) == part.lacking

    def _is_left_out(self, packet: Packet) -> bool:
        """What follows a long hole is outside the window, unless Suricata missed the handshake."""
        return packet.bare and packet.serial < 2 and packet.key in self._holed

    def _note_backlog(self, packets: list[Packet]) -> None:
        for flags in {each.host_flags for each in packets}:
            self._host_flags |= flags
        for key, group in groupby(packets, lambda packet: packet.key):
            own = list(group)
            if not key and own[0].serial >= 0:  # in no flow; version 1 does not say
                continue
            first, last = (each._replace(data=b"") for each in (min(own), max(own)))
            flow = self._flows.setdefault(key, _Flow(first, last))
            flow.first, flow.last = min(flow.first, first), max(flow.last, last)
            flow.has_start = flow.first.opens
            flow.packets += len(own)

    def _note_context(self, packets: list[Packet]) -> None:
        for packet in packets:
            flow = self._flows[packet.key]
            flow.has_start |= packet.opens
            flow.context.add(packet.serial)
