"""Streams the packets of pcap and pcapng files.

libpcap refuses a pcapng file whose interfaces differ in link type or snap length, as `mergecap`
and `dumpcap` write them. Scapy's readers take damage for the end of the file, and believe any
length that they read.
"""

import struct
from collections.abc import Iterator
from io import BufferedIOBase
from pathlib import Path
from typing import NamedTuple

from spillway.inputs.opening import note, opened, refuse

_LARGEST = 16 << 20  # of a record or block
SUFFIXES = {".pcap", ".pcapng", ".cap"}
_SECTION = b"\n\r\r\n"
_ORDERS = {b"\x4d\x3c\x2b\x1a": "<", b"\x1a\x2b\x3c\x4d": ">"}
# By magic: byte order, ticks in a microsecond, and extra bytes in a record's header.
_PCAP_KINDS = {
    struct.pack(f"{order}I", magic): (order, ticks, extra)
    for magic, ticks, extra in ((0xA1B2C3D4, 1, 0), (0xA1B23C4D, 1000, 0), (0xA1B2CD34, 1, 8))
    for order in "<>"
}
_INTERFACE, _OLD_PACKET, _SIMPLE_PACKET, _PACKET = 1, 2, 3, 6
_RESOLUTION, _OFFSET = 9, 14


class Packet(NamedTuple):
    micros: int  # since the epoch
    link_type: int
    data: bytes
    length: int  # on the wire


class _Interface(NamedTuple):
    link_type: int
    ticks: int  # in a second
    offset: int  # seconds


class _CutShortError(Exception):
    pass


def packets(path: Path) -> Iterator[Packet]:
    with opened(path, may_be_cut=True) as file:
        magic = file.read(4)
        if magic != _SECTION and magic not in _PCAP_KINDS:
            raise refuse(path, "it is not a pcap or pcapng file" if magic else "it is empty")
        done = 0
        try:
            for packet in _pcapng(file) if magic == _SECTION else _pcap(file, magic):
                done += 1
                yield packet
        except _CutShortError:
            note(path, f"it is cut short after packet {done}")
        except (ValueError, struct.error) as error:
            raise refuse(path, f"it is damaged after packet {done}: {error}") from error


def is_capture(path: Path) -> bool:
    """A file named as one counts even if it is not, so that it gets an error."""
    with opened(path, may_be_cut=True) as file:
        magic = file.read(4)
    return bool(magic) and (
        magic == _SECTION or magic in _PCAP_KINDS or not SUFFIXES.isdisjoint(path.suffixes)
    )


def _take(file: BufferedIOBase, size: int, begun: bytes = b"") -> bytes:
    if not len(begun) <= size <= _LARGEST:
        raise ValueError(f"a record claims {size} bytes")
    if len(data := begun + file.read(size - len(begun))) < size:
        raise _CutShortError
    return data


def _pcap(file: BufferedIOBase, magic: bytes) -> Iterator[Packet]:
    order, ticks, extra = _PCAP_KINDS[magic]
    link_type = struct.unpack(f"{order}16xI", _take(file, 20))[0] & 0xFFFF
    header = struct.Struct(f"{order}4I{extra}x")
    while begun := file.read(header.size):
        seconds, fraction, captured, length = header.unpack(_take(file, header.size, begun))
        if captured > max(length, 0x40000):
            raise ValueError(f"a record claims {captured} bytes")
        micros = seconds * 1_000_000 + fraction // ticks
        yield Packet(micros, link_type, _take(file, captured), length)


def _blocks(file: BufferedIOBase) -> Iterator[tuple[str, int, bytes]]:
    """Each block's byte order, type and body."""
    order, begun = "<", _SECTION
    while begun:
        start = _take(file, 12, begun)
        if start.startswith(_SECTION) and not (order := _ORDERS.get(start[8:], "")):
            raise ValueError("a section has no byte order")
        kind, size = struct.unpack_from(f"{order}II", start)
        block = _take(file, size, start)
        if block[-4:] != start[4:8]:
            raise ValueError("a block's two lengths differ")
        yield order, kind, block[8:-4]
        begun = file.read(4)


def _interface(order: str, body: bytes) -> _Interface:
    ticks, offset, at = 1_000_000, 0, 8
    while at + 4 <= len(body):
        code, size = struct.unpack_from(f"{order}HH", body, at)
        if code == _RESOLUTION:
            [exponent] = struct.unpack_from("B", body, at + 4)
            ticks = 2 ** (exponent & 0x7F) if exponent & 0x80 else 10**exponent
        elif code == _OFFSET:
            [offset] = struct.unpack_from(f"{order}q", body, at + 4)
        at += 4 + size + -size % 4
    return _Interface(struct.unpack_from(f"{order}H", body)[0], ticks, offset)


def _pcapng(file: BufferedIOBase) -> Iterator[Packet]:
    interfaces: list[_Interface] = []
    micros = 0
    for order, kind, body in _blocks(file):
        if kind == int.from_bytes(_SECTION):
            interfaces = []
        elif kind == _INTERFACE:
            interfaces.append(_interface(order, body))
        elif kind == _SIMPLE_PACKET and interfaces:  # it has no time of its own
            [length] = struct.unpack_from(f"{order}I", body)
            yield Packet(micros, interfaces[0].link_type, body[4 : 4 + length], length)
        elif kind in (_PACKET, _OLD_PACKET):
            layout = f"{order}{'I' if kind == _PACKET else 'H2x'}4I"
            index, high, low, captured, length = struct.unpack_from(layout, body)
            if index >= len(interfaces) or captured > len(body) - 20:
                raise ValueError("a packet does not fit its block or has no interface")
            link_type, ticks, offset = interfaces[index]
            micros = (high << 32 | low) * 1_000_000 // ticks + offset * 1_000_000
            yield Packet(micros, link_type, body[20 : 20 + captured], length)
