"""Finds the blocks of one file, among holes and damage. A sensor may be using the file."""

import errno
import os
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO, NamedTuple

from spillway.spool import block
from spillway.spool.block import ALIGNMENT, DamagedError, Header, Packet, TornError

_EMPTY_PAGE = bytes(ALIGNMENT)


class Block(NamedTuple):
    """A sound block with packets in it. The packets themselves stay on disk."""

    path: Path
    offset: int
    header: Header
    identity: bytes  # the same for two copies of a block
    packets: int
    size: int
    first: tuple[int, block.Order]
    latest: int
    links: frozenset[tuple[str, int]]  # interface and link type


class Damage(NamedTuple):
    path: Path
    offset: int
    cause: str

    def __str__(self) -> str:
        return f"{self.path}: block at offset {self.offset}: {self.cause}"


def scan(path: Path) -> Iterator[Block | Damage]:
    """Everything from a bad page up to the next block header counts as one damaged block."""
    try:
        file = path.open("rb", buffering=0)
    except FileNotFoundError:  # drained or expired since the folder was listed
        return
    with file:
        offset, skipping, torn = 0, False, None
        while (found := _next_page(file, offset)) is not None:
            offset, page = found
            if page.startswith(block.MAGIC):
                # What looked like a torn tail was not the tail.
                yield from [torn] if torn else []
                skipping, torn = False, None
            extent = ALIGNMENT
            if not skipping and not _EMPTY_PAGE.startswith(page):
                try:
                    header = block.parse_header(page)
                    data = _read(file, offset, header.end)
                    yield from _summarise(path, offset, header, data)
                    extent = header.end + -header.end % ALIGNMENT
                except TornError as error:
                    skipping, torn = True, Damage(path, offset, str(error))
                except DamagedError as error:
                    skipping = True
                    if not _was_released(file, offset):
                        yield Damage(path, offset, str(error))
            offset += extent


def load(found: Block) -> list[Packet] | Damage:
    """The block's packets by time, or none if a sensor has taken the block since the scan."""
    try:
        file = found.path.open("rb", buffering=0)
    except FileNotFoundError:
        return []
    with file:
        try:
            return sorted(block.packets(found.header, _read(file, found.offset, found.header.end)))
        except DamagedError as error:
            if _was_released(file, found.offset):
                return []
            return Damage(found.path, found.offset, str(error))


def _summarise(path: Path, offset: int, header: Header, data: bytes) -> Iterator[Block]:
    if packets := list(block.packets(header, data)):
        # Version 1 stores a partly inspected block again, with only its header changed.
        identity = header.interface + data[block.HEADER.size :][: block.RECORDS[1].size]
        yield Block(
            path,
            offset,
            header,
            identity,
            packets=len(packets),
            size=sum(len(packet.data) for packet in packets),
            first=min(packets)[:2],
            latest=max(packet.timestamp for packet in packets),
            links=frozenset((packet.interface, packet.link_type) for packet in packets),
        )


def _read(file: BinaryIO, offset: int, size: int) -> bytes:
    try:
        return os.pread(file.fileno(), size, offset)
    except OSError as error:
        raise DamagedError(error.strerror) from error


def _next_page(file: BinaryIO, offset: int) -> tuple[int, bytes] | None:
    try:
        offset = os.lseek(file.fileno(), offset, os.SEEK_DATA) // ALIGNMENT * ALIGNMENT
        page = os.pread(file.fileno(), ALIGNMENT, offset)
    except OSError as error:
        if error.errno == errno.ENXIO:
            return None
        raise OSError(error.errno, error.strerror, file.name) from error
    return (offset, page) if page else None


def _was_released(file: BinaryIO, offset: int) -> bool:
    try:
        return _EMPTY_PAGE.startswith(_read(file, offset, ALIGNMENT))
    except DamagedError:
        return False
