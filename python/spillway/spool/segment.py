"""Finds the blocks of one file, among holes and damage. A sensor may be using the file."""

import errno
import os
import resource
import sys
from collections import Counter
from collections.abc import Container, Iterator, Mapping, Sequence
from pathlib import Path
from typing import BinaryIO, NamedTuple

from spillway.spool import block
from spillway.spool.block import ALIGNMENT, Contents, DamagedError, Header, LockedError, TornError
from spillway.spool.key import Key
from spillway.text import printable

_EMPTY_PAGE = bytes(ALIGNMENT)
_MAX_WARNINGS = 20

Gone = Mapping[int, Sequence[range]]  # by a block's stamp, the records that have left it


class Block(NamedTuple):
    """Where a block is. Its packets stay on disk."""

    path: Path
    offset: int
    header: Header
    gone: tuple[range, ...] = ()  # a tuple, since blocks are keys
    first: tuple[int, ...] = ()  # the timestamp and order of its earliest packet, once it is read


class Damage(NamedTuple):
    path: Path
    offset: int
    cause: str
    locked: Header | None = None  # if all that it lacks is the key

    def __str__(self) -> str:
        return f"{self.path}: block at offset {self.offset}: {self.cause}"


def scan(
    path: Path, file: BinaryIO, key: Key | None = None, gone: Gone | None = None
) -> Iterator[tuple[Block, Contents] | Damage]:
    """Everything from a bad page up to the next block header counts as one damaged block."""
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
                place = Block(path, offset, header, tuple((gone or {}).get(header.stamp, ())))
                yield place, block.unpack(header, read(file, place, key), gone=place.gone)
                extent = header.extent
            except LockedError as error:
                yield Damage(path, offset, str(error), header)
                extent = header.extent
            except TornError as error:
                skipping, torn = True, Damage(path, offset, str(error))
            except DamagedError as error:
                skipping = True
                if not _was_released(file, offset):
                    yield Damage(path, offset, str(error))
        offset += extent


def walk(path: Path, file: BinaryIO) -> Iterator[Block | Damage]:
    """The same by headers alone, for a file that is only appended to."""
    size, offset, skipping = os.fstat(file.fileno()).st_size, 0, False
    while offset < size:
        try:
            header = block.parse_header(_read(file, offset, block.HEADER.size))
            end = offset + header.extent
            if end <= size or _has_block_after(file, offset, size):
                yield Block(path, offset, header)
            # A damaged length must not hide the blocks behind it.
            skipping = end != size and _read(file, end, len(block.MAGIC)) != block.MAGIC
            offset += ALIGNMENT if skipping else header.extent
        except DamagedError as error:
            yield from [] if skipping else [Damage(path, offset, str(error))]
            offset, skipping = offset + ALIGNMENT, True


def read(file: BinaryIO, place: Block, key: Key | None) -> bytes:
    return block.decode(place.header, _read(file, place.offset, place.header.end), key)


def load(
    file: BinaryIO, place: Block, key: Key | None, keys: Container[int] | None = None
) -> Contents | Damage:
    """Nothing, if a sensor has taken the block since the scan."""
    try:
        return block.unpack(place.header, read(file, place, key), keys, place.gone)
    except DamagedError as error:
        if _was_released(file, place.offset):
            return Contents([], [])
        return Damage(place.path, place.offset, str(error))


def allow_many_open_files() -> None:
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))


def warn_of(damage: Sequence[Damage]) -> None:
    locked = Counter((item.path.parent, item.cause) for item in damage if item.locked)
    lines = [f"{folder}: {count:,} block(s): {cause}" for (folder, cause), count in locked.items()]
    lines += [str(item) for item in damage if not item.locked]
    if len(lines) > _MAX_WARNINGS:
        lines[_MAX_WARNINGS:] = [f"and {len(lines) - _MAX_WARNINGS:,} more"]
    for line in lines:
        print(f"warning: {printable(line)}", file=sys.stderr)


def _read(file: BinaryIO, offset: int, size: int) -> bytes:
    try:
        return os.pread(file.fileno(), size, offset)
    except OSError as error:
        raise DamagedError(error.strerror) from error


def _has_block_after(file: BinaryIO, offset: int, size: int) -> bool:
    pages = range(offset + ALIGNMENT, size, ALIGNMENT)
    return any(_read(file, page, len(block.MAGIC)) == block.MAGIC for page in pages)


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
