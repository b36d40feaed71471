"""Reads runs' files once, to learn what they hold."""

from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO, NamedTuple, Self

from spillway.spool import segment
from spillway.spool.block import Contents, NoteKind, Packet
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
    """A context manager. It holds the files open, since a sensor deletes leftovers to make room."""

    key: Key | None
    backlog: list[Summary] = field(default_factory=list)
    context: list[Block] = field(default_factory=list)
    damage: list[Damage] = field(default_factory=list)
    stopped: bool = False  # in good order, so the engine finished what it had begun
    _files: dict[Path, BinaryIO] = field(default_factory=dict)

    def __enter__(self) -> Self:
        segment.allow_many_open_files()
        return self

    def __exit__(self, *_: object) -> None:
        for file in self._files.values():
            file.close()

    @property
    def links(self) -> set[Link]:
        return {link for summary in self.backlog for link in summary.links}

    def add(self, run: Run, on_packets: Callable[[list[Packet]], object] = lambda _: None) -> None:
        """`on_packets` is shown those that wait, a block at a time."""
        for path in *run.context, *run.files:
            with suppress(FileNotFoundError):  # drained or expired since the folder was listed
                self._files[path] = path.open("rb", buffering=0)
        summaries: dict[object, Summary] = {}
        for block, (packets, _) in self._scan(run.files, self._add_context(run)):
            if packets:
                on_packets(packets)
                summary = _summarise(block, packets)
                # A block is stored twice if a crash came as it was written again, without the
                # packets that had left it. Both copies mostly end in the same packet.
                identity = packets[-1][:4], hash(packets[-1].data)
                if summary.packets <= summaries.get(identity, summary).packets:
                    summaries[identity] = summary
        self.backlog += summaries.values()

    def load(self, block: Block, keys: Container[int] | None = None) -> list[Packet]:
        found = segment.load(self._files[block.path], block, self.key, keys)
        if not isinstance(found, Damage):
            return found.packets
        self.damage.append(found)
        return []

    def _scan(self, paths: Iterable[Path], gone: segment.Gone) -> Iterator[tuple[Block, Contents]]:
        for path in filter(self._files.__contains__, paths):
            for found in segment.scan(path, self._files[path], self.key, gone):
                if isinstance(found, Damage):
                    self.damage.append(found)
                else:
                    yield found

    def _add_context(self, run: Run) -> segment.Gone:
        gone = defaultdict(list)
        for block, contents in self._scan(run.context, {}):
            self.context += [block] if contents.packets else []
            for note in contents.notes:
                self.stopped |= note.kind == NoteKind.STOPPED
                if note.kind == NoteKind.GONE:
                    gone[note.number].append(note.offsets)
        return gone


def _summarise(block: Block, packets: list[Packet]) -> Summary:
    times = [packet.timestamp for packet in packets]
    return Summary(
        block._replace(first=min(packets)[:2]),
        len(packets),
        sum(len(packet.data) for packet in packets),
        min(times),
        max(times),
        frozenset((packet.interface, packet.link_type) for packet in packets),
    )
