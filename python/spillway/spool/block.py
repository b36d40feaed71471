"""Decodes one block, as docs/spool-format.md describes it. No field is trusted."""

import struct
from collections.abc import Iterator
from typing import NamedTuple

import google_crc32c

from spillway import text

MAGIC = b"SPILLWAY"
ALIGNMENT = 4096
MAX_SIZE = 1 << 20
HEADER = struct.Struct("<8s5I2HQqqQ64s")
# By version: length, order, timestamp, link type and flags. A capture file needs no more.
RECORDS = {1: struct.Struct("<IIq12xH2x23xB"), 2: struct.Struct("<IIq12xH2x31xB")}

_CHECKED_FROM = 16
_NOTICE = 1


class DamagedError(Exception):
    """The bytes are not a block that this release can read."""


class TornError(DamagedError):
    """The block reaches past the end of its file."""


class Header(NamedTuple):
    magic: bytes
    version: int
    checksum: int
    mark: int  # in version 1, where the waiting records start; since then, where the index does
    end: int
    packets: int
    band: int
    cipher: int
    size: int
    earliest: int
    latest: int
    stamp: int
    interface: bytes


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


def parse_header(data: bytes) -> Header:
    if not MAGIC.startswith(data[: len(MAGIC)]):
        raise DamagedError("no block header")
    if len(data) < HEADER.size:
        raise TornError("the header is cut short")
    header = Header._make(HEADER.unpack_from(data))
    if header.version not in RECORDS:
        raise DamagedError(f"format version {header.version}; this release reads versions 1 and 2")
    if header.cipher != 0:
        raise DamagedError("the block is encrypted, which this release cannot undo")
    if not HEADER.size <= header.mark <= header.end <= MAX_SIZE:
        raise DamagedError("impossible block size")
    return header


def packets(header: Header, data: bytes) -> Iterator[Packet]:
    """The packets that still wait in a block."""
    if len(data) < header.end:
        raise TornError("the block is cut short")
    if google_crc32c.value(data[_CHECKED_FROM : header.end]) != header.checksum:
        raise DamagedError("wrong checksum")
    interface = printable(header.interface.partition(b"\0")[0])
    record = RECORDS[header.version]
    at, end = (header.mark, header.end) if header.version == 1 else (HEADER.size, header.mark)
    while at < end:
        frame = at + record.size
        if frame > end:
            raise DamagedError("a record overruns its block")
        length, order, timestamp, link_type, flags = record.unpack_from(data, at)
        at = frame + (length + 7 & ~7)
        if at > end:
            raise DamagedError("a frame overruns its block")
        if not flags & _NOTICE:
            yield Packet(
                timestamp, Order(order), interface, link_type, data[frame : frame + length]
            )


def printable(name: bytes) -> str:
    """A name from a file, in a form that cannot steer a terminal."""
    return text.printable(name.decode(errors="backslashreplace"))
