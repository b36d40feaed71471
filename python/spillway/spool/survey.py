"""Reads one run's files once, to learn what they hold."""

from collections import defaultdict
from collections.abc import Callable, Container
from dataclasses import dataclass, field
from typing import NamedTuple

from spillway.spool import segment
from spillway.spool.block import NoteKind, Packet
from spillway.spool.folder import Run
from spillway.spool.key import Key
from spillway.spool.segment import Block, Damage

Link = tuple[str, int]  # interface and link type


class Summary(NamedTuple):
    """Of a block in which packets wait."""

    block: Block
    packets: int
    size: int
    earliest: int
    latest: int
    links: frozenset[Link]


@dataclass
class Survey:
    key: Key | None
    backlog: list[Summary] = field(default_factory=list)
    context: list[Block] = field(default_factory=list)
    damage: list[Damage] = field(default_factory=list)
    stopped: bool = False  # in good order, so the engine finished what it had begun

    @property
    def links(self) -> set[Link]:
        return {link for summary in self.backlog for link in summary.links}

    def load(self, block: Block, keys: Container[int] | None = None) -> list[Packet]:
        found = segment.load(block, self.key, keys)
        if not isinstance(found, Damage):
            return found.packets
        self.damage.append(found)
        return []


def survey(
    run: Run, key: Key | None, on_packets: Callable[[list[Packet]], object] = lambda _: None
) -> Survey:
    """`on_packets` is shown those that wait, a block at a time."""
    result = Survey(key)
    gone = _read_context(run, result)
    summaries: dict[object, Summary] = {}
    for path in run.files:
        for found in segment.scan(path, key, gone):
            if isinstance(found, Damage):
                result.damage.append(found)
            elif packets := found[1].packets:
                on_packets(packets)
                summary = _summarise(found[0], packets)
                # A block is stored twice if a crash came as it was written again, without the
                # packets that had left it. Both copies mostly end in the same packet.
                identity = packets[-1]
                if summary.packets <= summaries.get(identity, summary).packets:
                    summaries[identity] = summary
    result.backlog = list(summaries.values())
    return result


def _read_context(run: Run, result: Survey) -> segment.Gone:
    gone = defaultdict(list)
    for path in run.context:
        for found in segment.scan(path, result.key):
            if isinstance(found, Damage):
                result.damage.append(found)
                continue
            block, contents = found
            result.context += [block] if contents.packets else []
            for note in contents.notes:
                result.stopped |= note.kind == NoteKind.STOPPED
                if note.kind == NoteKind.GONE:
                    gone[note.number].append(note.offsets)
    return gone


def _summarise(block: Block, packets: list[Packet]) -> Summary:
    times = [packet.timestamp for packet in packets]
    return Summary(
        block,
        len(packets),
        sum(len(packet.data) for packet in packets),
        min(times),
        max(times),
        frozenset((packet.interface, packet.link_type) for packet in packets),
    )
