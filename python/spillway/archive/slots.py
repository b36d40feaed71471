"""The archive's files, as they were at one moment. The sensor may go on ageing them."""

import os
import re
import struct
from collections.abc import Container, Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, NamedTuple, Self

from spillway.errors import SpillwayError
from spillway.spool import block, segment
from spillway.spool.block import Contents, DamagedError, LockedError
from spillway.spool.key import Key
from spillway.spool.segment import Block, Damage
from spillway.times import Span

HEADS = (None, 32 << 10, 4 << 10, 1 << 10, 0)  # bytes of each direction, by level
KEPT = "pinned", "alerted", "change", "suspect", "sample"
ENTRY = struct.Struct("<8sII")  # of an index: Community ID, key and page

_NAME = re.compile(r"([0-9]{16})-([0-9]{16})-([0-4])((?:-[0-9]+){5})\.archive")
_TRIES = 20


class Name(NamedTuple):
    path: Path
    first: int  # by the wall clock, when its first and last parts were begun
    last: int
    level: int
    kept: dict[str, int]  # bytes beyond the heads, by reason


@dataclass(frozen=True)
class Slot:
    name: Name
    file: BinaryIO

    @property
    def size(self) -> int:
        return os.fstat(self.file.fileno()).st_size


def list_names(directory: Path) -> list[Name]:
    """Oldest first, and a slot before any that it has replaced."""
    with os.scandir(directory) as entries:
        files = [entry.name for entry in entries if entry.is_file(follow_symlinks=False)]
    if any(name.endswith(".spool") for name in files):
        raise SpillwayError(f"{directory} is a spool's folder, and not an archive")
    if not any(name == "lock" or _NAME.fullmatch(name) for name in files):
        raise SpillwayError(f"{directory} is not an archive: no sensor has written to it")
    names = [
        Name(
            directory / match[0],
            *(int(match[1]), int(match[2]), int(match[3])),
            {why: int(n) << 10 for why, n in zip(KEPT, match[4][1:].split("-"), strict=True)},
        )
        for match in map(_NAME.fullmatch, files)
        if match
    ]
    return sorted(names, key=lambda n: (n.first, -n.last, -n.level, sum(n.kept.values())))


class Archive:
    """A context manager. It holds the files open, so that ageing takes none from under a reader."""

    def __init__(self, directory: Path, key: Key | None) -> None:
        self.directory = directory
        self.damage: list[Damage] = []
        self._key = key

    def __enter__(self) -> Self:
        segment.allow_many_open_files()
        for _ in range(_TRIES):
            with suppress(FileNotFoundError), ExitStack() as stack:
                self.slots: list[Slot] = []
                for name in list_names(self.directory):
                    if not self.slots or name.last > self.slots[-1].name.last:
                        file = stack.enter_context(name.path.open("rb", buffering=0))
                        self.slots.append(Slot(name, file))
                self._files = {slot.name.path: slot.file for slot in self.slots}
                self._stack = stack.pop_all()
                return self
            self.directory.stat()
        raise SpillwayError(f"{self.directory} changes faster than it can be listed")

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def index(self, slot: Slot) -> bytes | None:
        """Its entries. None for the slot that is being written, or whose index is not whole."""
        path, parts = slot.name.path.with_suffix(".index"), []
        with suppress(FileNotFoundError, DamagedError), path.open("rb", buffering=0) as file:
            for found in segment.walk(path, file):
                if isinstance(found, Damage):
                    return None
                header = found.header
                parts.append(segment.read(file, found, self._key)[block.HEADER.size : header.mark])
            entries = b"".join(parts)
            if parts and len(entries) == header.packets * ENTRY.size:
                return entries
        return None

    def blocks(self, slot: Slot) -> Iterator[Block]:
        for found in segment.walk(slot.name.path, slot.file):
            if isinstance(found, Damage):
                self.damage.append(found)
            else:
                yield found

    def blocks_in(self, span: Span) -> list[Block]:
        every = (found for slot in self.slots for found in self.blocks(slot))
        return [each for each in every if span.overlaps(each.header.earliest, each.header.latest)]

    def block_at(self, slot: Slot, page: int) -> Block | None:
        offset = page * block.ALIGNMENT
        try:
            start = os.pread(slot.file.fileno(), block.HEADER.size, offset)
            return Block(slot.name.path, offset, block.parse_header(start))
        except DamagedError as error:
            self.damage.append(Damage(slot.name.path, offset, str(error)))
            return None

    def read(self, place: Block) -> bytes | None:
        try:
            return segment.read(self._files[place.path], place, self._key)
        except DamagedError as error:
            self._note(place, error)
            return None

    def load(self, place: Block, keys: Container[int] | None = None) -> Contents:
        try:
            if data := self.read(place):
                return block.unpack(place.header, data, keys)
        except DamagedError as error:
            self._note(place, error)
        return Contents([], [])

    def fail_if_damaged(self) -> None:
        if damage := list(dict.fromkeys(self.damage)):
            segment.warn_of(damage)
            raise SpillwayError(f"unreadable blocks skipped: {len(damage):,}")

    def _note(self, place: Block, error: DamagedError) -> None:
        locked = place.header if isinstance(error, LockedError) else None
        self.damage.append(Damage(place.path, place.offset, str(error), locked))
