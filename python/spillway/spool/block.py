"""Decodes one block, as docs/spool-format.md describes it. No field is trusted."""

import struct
import zlib
from collections.abc import Container, Sequence
from enum import IntEnum
from typing import NamedTuple

from crc32c import crc32c

from spillway import text
from spillway.spool.key import Key

MAGIC = b"SPILLWAY"
ALIGNMENT = 4096
MAX_SIZE = 1 << 20
HEADER = struct.Struct("<8s5I2HQqqQ64s")
# Length, order, timestamp, number, link type, host flags, wire length, key, depth (its low 32
# bits), payload, serial and flags. Version 1 has no wire length or key, and the rest was private.
RECORDS = {1: struct.Struct("<IIqQ4xHH23xB"), 2: struct.Struct("<IIqQ4xHHIII12xIHxB")}

_CHECKED_FROM = 16
_ENCRYPTED, _COMPRESSED = 1, 2
_NOTICE = 1


class DamagedError(Exception):
    """The bytes are not a block that this release can read."""


class TornError(DamagedError):
    """The block reaches past the end of its file."""


class LockedError(DamagedError):
    """The block is sound, but its key is not at hand."""


class Header(NamedTuple):
    magic: bytes
    version: int
    checksum: int
    mark: int  # in version 1, where the waiting records start; since then, where the index does
    end: int
    packets: int
    band: int
    coding: int
    size: int
    earliest: int
    latest: int
    stamp: int
    interface: bytes

    @property
    def extent(self) -> int:
        return self.end + -self.end % ALIGNMENT

    @property
    def interface_name(self) -> str:
        return printable(self.interface.partition(b"\0")[0])


class Order(int):
    """A count of arrivals, which wraps at 32 bits."""

    __slots__ = ()

    def __lt__(self, other: int) -> bool:
        return (self - other) & 0x8000_0000 != 0


class Packet(NamedTuple):
    timestamp: int  # microseconds since the epoch
    order: Order
    interface: str
    link_type: int
    data: bytes
    host_flags: int = 0
    key: int = 0  # of its flow
    serial: int = -1  # counts its flow's packets, and wraps at 16 bits
    opens: bool = False  # its flow
    bare: bool = False  # in the spool: its flow has had no payload, with this packet


class NoteKind(IntEnum):
    GONE = 1
    STOPPED = 2
    SKIPPED = 3
    WITHHELD = 4
    THINNED = 5
    FLOW = 6


class Note(NamedTuple):
    """In a file of context, of the archive or of a job."""

    kind: int
    timestamp: int
    number: int
    offsets: range
    body: bytes


class Contents(NamedTuple):
    packets: list[Packet]
    notes: list[Note]


def parse_header(data: bytes) -> Header:
    if not MAGIC.startswith(data[: len(MAGIC)]):
        raise DamagedError("no block header")
    if len(data) < HEADER.size:
        raise TornError("the header is cut short")
    header = Header._make(HEADER.unpack_from(data))
    if header.version not in RECORDS:
        raise DamagedError(f"format version {header.version}; this release reads versions 1 and 2")
    if header.coding & ~(_ENCRYPTED | _COMPRESSED):
        raise DamagedError("the block is encrypted or compressed in a way unknown to this release")
    limit = MAX_SIZE if header.coding & _COMPRESSED else header.end
    if not (HEADER.size <= header.mark <= limit and HEADER.size <= header.end <= MAX_SIZE):
        raise DamagedError("impossible block size")
    return header


def decode(header: Header, data: bytes, key: Key | None) -> bytes:
    """The block as its gate made it, header included."""
    if len(data) < header.end:
        raise TornError("the block is cut short")
    if crc32c(data[_CHECKED_FROM : header.end]) != header.checksum:
        raise DamagedError("wrong checksum")
    if not header.coding:
        return data
    head, body = data[: HEADER.size], data[HEADER.size : header.end]
    if header.coding & _ENCRYPTED:
        if not key:
            raise LockedError("it is encrypted; name the sensor's spool.key-file with --key-file")
        if (plain := key.decrypt(body, head[_CHECKED_FROM:])) is None:
            raise LockedError(f"it was encrypted with another key than that in {key.path}")
        body = plain
    if header.coding & _COMPRESSED:
        try:
            body = zlib.decompressobj(-zlib.MAX_WBITS).decompress(body, MAX_SIZE)
        except zlib.error as error:
            raise DamagedError(f"its compression is damaged ({error})") from error
    if HEADER.size + len(body) < header.mark:
        raise DamagedError("impossible block size")
    return head + body


def unpack(
    header: Header, data: bytes, keys: Container[int] | None = None, gone: Sequence[range] = ()
) -> Contents:
    """The records of a decoded block, without other flows' packets or those at `gone` offsets."""
    found = Contents([], [])
    interface, record, old = header.interface_name, RECORDS[header.version], header.version == 1
    at, end = (header.mark, header.end) if old else (HEADER.size, header.mark)
    while at < end:
        frame = at + record.size
        if frame > end:
            raise DamagedError("a record overruns its block")
        fields = record.unpack_from(data, at)
        if old:
            fields = (*fields[:-1], 0, 0, 0, 0, -1, fields[-1])
        length, order, time, number, link, host, until, key, depth, kind, serial, flags = fields
        start, at = at, frame + (length + 7 & ~7)
        if at > end:
            raise DamagedError("a frame overruns its block")
        if flags & _NOTICE:
            found.notes.append(
                Note(kind, time, number, range(order, until), data[frame : frame + length])
            )
        elif (keys is None or key in keys) and not (gone and any(start in each for each in gone)):
            whole, opens, bare = (
                data[frame : frame + length],
                serial == depth == 0,
                kind == depth == 0,
            )
            found.packets.append(
                Packet(time, Order(order), interface, link, whole, host, key, serial, opens, bare)
            )
    return found


def printable(name: bytes) -> str:
    """A name from a file, in a form that cannot steer a terminal."""
    return text.printable(name.decode(errors="backslashreplace"))
